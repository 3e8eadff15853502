"""Entries in compressed rows, and the kernels that sort them so."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rankfill.checks import Array, Shape
from rankfill.kernels.backend import kernel


class Csr(NamedTuple):
    """Row i holds the entries from offsets[i] to offsets[i + 1].

    Kernels see y = (values - shift) / scale, converted as they read it to the dtype of the factors
    that they were given. So centring, scaling and a change of precision cost no copy.
    """

    shape: Shape
    offsets: Array  # int64
    columns: Array  # int32
    values: Array
    weights: Array | None = None  # None: all are 1
    shift: float = 0.0
    scale: float = 1.0

    def rows(self) -> Array:
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), np.diff(self.offsets))

    def y(self, dtype: DTypeLike) -> Array:
        if self.shift == 0 and self.scale == 1:
            return self.values.astype(dtype)
        return ((self.values.astype(np.float64) - self.shift) / self.scale).astype(dtype)

    def w(self, dtype: DTypeLike) -> Array:
        if self.weights is None:
            return np.ones(len(self.columns), dtype)
        return self.weights.astype(dtype)


@kernel
def build_csr(
    rows: Array, cols: Array, values: Array, weights: Array | None, shape: Shape
) -> tuple[Csr, int]:
    """Sort triplets by row, then column, then order given. Also counts the repeated positions."""
    if np.any((rows < 0) | (rows >= shape[0]) | (cols < 0) | (cols >= shape[1])):
        raise IndexError("position out of range")
    order = np.lexsort((cols, rows))
    offsets = np.searchsorted(rows[order], np.arange(shape[0] + 1)).astype(np.int64)
    repeats = np.count_nonzero((np.diff(rows[order]) == 0) & (np.diff(cols[order]) == 0))
    sorted_weights = None if weights is None else weights[order].astype(values.dtype)
    return Csr(shape, offsets, cols[order], values[order], sorted_weights), int(repeats)


@kernel
def transpose(csr: Csr, dtype: DTypeLike) -> tuple[Csr, int]:
    """The CSR of the transposed matrix, holding y in `dtype`, and the count of repeats."""
    m, n = csr.shape
    return build_csr(csr.columns, csr.rows(), csr.y(dtype), csr.weights, (n, m))


@kernel
def csr_of_cells(cells: Array, known: Array, weights: Array | None) -> Csr:
    """The CSR of a dense matrix's cells on which `known` is True."""
    offsets = np.append(0, np.cumsum(known.sum(axis=1), dtype=np.int64))
    chosen = None if weights is None else weights[known].astype(cells.dtype)
    shape = cells.shape[0], cells.shape[1]
    return Csr(shape, offsets, np.nonzero(known)[1].astype(np.int32), cells[known], chosen)
