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
        lower: Array = np.linalg.cholesky(precision[holes][:, holes])
        rhs: Array = -precision[holes][:, ~holes] @ row[~holes]
        whitened: Array = np.linalg.solve(lower, rhs)
        if noise is not None:
            whitened += noise[i, holes]
        row[holes] = np.linalg.solve(lower.T, whitened)
        if direction is not None:
            along: Array = np.linalg.solve(lower, direction[holes])
            variances[i] = along @ along
    return variances
