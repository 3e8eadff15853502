"""What the decompositions ask of a whole matrix: its precision, layout, scale and lack of holes."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels, limits
from rankfill.checks import Array
from rankfill.linalg.operators import refuse_weights
from rankfill.observations import Observations
from rankfill.observations.adapters.tables import Labels, Table, as_table


def whole_matrix(name: str, data: Any, dtype: DTypeLike | None = None) -> Table:
    """An absent sparse entry is a zero. Masked cells and what `Observations` lack are holes."""
    table = _with_holes(data) if isinstance(data, Observations) else as_table(name, data)
    cells = table.cells
    if cells.size == 0:
        raise ValueError(f"{name} is empty: its shape is {cells.shape}")
    return table._replace(cells=cells.astype(checks.float_dtype(dtype, cells.dtype), copy=False))


def _with_holes(known: Observations) -> Table:
    refuse_weights(known)
    limits.dense_size(known.shape, known.dtype, "for few entries of a large matrix, use complete")
    cells = np.full(known.shape, np.nan, known.dtype)
    cells[known.rows, known.cols] = known.values
    return Table(cells, known.row_labels, known.col_labels)


def refuse_infinite(name: str, cells: Array) -> None:
    checks.refuse(name, cells, np.isinf(cells), "not finite")


def refuse_holes(name: str, cells: Array) -> None:
    refuse_infinite(name, cells)
    checks.refuse(name, cells, np.isnan(cells), "but this method allows no NaN holes")


def in_column_order(name: str, data: Table, labels: Labels, width: int) -> Array:
    """The cells of new samples, with their columns as a fit has them."""
    if labels is not None and data.col_labels is not None and not labels.equals(data.col_labels):
        indices = data.col_labels.get_indexer_for(labels)
        if np.any(indices < 0):
            raise ValueError(f"{name} has no column {labels[int(indices.argmin())]!r}")
        data = Table(data.cells[:, indices])
    if data.cells.shape[1] != width:
        raise ValueError(f"{name} has {data.cells.shape[1]} columns, but the fit has {width}")
    return data.cells


def full_matrix(
    name: str, data: Any, dtype: DTypeLike | None = None, symmetric: bool = False
) -> Table:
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


def _by_rows(whole: Table) -> Table:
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
