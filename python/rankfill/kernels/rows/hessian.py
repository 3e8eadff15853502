"""The Gauss-Newton matrix of variable projection."""

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel
from rankfill.kernels.sparse.csr import Csr


@kernel
def reduced_hessian(by_row: Csr, by_col: Csr, left: Array, right: Array, inverses: Array) -> Array:
    """sum_j kron(W_j - W_j U G_j U' W_j, v_j v_j'), in float64.

    W_j is the diagonal matrix of column j's weights, and row j of `inverses` is G_j, flattened.
    """
    (m, rank), w = left.shape, by_col.w(np.float64)
    hessian = np.zeros((m * rank, m * rank))
    for j, entries in enumerate(map(slice, by_col.offsets[:-1], by_col.offsets[1:], strict=True)):
        weights = np.zeros(m)
        weights[by_col.columns[entries]] = w[entries]
        weighted = weights[:, None] * left
        projector = np.diag(weights) - weighted @ inverses[j].reshape(rank, rank) @ weighted.T
        hessian += np.kron(projector, np.outer(right[j], right[j]))
    return hessian
