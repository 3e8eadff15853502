"""What a source hands to a larger target: its subspaces and its sparse part, in the target's positions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rankfill import checks, kernels
from rankfill.checks import Array, Shape
from rankfill.decomposition.result import Decomposition
from rankfill.observations.adapters.tables import Labels, Table

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Spikes(NamedTuple):
    """Cells by flat index; repeated ones add up. A symmetric matrix lists its upper triangle."""

    indices: Array = np.zeros(0, np.int64)
    values: Array = np.zeros(0)

    @classmethod
    def of(cls, rows: Array, cols: Array, values: Array, shape: Shape, symmetric: bool) -> Spikes:
        kept = (rows >= 0) & (cols >= (rows if symmetric else 0))
        return cls(rows[kept].astype(np.int64) * shape[1] + cols[kept], values[kept])

    def plus(self, other: Spikes) -> Spikes:
        return Spikes(np.append(self.indices, other.indices), np.append(self.values, other.values))

    def to_csr(self, like: Array, symmetric: bool) -> csr_array:
        from scipy.sparse import csr_array

        rows, cols = np.divmod(self.indices, like.shape[1])
        values = self.values.astype(like.dtype)
        if symmetric:
            off = rows != cols
            rows, cols = np.append(rows, cols[off]), np.append(cols, rows[off])
            values = np.append(values, values[off])
        matrix = csr_array((values, (rows, cols)), like.shape)
        matrix.sum_duplicates()
        return matrix


class Anchors(NamedTuple):
    u: Array  # orthonormal
    v: Array
    sparse: Spikes = Spikes()
    symmetric: bool = False  # then v is u
    psd: bool = False  # new directions are those of the largest eigenvalues, not magnitudes

    @classmethod
    def none(cls, cells: Array, symmetric: bool, psd: bool) -> Anchors:
        u, v = (np.zeros((size, 0), cells.dtype) for size in cells.shape)
        return cls(u, v, Spikes(), symmetric, psd)

    @property
    def rank(self) -> int:
        return int(self.u.shape[1])

    @property
    def room(self) -> int:
        """The most directions that can be added."""
        return min(len(self.u), len(self.v)) - self.rank

    def from_source(self, source: Decomposition, target: Table, rows: Any, cols: Any) -> Anchors:
        """`rows` and `cols` give the target positions of the source's rows and columns; -1 is none."""
        shape, dtype = (len(self.u), len(self.v)), self.u.dtype
        if source.rank > min(shape):
            raise ValueError(
                f"the source has rank {source.rank}, but the target's shape is {shape}"
            )
        if source.rank == 0:
            message = (
                "the source has rank 0, so it gives no subspace; source_rank can say otherwise"
            )
            checks.warn(message, checks.DataWarning)
        rows = _target_indices(
            "rows", rows, source.shape[0], source.row_labels, shape[0], target.row_labels
        )
        if self.symmetric and cols is None and source.shape[1] == source.shape[0]:
            cols = rows
        cols = _target_indices(
            "cols", cols, source.shape[1], source.col_labels, shape[1], target.col_labels
        )
        if self.symmetric and not np.array_equal(rows, cols):
            raise ValueError(
                "a symmetric target needs a square source, with one map for rows and columns"
            )

        def embedded(vectors: Array, indices: Array, size: int) -> Array:
            padded = np.zeros((size, source.rank), dtype)
            padded[indices[indices >= 0]] = vectors[indices >= 0]
            return kernels.orthonormalize(padded, dtype)

        u = embedded(source.low_rank.u, rows, shape[0])
        v = u if self.symmetric else embedded(source.low_rank.v, cols, shape[1])
        old = source.sparse.tocoo()
        sparse = Spikes.of(rows[old.row], cols[old.col], old.data, shape, self.symmetric)
        return self._replace(u=u, v=v, sparse=sparse)


def _target_indices(
    name: str, given: Any, count: int, labels: Labels, size: int, target_labels: Labels
) -> Array:
    if given is None and labels is not None and target_labels is not None:
        if not (labels.is_unique and target_labels.is_unique):
            raise ValueError(f"some labels repeat, so they cannot be matched; pass {name}=")
        indices: Array = target_labels.get_indexer(labels)
        if np.all(indices < 0):
            raise ValueError(
                f"the source and the target share no label; pass {name}= to match them"
            )
        return indices
    if given is None:
        if count > size:
            raise ValueError(
                f"the source has {count} {name} and the target only {size}; say where they go with {name}="
            )
        return np.arange(count)
    indices = np.asarray(given)
    if indices.shape != (count,):
        raise ValueError(f"{name} must give a position for each of the source's {count} {name}")
    kept = indices != -1
    found = checks.positions(name, np.where(kept, indices, 0), size)[0]
    if len(np.unique(found[kept])) < np.count_nonzero(kept):
        raise ValueError(f"{name} sends two {name} of the source to one position")
    return np.where(kept, found, -1)
