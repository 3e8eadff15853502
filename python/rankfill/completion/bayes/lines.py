"""One side of the matrix while `complete` fits it: its moments, and its regression on features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.kernels.rows.posterior import pack, unpack
from rankfill.model.bayes.posterior import Side
from rankfill.observations import Entries


@dataclass(eq=False)
class Lines:
    """One side while it is fitted."""

    side: Side
    entries: Entries
    features: Array | None
    biased: bool
    prior_means: Array | None = None

    def __post_init__(self) -> None:
        self.counts = self.entries.counts()
        self.refresh_prior_means()

    def refresh_prior_means(self) -> None:
        if self.features is not None and self.side.regression is not None:
            self.features = self.features.astype(self.side.means.dtype, copy=False)
            self.prior_means = kernels.multiply(self.features, self.side.regression.coefficients)

    def measure(self) -> None:
        """Sum the second moments about the prior means."""
        side = self.side
        self.away = (
            side.means
            if self.prior_means is None
            else kernels.plus(side.means, self.prior_means, -1)
        )
        self.gram = kernels.inner(self.away, self.away)
        ones = np.ones((len(self.away), 1), self.away.dtype)
        self.total = kernels.inner(ones, self.away)[0]
        spread = kernels.inner(ones, side.spreads)[0]
        self.spread = unpack(spread, side.size) if side.full else np.diag(spread)

    def divergence(self, log_determinant: float) -> float:
        """KL(posterior || prior), after `measure`."""
        count, prior = len(self.counts), self.side.prior_variances
        terms = (self.gram + self.spread).diagonal() / prior + count * (np.log(prior) - 1)
        return 0.5 * (float(terms.sum()) - log_determinant)

    def learn_regression(self, damping: float) -> None:
        """One Newton step on the coefficients, with the lines' own factors integrated out.

        The share rho of a line's prior variance that its entries explain is its weight. A plain
        regression on the means would crawl, since most of them only repeat their prior.
        """
        side, features, regression = self.side, self.features, self.side.regression
        if regression is None or features is None or self.prior_means is None:
            return
        dtype = side.means.dtype
        shares = ((1 - damping) / side.prior_variances).astype(dtype)[None]
        unexplained = kernels.add_product(0 * shares, side.variances(), shares, 1.0)
        ridge = side.prior_variances / regression.variances
        descent = kernels.inner(features, self.away) - ridge * regression.coefficients
        step, freedom = np.zeros_like(descent), np.zeros(side.size)
        totals = len(features) - self.spread.diagonal() * (1 - damping) / side.prior_variances
        # The factors share one profile of weights, and so one eigendecomposition.
        # Only the bias takes the constant feature: the other side's biases do its work for them.
        factors, bias = (slice(0, -1), slice(0, -1)), (slice(None), slice(-1, None))
        for used, part in [factors] * (side.size > 1) + [bias] * self.biased:
            width = len(totals[part])
            mean = kernels.multiply(unexplained[:, part], np.full((width, 1), 1 / width))
            profile = np.subtract(1, mean[:, 0], dtype=np.float64)
            values, vectors = lapack.eigh(kernels.inner(features, features, profile)[used, used])
            values = np.outer(np.maximum(values, 0), np.maximum(totals[part], 0) / profile.sum())
            step[used, part] = vectors @ (vectors.T @ descent[used, part] / (values + ridge[part]))
            freedom[part] = np.sum(values / (values + ridge[part]), axis=0)
        regression.coefficients += step
        sizes = np.sum(regression.coefficients**2, axis=0) / np.maximum(freedom, 1e-9)
        regression.variances = np.maximum(sizes, 1e-6 * side.prior_variances)
        moved = kernels.multiply(features, step)
        self.prior_means = kernels.plus(self.prior_means, moved)
        side.means = kernels.add_product(side.means, moved, unexplained)
        self.measure()

    def translate(self, shift: Array) -> None:
        self.side.means = kernels.plus(shift[None], self.side.means)
        moved = self.total + len(self.counts) * shift
        self.gram += np.outer(self.total, shift) + np.outer(shift, moved)
        self.total = moved

    def transform(self, matrix: Array, spreads: bool) -> None:
        """Change coordinates: x becomes x @ matrix."""
        side = self.side
        side.means = kernels.multiply(side.means, matrix)
        if spreads and side.full:
            narrow = matrix.astype(side.means.dtype)
            side.spreads = pack(narrow.T @ unpack(side.spreads, len(matrix)) @ narrow)
        elif spreads:
            side.spreads = kernels.multiply(side.spreads, matrix**2)
        if side.regression is not None:
            side.regression.coefficients = side.regression.coefficients @ matrix
            side.regression.variances = side.regression.variances @ matrix**2
            self.refresh_prior_means()
        self.gram, self.spread = matrix.T @ self.gram @ matrix, matrix.T @ self.spread @ matrix
        self.total = self.total @ matrix
