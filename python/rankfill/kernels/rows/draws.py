"""Gaussian draws, in place in float64 matrices whose rows are contiguous."""

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel
from rankfill.kernels.rows.posterior import unpack
from rankfill.kernels.sparse.select import mix


@kernel
def add_normals(cells: Array, row_scales: Array, col_scales: Array, seed: int) -> None:
    """Add to each cell a normal, whose deviation is its row's scale times its column's.

    The normals are Box and Muller's, in single precision, from a hash of the seed plus the cell's index.
    """
    bits = mix(np.arange(cells.size, dtype=np.uint64) + np.uint64(seed)).reshape(cells.shape)
    near, angle = (bits >> 33).astype(np.float32), bits.astype(np.int32).astype(np.float32)
    normals = np.sqrt(-2 * np.log((near + 0.5) / 2**31)) * np.cos(angle * (np.pi / 2**31))
    cells += np.outer(row_scales, col_scales) * normals


@kernel
def correlate(covariances: Array, z: Array) -> None:
    """Multiply each row of z by the Cholesky factor of its packed covariance.

    Rounding may have left that short of positive definite. So its diagonal is raised by rounding's
    size, and no coordinate is given more variance than it has left.
    """
    size, normals = z.shape[1], z.copy()
    rest = unpack(covariances, size).astype(np.float64)
    rest[:, range(size), range(size)] *= 1 + 8 * size * float(np.finfo(covariances.dtype).eps)
    z[:] = 0
    for k in range(size):
        most = np.sqrt(np.maximum(rest.diagonal(0, 1, 2)[:, k:], 0))
        root = np.clip(rest[:, k, k:] / np.where(most[:, :1] > 0, most[:, :1], np.inf), -most, most)
        z[:, k:] += root * normals[:, [k]]
        rest[:, k:, k:] -= root[:, :, None] * root[:, None]
