"""The coordinates of samples in a known basis, when some of their cells are gross errors or holes."""

import numpy as np

from rankfill import kernels
from rankfill.checks import Array

_ABSOLUTE_STEPS, _TRIMMED_STEPS = 20, 3


def robust_scores(cells: Array, basis: Array) -> Array:
    """Least absolute deviations by reweighting, then least squares on the cells that lie near that fit.

    Each row takes the same steps, so its scores do not depend on the other rows.
    """
    rows_at_once = max(1, 2**21 // cells.shape[1])
    basis = np.ascontiguousarray(basis, np.float64)
    return np.vstack(
        [
            _solve(np.ascontiguousarray(cells[at : at + rows_at_once]), basis)
            for at in range(0, len(cells), rows_at_once)
        ]
    )


def _solve(block: Array, basis: Array) -> Array:
    known, (m, rank) = ~np.isnan(block), (len(block), basis.shape[1])
    cells, counts = np.where(known, block, 0).astype(np.float64), known.sum(axis=1)
    csr, scores = kernels.csr_of_cells(cells, known, None), np.zeros((m, rank))
    # A fit can pass through `rank` cells, so the typical residual is the median of the others.
    middle = np.arange(m), np.clip((counts + rank) // 2, 0, np.maximum(counts - 1, 0))
    sizes, typical = np.abs(cells), np.zeros((m, 1))
    for step in range(_ABSOLUTE_STEPS + _TRIMMED_STEPS):
        if step % 3 == 0 or step >= _ABSOLUTE_STEPS:
            typical = np.sort(np.where(known, sizes, np.inf), axis=1)[middle][:, None]
            typical = np.where(counts[:, None] > 0, typical, 0)
            typical = np.maximum(typical, 1e-9 * np.abs(scores).max(axis=1, keepdims=True) + 1e-150)
        if step < _ABSOLUTE_STEPS:
            weights = 0.3 * typical / np.maximum(sizes, 0.3 * typical)
        else:
            weights = (sizes <= 6 * typical).astype(np.float64)
        weighted = csr._replace(weights=weights[known])
        kernels.solve_rows(weighted, scores, basis, np.full(m, 1e-14))
        sizes = np.abs(cells - scores @ basis.T)
    return scores
