"""Taking some of an index's entries or rows."""

from __future__ import annotations

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels import Index


def with_weight(index: Index) -> tuple[Index]:
    return (kernels.select_entries(index, index.w(index.values.dtype) > 0),)


def select_rows(index: Index, rows: Array) -> Index:
    """The given rows, in that order."""
    counts = index.offsets[rows + 1] - index.offsets[rows]
    offsets, kept = runs(index.offsets[rows], counts)
    weights = None if index.weights is None else index.weights[kept]
    return Index(
        (len(rows), index.shape[1]),
        offsets,
        index.columns[kept],
        index.values[kept],
        weights,
        index.shift,
        index.scale,
    )


def runs(starts: Array, counts: Array) -> tuple[Array, Array]:
    """The offsets, and the positions, of the given runs laid end to end."""
    offsets = np.append(0, np.cumsum(counts))
    return offsets, np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])
