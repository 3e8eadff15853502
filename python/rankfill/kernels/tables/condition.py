"""The holes of each row, given its known cells, under a Gaussian."""

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel


@kernel
def condition_rows(
    cells: Array, precision: Array, noise: Array | None = None, direction: Array | None = None
) -> Array:
    """Replace the NaN of each centred float64 row by their conditional means, in place.

    With holes M and L L' = P_MM, those are -P_MM^-1 P_MO x_O. Standard normals z as `noise` add
    L'^-1 z_M, which makes them a draw. Returns each row's variance of `direction` . x, or zeros.
    """
    variances = np.zeros(len(cells))
    for i, row in enumerate(cells):
        holes = np.isnan(row)
        lower = np.linalg.cholesky(precision[np.ix_(holes, holes)])
        whitened = np.linalg.solve(lower, -precision[np.ix_(holes, ~holes)] @ row[~holes])
        row[holes] = np.linalg.solve(lower.T, whitened + (0 if noise is None else noise[i, holes]))
        if direction is not None:
            variances[i] = np.sum(np.linalg.solve(lower, direction[holes]) ** 2)
    return variances
