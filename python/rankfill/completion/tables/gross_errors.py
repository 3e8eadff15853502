"""Which known cells a refinement must not learn from."""

import numpy as np

from rankfill.checks import Array
from rankfill.completion.bayes.request import Request
from rankfill.completion.tables.kinds import values_of
from rankfill.model import Fit
from rankfill.model.bayes.likelihoods import Gaussian
from rankfill.model.bayes.model import BayesModel

# Noise scales from the formula, beyond which a cell under heavy-tailed noise is a gross error.
_GROSS = 6.0
# In a skewed column its log must also be so many robust deviations above the median's.
_GROSS_LOG = 5.0


def gross_limits(fit: Fit, request: Request, skewed: Array) -> tuple[Array, Array]:
    """The limits and the ceilings of `Inputs`. Under Gaussian noise no cell is distrusted."""
    assert isinstance(fit.model, BayesModel)
    ceilings = np.zeros(fit.shape[1])
    if isinstance(fit.model.likelihood, Gaussian):
        return np.zeros(fit.shape[1]), ceilings
    for column in np.flatnonzero(skewed).tolist():
        ceilings[column] = _plausible_up_to(values_of(request, column))
    by_row, by_col = fit.model.noise_scales()
    return _GROSS * np.median(by_row) * by_col, ceilings


def _plausible_up_to(values: Array) -> float:
    """The logs are taken to be normal, with their deviation read off their upper decile."""
    positive = values[values > 0]
    median, decile = np.quantile(positive, [0.5, 0.9]) if len(positive) else (1.0, 1.0)
    return float(median * (decile / median) ** (_GROSS_LOG / 1.28))
