"""Passes over every cell of the residual cells - left right'. A NaN cell is a hole.

The rows of `cells` are contiguous, and the other arrays have its dtype unless they say otherwise.
"""

from typing import NamedTuple

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel
from rankfill.kernels.sparse.csr import Csr


class Pursued(NamedTuple):
    loss: float  # the sum of Huber's function of the residuals, with slope 1 beyond slack * limit
    violation: float  # |Z - L|^2
    worst: float  # the largest cell of |Z - L|
    movement: float  # |Z - the last Z|^2
    dual: float  # |C|^2, before it is carried


@kernel
def pursuit_step(
    cells: Array,
    left: Array,
    right: Array,
    dual: Array,
    target: Array,
    limit: float,
    slack: float,
    carry: float,
) -> Pursued:
    """All of a step of principal component pursuit but its SVD, in place.

    With L = left right', the scaled dual C becomes clip((cells - L + C) / (1 + slack), limit), and Z
    is L plus that change. Then `dual` gets carry C, and `target` gets Z + carry C. `dual` must start
    at zero in the holes.
    """
    fit = left @ right.T
    residual = np.where(np.isnan(cells), 0, cells - fit)
    new = np.clip((residual + dual) / (1 + slack), -limit, limit)
    change, last = new - dual, target - dual
    dual[:], target[:] = carry * new, fit + change + carry * new
    size, knee = np.abs(residual), slack * limit
    inside = np.minimum(size, knee)
    huber = size - inside + (inside**2 / (2 * knee) if knee else 0)
    sums = (_sum(each) for each in (huber, change**2, (fit + change - last) ** 2, new**2))
    loss, violation, movement, squares = sums
    return Pursued(loss, violation, float(np.abs(change).max(initial=0)), movement, squares)


@kernel
def trim_residuals(
    cells: Array,
    left: Array,
    right: Array,
    row_limits: Array,
    col_limits: Array,
    share: float,
    out: Array,
) -> tuple[Array, Array, float]:
    """Write the residuals that are within their limits to the float32 `out`, and zeros elsewhere.

    A cell's limit is the larger of its row's and its column's. Returns two float64 sums for each row,
    the same for each column, and the number of cells kept. The sums are over the known cells: of
    min(|residual|, share * limit), and of the squares of what was written.
    """
    residual, limits = cells - left @ right.T, np.maximum.outer(row_limits, col_limits)
    inside = np.abs(residual) <= limits
    out[:] = kept = np.where(inside, residual, 0)
    terms = np.array([np.minimum(np.abs(residual), share * limits), kept**2], np.float64)
    return np.nansum(terms, 2), np.nansum(terms, 1), _sum(inside)


@kernel
def large_residuals(
    cells: Array, left: Array, right: Array, row_limits: Array, col_limits: Array
) -> Csr:
    """The residuals that `trim_residuals` leaves out."""
    residual = cells - left @ right.T
    large = np.abs(residual) > np.maximum.outer(row_limits, col_limits)
    offsets = np.append(0, np.cumsum(large.sum(axis=1), dtype=np.int64))
    shape = cells.shape[0], cells.shape[1]
    return Csr(shape, offsets, np.nonzero(large)[1].astype(np.int32), residual[large])


@kernel
def largest_residuals(
    cells: Array,
    left: Array,
    right: Array,
    count: int,
    symmetric: bool = False,
    less: Csr | None = None,
) -> tuple[Array, float]:
    """The flat places of the `count` largest residuals that are not zero, largest first, and the sum
    of the squares of all others.

    If `symmetric`, a cell above the diagonal also stands for its mirror image, and counts twice. There
    may be no holes. The entries of `less` are taken off the residuals first.
    """
    residual = cells - left @ right.T
    if less is not None:
        residual[less.rows(), less.columns] -= less.values
    squares = residual**2
    if symmetric:
        squares = np.triu(squares) + np.triu(squares, 1)
    order = np.argsort(-squares.ravel(), kind="stable")
    count = min(count, int(np.count_nonzero(squares)))
    return order[:count], _sum(squares.ravel()[order[count:]])


def _sum(values: Array) -> float:
    return float(values.sum(dtype=np.float64))
