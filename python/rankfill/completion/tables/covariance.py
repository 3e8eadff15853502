"""The Gaussian of a table's design, from rows with holes."""

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array

# The Gaussian only fills the holes among predictors, for which a rough one is as good.
_ITERATIONS = 8
# The prior counts as so many rows of independent columns. Indicators are dependent without it.
_PRIOR_ROWS = 1.0


def learn_precision(encoded: Array, rng: np.random.Generator) -> Array:
    """By stochastic EM: draw the holes, and take the covariance. The later half is averaged.

    A draw needs one Cholesky factor of each row's holes, where their covariance would need its inverse.
    """
    count, width = encoded.shape
    filled, ones = np.nan_to_num(encoded), np.ones(max(count, width))
    grams = [kernels.inner(filled, filled)]
    for _ in range(_ITERATIONS * bool(np.isnan(encoded).any())):
        filled, noise = encoded.copy(), np.zeros(encoded.shape)
        kernels.add_normals(noise, ones[:count], ones[:width], int(rng.integers(2**63)))
        kernels.condition_rows(filled, _precision(grams[-1], count), noise)
        grams.append(kernels.inner(filled, filled))
    return _precision(np.mean(grams[len(grams) // 2 :], axis=0), count)


def _precision(gram: Array, count: int) -> Array:
    inverse = lapack.inv((gram + _PRIOR_ROWS * np.eye(len(gram))) / (count + _PRIOR_ROWS))
    return np.asarray((inverse + inverse.T) / 2, order="C")
