"""Single passes over observed entries."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rankfill.checks import Array
from rankfill.kernels.backend import kernel
from rankfill.kernels.sparse.csr import Csr


class Summary(NamedTuple):
    """Weighted statistics. The mean is not finite if any value is not."""

    weight: float
    mean: float
    deviation: float
    low: float
    high: float


@kernel
def summarize(values: Array, weights: Array | None = None) -> Summary:
    if len(values) == 0:
        return Summary(0.0, 0.0, 0.0, 0.0, 0.0)
    low, high = float(values.min()), float(values.max())
    weight = float(len(values) if weights is None else weights.sum(dtype=np.float64))
    span = (high - low) or 1.0
    with np.errstate(invalid="ignore"):
        unit = (values.astype(np.float64) - low) / span
        mean = np.average(unit, weights=weights if weight else None)
        variance = np.average((unit - mean) ** 2, weights=weights if weight else None)
        return Summary(weight, float(low + span * mean), float(span * variance**0.5), low, high)


@kernel
def summarize_rows(csr: Csr) -> Array:
    """The total weight, mean and deviation of y in each row, as three vectors; 0 without weight."""
    result, y, w = np.zeros((3, csr.shape[0])), csr.y(np.float64), csr.w(np.float64)
    for i, row in enumerate(map(slice, csr.offsets[:-1], csr.offsets[1:], strict=True)):
        if w[row].any():
            result[:, i] = summarize(y[row], w[row])[:3]
    return result


@kernel
def predict(
    rows: Array,
    cols: Array,
    left: Array,
    right: Array,
    mean: float = 0.0,
    row_bias: Array | None = None,
    col_bias: Array | None = None,
) -> Array:
    """left[rows[e]] . right[cols[e]] for each e.

    Both float64 biases, if given, are added with the mean. The position -1 is then a row of zeros.
    """
    result = np.zeros(len(rows), left.dtype)
    for k in range(left.shape[1]):
        result += left[rows, k] * right[cols, k] * ((rows >= 0) & (cols >= 0))
    if row_bias is not None and col_bias is not None:
        result[:] = mean + row_bias[rows] * (rows >= 0) + col_bias[cols] * (cols >= 0) + result
    return result


@kernel
def residuals(
    csr: Csr,
    left: Array,
    right: Array,
    row_bias: Array | None = None,
    col_bias: Array | None = None,
    out: Array | None = None,
) -> float:
    """Return sum w r^2 for r = y - left right' - biases on the entries, and put w r in `out`."""
    rows = csr.rows()
    r = csr.y(left.dtype) - predict(rows, csr.columns, left, right)
    if row_bias is not None:
        r -= row_bias[rows]
    if col_bias is not None:
        r -= col_bias[csr.columns]
    weighted = csr.w(left.dtype) * r
    if out is not None:
        out[:] = weighted
    return float(np.sum(weighted * r, dtype=np.float64))


@kernel
def sparse_product(csr: Csr, x: Array, pattern: bool = False) -> Array:
    """A x, where A holds y at the entries; or, for `pattern`, the weights."""
    from scipy.sparse import csr_array

    data = csr.w(x.dtype) if pattern else csr.y(x.dtype)
    return np.asarray(csr_array((data, csr.columns, csr.offsets), shape=csr.shape) @ x)


@kernel
def standardize(csr: Csr, centres: Array, scales: Array, by_column: bool) -> Array:
    """(y - centre) / scale, by each entry's row or column, in the dtype of the values."""
    indices = csr.columns if by_column else csr.rows()
    return np.asarray((csr.y(np.float64) - centres[indices]) / scales[indices], csr.values.dtype)


@kernel
def place_entries(csr: Csr, cells: Array) -> None:
    """Write each stored value into its cell."""
    cells[csr.rows(), csr.columns] = csr.values


@kernel
def combine_values(csr: Csr, other: Csr, factor: float, out: Array | None) -> float:
    """For y and z on one pattern, return sum y z, and put y + factor z in `out`."""
    y, z = csr.y(np.float64), other.y(np.float64)
    if out is not None:
        out[:] = y + factor * z
    return float(np.sum(y * z))


@kernel
def room_for(size: int, dtype: DTypeLike) -> Array:
    """An uninitialised vector. During a fit, the extension reuses the memory of the last ones."""
    return np.empty(size, dtype)
