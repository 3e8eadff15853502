"""An axis while it is fitted: its model, with the counts and features of its rows."""

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rankfill import kernels
from rankfill.checks import Array
from rankfill.model.bayes.axis import AxisModel


class Moments(NamedTuple):
    """Sums over the rows of an axis, about their prior means."""

    count_of_rows: int
    total: Array  # of the means
    gram: Array  # of their outer products
    covariance: Array

    @property
    def second(self) -> Array:
        return np.asarray(self.gram + self.covariance)

    def moved(self, matrix: Array, shift: Array) -> Moments:
        """Those of x @ matrix + shift."""
        before = self.total @ matrix
        after = before + self.count_of_rows * shift
        gram = matrix.T @ self.gram @ matrix + np.outer(before, shift) + np.outer(shift, after)
        return Moments(self.count_of_rows, after, gram, matrix.T @ self.covariance @ matrix)


@dataclass(eq=False)
class AxisState:
    model: AxisModel
    counts: Array  # of entries
    features: Array | None = None  # if the prior has a regression
    features_optional: bool = False  # whether they go if they prove useless

    def __post_init__(self) -> None:
        self.feature_spectrum = np.zeros(0)  # the eigenvalues of F'F
        self.prior_means: Array | None = None
        if self.features is not None:
            self.features = self.features.astype(self.means.dtype, copy=False)
            gram = kernels.inner(self.features, self.features)
            self.feature_spectrum = np.maximum(np.linalg.eigvalsh(gram), 0)
            self.refresh_prior_means()

    @property
    def means(self) -> Array:
        return self.model.posterior.means

    def copy(self) -> AxisState:
        """Only the means are ever changed in place."""
        twin = copy.copy(self)
        twin.model = replace(
            self.model, posterior=replace(self.model.posterior, means=self.means.copy())
        )
        return twin

    def refresh_prior_means(self) -> None:
        regression = self.model.prior.regression
        if self.features is None or regression is None:
            self.features = self.prior_means = None
        else:
            self.prior_means = kernels.multiply(self.features, regression.coefficients)

    def centred(self) -> Array:
        if self.prior_means is None:
            return self.means
        return kernels.plus(self.means, self.prior_means, -1)

    def moments(self) -> Moments:
        centred = self.centred()
        total = kernels.inner(np.ones((len(centred), 1), centred.dtype), centred)[0]
        covariance = self.model.posterior.covariance_sum()
        return Moments(len(centred), total, kernels.inner(centred, centred), covariance)

    def bound_term(self, moments: Moments, log_determinant: float) -> float:
        """The divergences from their priors of the factors and the coefficients."""
        prior, regression = self.model.prior, self.model.prior.regression
        term = prior.divergence(moments.second.diagonal(), len(self.counts), log_determinant)
        if regression is not None:
            term += regression.bound_term(self.feature_spectrum, prior.variances)
        return term

    def convert(self, dtype: DTypeLike) -> None:
        self.model.posterior = self.model.posterior.astype(dtype)
        if self.features is not None:
            self.features = self.features.astype(dtype)
            self.refresh_prior_means()
