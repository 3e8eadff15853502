"""Dense products with one thin side, which run on our threads and give the same bits on any number."""

from __future__ import annotations

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel


@kernel
def multiply(a: Array, b: Array) -> Array:
    """a b, in the dtype of a."""
    return np.asarray(a @ b.astype(a.dtype))


@kernel
def inner(a: Array, b: Array, weights: Array | None = None) -> Array:
    """a' diag(weights) b, in float64."""
    right = b.astype(np.float64) if weights is None else b * weights[:, None]
    return np.asarray(a.T @ right)
