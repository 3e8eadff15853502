"""The best columns of each row."""

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel


@kernel
def top_n(left: Array, right: Array, offsets: Array, columns: Array, n: int) -> tuple[Array, Array]:
    """For each row of left right', its n highest columns and their scores; ties go to the earlier.

    The ascending columns[offsets[i]:offsets[i + 1]] are left out of row i. A row that has fewer than
    n to choose from ends with the column -1 and the score NaN.
    """
    best = np.full((len(left), n), -1, np.int32)
    scores = np.full((len(left), n), np.nan, left.dtype)
    for i, factors in enumerate(left):
        allowed = np.setdiff1d(np.arange(len(right)), columns[offsets[i] : offsets[i + 1]])
        row = right[allowed] @ factors
        order = np.argsort(-row, kind="stable")[:n]
        best[i, : len(order)], scores[i, : len(order)] = allowed[order], row[order]
    return best, scores
