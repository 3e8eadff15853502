"""The prior mean of a row's factors and bias, as a ridge regression on its features."""

from dataclasses import dataclass

import numpy as np

from rankfill.checks import Array
from rankfill.model.bayes.priors.features import Features


@dataclass(frozen=True, eq=False)
class Regression:
    """The prior mean is B' f, and column k of B has the prior N(0, variances[k] I)."""

    features: Features
    coefficients: Array  # B, of features x (rank + 1)
    variances: Array

    def transformed(self, matrix: Array) -> Regression:
        """The regression for x @ matrix."""
        return Regression(self.features, self.coefficients @ matrix, self.variances @ matrix**2)

    def bound_term(self, feature_spectrum: Array, prior_variances: Array) -> float:
        """KL(q(B) || p), and what the uncertainty of B adds to the factors' divergence.

        With the best covariance for q(B), that is (|B_k|^2 / beta_k + log det(I + beta_k F'F / alpha_k))
        / 2 for each coordinate k. `feature_spectrum` has the eigenvalues of F'F.
        """
        sizes = np.sum(self.coefficients**2, axis=0) / self.variances
        ratios = np.outer(feature_spectrum, self.variances / prior_variances)
        return 0.5 * float(sizes.sum() + np.log1p(ratios).sum())
