"""The epoch of stochastic gradient descent."""

from typing import NamedTuple

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel
from rankfill.kernels.sparse.csr import Csr


class SgdSide(NamedTuple):
    """Coordinate k of row (or column) i moves at the rate steps[i] * gains[k].

    The last gain is the bias's.
    """

    factors: Array
    bias: Array
    steps: Array
    shrinks: Array  # a row's penalty, shared out over its entries
    gains: Array


@kernel
def split_rows(csr: Csr, edges: Array) -> Array:
    """At (b, i), the first entry of row i whose column is at least edges[b]."""
    keys = csr.rows().astype(np.int64) * (csr.shape[1] + 1) + csr.columns
    starts = np.arange(csr.shape[0], dtype=np.int64) * (csr.shape[1] + 1)
    return np.searchsorted(keys, edges[:, None] + starts).astype(np.int64)


@kernel
def sgd_epoch(
    csr: Csr,
    row_edges: Array,
    splits: Array,
    diagonals: Array,
    rows: SgdSide,
    cols: SgdSide,
    centres: Array | None = None,
) -> None:
    """Take one gradient step, in place, for each entry's term of the objective

        0.5 w r^2 + 0.5 shrink_i |(u_i - centre_i, a_i)|^2 + 0.5 shrink_j |(v_j, b_j)|^2.

    Entries go by blocks, one diagonal of the grid after another, and by rows within a block, up
    to four of a row at once. A step
    that would overshoot its own entry, judged by the factors at the start, is shortened.
    """
    x, z = (np.column_stack([axis.factors, axis.bias]).astype(np.float64) for axis in (rows, cols))
    x_sizes = x[:, :-1] ** 2 @ cols.gains[:-1] + cols.gains[-1]
    z_sizes = z[:, :-1] ** 2 @ rows.gains[:-1] + rows.gains[-1]
    pulls = np.zeros_like(x) if centres is None else np.column_stack([centres, np.zeros(len(x))])
    y, w, blocks = csr.y(np.float64), csr.w(np.float64), len(diagonals)
    block_of_row = np.searchsorted(row_edges, np.arange(len(x)), "right") - 1
    for diagonal in diagonals:
        for i, block in enumerate((block_of_row + diagonal) % blocks):
            for first in range(splits[block, i], splits[block + 1, i], 4):
                e = np.arange(first, min(first + 4, splits[block + 1, i]))
                j = csr.columns[e]
                u = np.concatenate([x[i, :-1], [1]])
                v = np.column_stack([z[j, :-1], np.ones(len(e))])
                reach = w[e] * (rows.steps[i] * z_sizes[j] + cols.steps[j] * x_sizes[i])
                r = w[e] * (y[e] - v @ x[i] - z[j, -1]) / np.maximum(1, reach)
                row_descent = r @ v - len(e) * rows.shrinks[i] * (x[i] - pulls[i])
                x[i] += rows.steps[i] * rows.gains * row_descent
                z[j] += np.outer(cols.steps[j], cols.gains) * (
                    np.outer(r, u) - cols.shrinks[j, None] * z[j]
                )
    for axis, values in ((rows, x), (cols, z)):
        axis.factors[:], axis.bias[:] = values[:, :-1], values[:, -1]
