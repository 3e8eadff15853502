"""Whole matrices, in any form that users give them, as arrays with their labels."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels, limits
from rankfill.checks import Array
from rankfill.observations import Observations
from rankfill.observations.adapters import frames
from rankfill.observations.adapters.sparse import checked_sparse, is_sparse, summed

if TYPE_CHECKING:
    import pandas as pd

Labels: TypeAlias = "pd.Index[Any] | None"


class Whole(NamedTuple):
    cells: Array  # NaN in the holes; it may be the caller's own memory
    row_labels: Labels = None
    col_labels: Labels = None


def whole_matrix(name: str, data: Any, dtype: DTypeLike | None = None) -> Whole:
    """An absent sparse entry is a zero. Masked cells and what `Observations` lack are holes."""
    labels: tuple[Labels, Labels] = None, None
    if is_sparse(data):
        limits.dense_size(data.shape, np.float64, f"this method needs all the cells of {name}")
        data = summed(checked_sparse(data)).toarray()
    elif isinstance(data, Observations):
        if data.weights is not None:
            raise ValueError("a whole-matrix decomposition cannot honour weights")
        limits.dense_size(data.shape, data.dtype, "for few entries of a large matrix, use complete")
        known, labels = data, (data.row_labels, data.col_labels)
        data = np.full(known.shape, np.nan, known.dtype)
        data[known.rows, known.cols] = known.values
    elif frames.is_frame(data):
        labels = data.index, data.columns
        data = frames.wide_matrix(data, list(range(data.shape[1])))
    cells = checks.matrix(name, data)
    if cells.size == 0:
        raise ValueError(f"{name} is empty: its shape is {cells.shape}")
    return Whole(cells.astype(checks.float_dtype(dtype, cells.dtype), copy=False), *labels)


def refuse_infinite(name: str, cells: Array) -> None:
    checks.refuse(name, cells, np.isinf(cells), "not finite")


def refuse_holes(name: str, cells: Array) -> None:
    refuse_infinite(name, cells)
    checks.refuse(name, cells, np.isnan(cells), "but this method allows no NaN holes")


def in_column_order(name: str, data: Whole, labels: Labels, width: int) -> Array:
    """The cells of new samples, with their columns as a fit has them."""
    if labels is not None and data.col_labels is not None and not labels.equals(data.col_labels):
        places = data.col_labels.get_indexer_for(labels)
        if np.any(places < 0):
            raise ValueError(f"{name} has no column {labels[int(places.argmin())]!r}")
        data = Whole(data.cells[:, places])
    if data.cells.shape[1] != width:
        raise ValueError(f"{name} has {data.cells.shape[1]} columns, but the fit has {width}")
    return data.cells


def full_matrix(
    name: str, data: Any, dtype: DTypeLike | None = None, symmetric: bool = False
) -> Whole:
    """A matrix without holes, whose rows are contiguous."""
    whole = _by_rows(whole_matrix(name, data, dtype))
    cells = whole.cells
    _finite_moments(name, cells)
    if symmetric:
        if len(cells) != cells.shape[1]:
            raise ValueError(
                f"{name} must be square to be symmetric, but its shape is {cells.shape}"
            )
        slack = np.finfo(cells.dtype).eps ** 0.5 * np.abs(cells).max()
        checks.refuse(name, cells, np.abs(cells - cells.T) > slack, "unlike its mirror image")
    return whole


class Scaled(NamedTuple):
    """The matrix is `unit` times `cells`."""

    cells: Array
    unit: float  # a power of two that keeps squares in range; usually 1
    energy: float  # the sum of the squares of the cells


def near_unit(name: str, data: Any) -> Scaled:
    """The cells of `full_matrix`, scaled if they need it."""
    cells = _by_rows(whole_matrix(name, data)).cells
    if 1e-20 < (energy := _energy(name, cells)) / cells.size < 1e20:
        return Scaled(cells, 1.0, energy)
    unit = power_of_two(float(np.abs(cells).max()))
    return Scaled(cells := cells / unit, unit, _energy(name, cells))


def power_of_two(size: float) -> float:
    """The largest that is not above `size`. Dividing by it changes no digit."""
    return math.ldexp(1, math.frexp(size)[1] - 1)


def _by_rows(whole: Whole) -> Whole:
    cells = whole.cells
    return whole if cells.strides[1] == cells.itemsize else whole._replace(cells=cells.copy())


def _finite_moments(name: str, cells: Array) -> Array:
    moments = kernels.column_moments(cells)
    if not np.isfinite(moments[0]).all():
        refuse_holes(name, cells)
    return moments


def _energy(name: str, cells: Array) -> float:
    means, squares = _finite_moments(name, cells)
    with np.errstate(over="ignore"):
        return float(len(cells) * (means @ means) + squares.sum())
