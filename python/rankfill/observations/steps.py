"""What the passes of `Entries` do to one block of rows, where that is more than one kernel."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels import Index


def summary(index: Index) -> kernels.Summary:
    return kernels.summarize(index.values, index.weights)


def moments(index: Index) -> Array:
    return kernels.summarize_rows(index).T


def weight_range(index: Index) -> Array:
    weights = index.w(float) if index.weights is None else index.weights
    return np.array([weights.min(), weights.max()] if len(weights) else [], float)


def picked(index: Index, starts: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """The columns, y and w of the ascending `chosen`. They and `starts` count from the first block."""
    first, last = np.searchsorted(chosen, starts[0] + np.array([0, len(index.columns)]))
    own = chosen[first:last] - starts[0]
    weights = None if index.weights is None else index.weights[own]
    part = index._replace(columns=index.columns[own], values=index.values[own], weights=weights)
    return part.columns, part.y(np.float64), part.w(np.float64)


def _with_values(index: Index, values: Array) -> tuple[Index]:
    return (Index(*index[:3], values, index.weights),)


def standardized(index: Index, centres: Array, scales: Array, by_column: bool) -> tuple[Index]:
    return _with_values(index, kernels.standardize(index, centres, scales, by_column))


def clipped(index: Index, limit: float, dtype: DTypeLike) -> tuple[Index]:
    return _with_values(index, index.y(dtype).clip(-limit, limit))


def tempered(index: Index, limit: float) -> tuple[Index]:
    return (index._replace(weights=index.w(index.values.dtype).clip(0, limit)),)


def plus(index: Index, added: Index, factor: float) -> tuple[Index]:
    values = kernels.room_for(len(index.columns), index.values.dtype)
    kernels.combine_values(index, added, factor, values)
    return _with_values(index, values)


def pattern_product(index: Index, x: Array) -> Array:
    return kernels.sparse_product(index._replace(weights=None), x, pattern=True)


def residual(
    index: Index, left: Array, right: Array, row_bias: Array | None, col_bias: Array | None
) -> tuple[Index, float]:
    """The entries w r, without weights, and the loss."""
    values = kernels.room_for(len(index.columns), left.dtype)
    loss = kernels.residuals(index, left, right, row_bias, col_bias, values)
    return Index(*index[:3], values), loss


def residual_product(index: Index, left: Array, right: Array, x: Array) -> Array:
    return kernels.sparse_product(residual(index, left, right, None, None)[0], x)


def minus(
    index: Index, left: Array, right: Array, row_bias: Array | None, col_bias: Array | None
) -> tuple[Index]:
    plain = index._replace(weights=None)
    return _with_values(index, residual(plain, left, right, row_bias, col_bias)[0].values)


def absolute_loss(
    index: Index, left: Array, right: Array, row_bias: Array | None, col_bias: Array | None
) -> float:
    sizes = np.abs(minus(index, left, right, row_bias, col_bias)[0].values)
    return float(np.sum(sizes * index.w(sizes.dtype), dtype=np.float64))


def solve_rows(
    index: Index,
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
        sizes = np.abs(minus(index, factors, other, bias, other_bias)[0].values)
        index = index._replace(weights=index.w(sizes.dtype) / np.maximum(sizes, smoothing))
    return kernels.solve_rows(index, factors, other, ridge, bias, other_bias, steps, relax)
