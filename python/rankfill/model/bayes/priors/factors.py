"""The prior of an axis's factors and biases."""

from dataclasses import dataclass

import numpy as np

from rankfill.checks import Array
from rankfill.model.bayes.priors.regression import Regression

NO_BIAS = 1e-30  # the prior variance of a bias that the model leaves out


@dataclass(frozen=True, eq=False)
class Prior:
    """x_i ~ N(B' f_i, diag(variances)). Without a regression on features f, the mean is zero."""

    variances: Array  # of each factor, and then of the bias
    regression: Regression | None = None

    @property
    def has_bias(self) -> bool:
        return bool(self.variances[-1] > NO_BIAS)

    def divergence(self, second_moments: Array, count: int, log_determinant: float) -> float:
        """sum_i KL(q(x_i) || p), from sum_i E[(x_i - B' f_i)^2] and sum_i log det Cov x_i."""
        terms = second_moments / self.variances + count * (np.log(self.variances) - 1)
        return 0.5 * (float(terms.sum()) - log_determinant)
