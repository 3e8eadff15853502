"""Holding entries out."""

from __future__ import annotations

import numpy as np

from rankfill.checks import Array
from rankfill.kernels import Index


def hold_out(index: Index, fraction: float, rng: np.random.Generator) -> Array:
    """Choose about `fraction` of the entries, but never all those of a row or of a column."""
    size = len(index.columns)
    chosen = rng.choice(size, min(size, max(1, round(fraction * size))), replace=False)
    if index.weights is not None:
        chosen = chosen[index.weights[chosen] > 0]
    held = np.zeros(size, bool)
    held[chosen] = True
    for axis, owners in enumerate((index.rows(), index.columns)):
        covered = np.zeros(index.shape[axis], bool)
        covered[owners[~held]] = True
        # `chosen` is in random order, so the first of each bare row is a random one.
        bare = chosen[~covered[owners[chosen]]]
        held[bare[np.unique(owners[bare], return_index=True)[1]]] = False
    return held


def select(index: Index, keep: Array) -> Index:
    """The entries on which `keep` is True."""
    kept = np.flatnonzero(keep)
    return index._replace(
        offsets=np.searchsorted(kept, index.offsets).astype(np.int64),
        columns=index.columns[kept],
        values=index.values[kept],
        weights=index.weights[kept] if index.weights is not None and len(kept) else None,
    )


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
