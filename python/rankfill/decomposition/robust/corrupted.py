"""What both kinds of robust PCA know of their matrix before they start."""

from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.decomposition.inputs import power_of_two, refuse_infinite


class Corrupted(NamedTuple):
    """The matrix, or if that is wide its transpose, is `unit` times `cells`."""

    cells: Array
    unit: float
    size: float  # of a typical cell, whatever the errors; 0 if all are zero
    row_counts: Array  # of known cells
    col_counts: Array
    # Tolerances shrink by this, where the cells differ little from their offset.
    detail: float = 1.0

    @classmethod
    def of(cls, cells: Array, rng: np.random.Generator) -> Corrupted:
        whole = np.isfinite(kernels.column_moments(cells)[0]).all()
        if not whole:
            refuse_infinite("X", cells)
        cells = cells.T if len(cells) < cells.shape[1] else cells
        if cells.strides[1] != cells.itemsize:
            cells = kernels.convert(cells, cells.dtype)
        m, n = cells.shape
        counts = np.full(m, n), np.full(n, m)
        if not whole:
            known = ~np.isnan(cells)
            counts = known.sum(axis=1), known.sum(axis=0)
            if not counts[0].any():
                raise ValueError("X has no observed entry")
        sample = cells[rng.integers(m, size=4096), rng.integers(n, size=4096)]
        if cells.size <= len(sample) or np.count_nonzero(np.abs(sample) > 0) < 100:
            sample = cells.ravel()
        sizes = np.abs(sample[np.abs(sample) > 0])
        size = float(np.median(sizes)) if len(sizes) else 0.0
        deviation = float(np.nanmedian(np.abs(sample - np.nanmedian(sample)))) if size else 0.0
        detail = min(1.0, 10 * deviation / size) if deviation else 1.0
        cells = cells.astype(np.float64, copy=False) if detail < 0.1 else cells
        if size == 0 or 1e-4 < size < 1e4:  # residuals, and their squares, then fit float32
            return cls(cells, 1.0, size, *counts, detail)
        unit = power_of_two(size)
        return cls(cells / unit, unit, size / unit, *counts, detail)

    @property
    def known(self) -> int:
        return int(self.row_counts.sum())

    @property
    def density(self) -> float:
        return self.known / self.cells.size

    @property
    def precision(self) -> float:
        """The least relative tolerance that rounding lets a run meet."""
        return 10 * float(np.finfo(self.cells.dtype).eps)

    def tolerance(self, tol: float) -> float:
        return max(tol * self.detail, self.precision)

    def beyond(self, left: Array, right: Array, rows: Array, cols: Array) -> kernels.Csr:
        """The residuals that pass the limits of both their row and their column."""
        limits = (np.ascontiguousarray(limit, self.cells.dtype) for limit in (rows, cols))
        return kernels.large_residuals(self.cells, left, right, *limits)
