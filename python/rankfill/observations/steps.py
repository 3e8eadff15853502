"""What the passes of `Entries` do to one block of rows, where that is more than one kernel."""

import numpy as np
from numpy.typing import DTypeLike

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels import Csr
from rankfill.observations.subsets import select_rows


def summary(csr: Csr) -> kernels.Summary:
    return kernels.summarize(csr.values, csr.weights)


def moments(csr: Csr) -> Array:
    return kernels.summarize_rows(csr).T


def weight_range(csr: Csr) -> Array:
    weights = csr.w(float) if csr.weights is None else csr.weights
    return np.array([weights.min(), weights.max()] if len(weights) else [], float)


def picked(csr: Csr, starts: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """The columns, y and w of the ascending `chosen`. They and `starts` count from the first block."""
    first, last = np.searchsorted(chosen, starts[0] + np.array([0, len(csr.columns)]))
    own = chosen[first:last] - starts[0]
    weights = None if csr.weights is None else csr.weights[own]
    part = csr._replace(columns=csr.columns[own], values=csr.values[own], weights=weights)
    return part.columns, part.y(np.float64), part.w(np.float64)


def of_rows(csr: Csr, chosen: Array) -> tuple[Array, Array, Array]:
    """The columns, y and w of the rows on which `chosen` is True."""
    part = select_rows(csr, np.flatnonzero(chosen))
    return part.columns, part.y(np.float64), part.w(np.float64)


def _with_values(csr: Csr, values: Array) -> tuple[Csr]:
    return (Csr(*csr[:3], values, csr.weights),)


def standardized(csr: Csr, centres: Array, scales: Array, by_column: bool) -> tuple[Csr]:
    return _with_values(csr, kernels.standardize(csr, centres, scales, by_column))


def clipped(csr: Csr, limit: float, dtype: DTypeLike) -> tuple[Csr]:
    return _with_values(csr, csr.y(dtype).clip(-limit, limit))


def capped_weights(csr: Csr, limit: float) -> tuple[Csr]:
    return (csr._replace(weights=csr.w(csr.values.dtype).clip(0, limit)),)


def plus(csr: Csr, added: Csr, factor: float) -> tuple[Csr]:
    values = kernels.room_for(len(csr.columns), csr.values.dtype)
    kernels.combine_values(csr, added, factor, values)
    return _with_values(csr, values)


def pattern_product(csr: Csr, x: Array) -> Array:
    return kernels.sparse_product(csr._replace(weights=None), x, pattern=True)


def residual(
    csr: Csr, left: Array, right: Array, row_bias: Array | None, col_bias: Array | None
) -> tuple[Csr, float]:
    """The entries w r, without weights, and the loss."""
    values = kernels.room_for(len(csr.columns), left.dtype)
    loss = kernels.residuals(csr, left, right, row_bias, col_bias, values)
    return Csr(*csr[:3], values), loss


def residual_product(csr: Csr, left: Array, right: Array, x: Array) -> Array:
    return kernels.sparse_product(residual(csr, left, right, None, None)[0], x)


def minus(
    csr: Csr, left: Array, right: Array, row_bias: Array | None, col_bias: Array | None
) -> tuple[Csr]:
    plain = csr._replace(weights=None)
    return _with_values(csr, residual(plain, left, right, row_bias, col_bias)[0].values)


def absolute_loss(
    csr: Csr, left: Array, right: Array, row_bias: Array | None, col_bias: Array | None
) -> float:
    sizes = np.abs(minus(csr, left, right, row_bias, col_bias)[0].values)
    return float(np.sum(sizes * csr.w(sizes.dtype), dtype=np.float64))


def largest_residuals(csr: Csr, left: Array, right: Array) -> Array:
    residuals = minus(csr, left, right, None, None)[0].values
    if csr.weights is not None:
        residuals *= np.sqrt(csr.weights)
    largest, used = np.zeros(csr.shape[0]), np.diff(csr.offsets) > 0
    starts = csr.offsets[:-1][used]
    largest[used] = np.maximum.reduceat(np.abs(residuals, out=residuals), starts)
    return largest


def squares(csr: Csr, left: Array, right: Array) -> Array:
    residuals = minus(csr, left, right, None, None)[0]._replace(weights=None)
    counts, means, deviations = kernels.summarize_rows(residuals)
    return np.asarray(counts * (means**2 + deviations**2))


def solve_rows(
    csr: Csr,
    factors: Array,
    other: Array,
    ridge: Array,
    bias: Array | None,
    other_bias: Array | None,
    steps: int,
    relax: float,
    smoothing: float | None,
) -> tuple[float, float]:
    if smoothing is not None:
        sizes = np.abs(minus(csr, factors, other, bias, other_bias)[0].values)
        csr = csr._replace(weights=csr.w(sizes.dtype) / np.maximum(sizes, smoothing))
    return kernels.solve_rows(csr, factors, other, ridge, bias, other_bias, steps, relax)
