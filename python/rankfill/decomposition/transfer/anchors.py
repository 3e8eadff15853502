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
    """Cells by flat place; repeated ones add up. A symmetric matrix lists its upper triangle."""

    places: Array = np.zeros(0, np.int64)
    values: Array = np.zeros(0)

    @classmethod
    def of(cls, rows: Array, cols: Array, values: Array, shape: Shape, symmetric: bool) -> Spikes:
        kept = (rows >= 0) & (cols >= (rows if symmetric else 0))
        return cls(rows[kept].astype(np.int64) * shape[1] + cols[kept], values[kept])

    def plus(self, other: Spikes) -> Spikes:
        return Spikes(np.append(self.places, other.places), np.append(self.values, other.values))

    def to_csr(self, like: Array, symmetric: bool) -> csr_array:
        from scipy.sparse import csr_array

        (rows, cols), values = np.divmod(self.places, like.shape[1]), self.values.astype(like.dtype)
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
        u, v = (np.zeros((side, 0), cells.dtype) for side in cells.shape)
        return cls(u, v, Spikes(), symmetric, psd)

    @property
    def rank(self) -> int:
        return int(self.u.shape[1])

    @property
    def room(self) -> int:
        """The most directions that can be added."""
        return min(len(self.u), len(self.v)) - self.rank

    def from_source(self, source: Decomposition, target: Table, rows: Any, cols: Any) -> Anchors:
        """`rows` and `cols` give the target position of each line of the source, or -1 for none."""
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
        rows = _places(
            "rows", rows, source.shape[0], source.row_labels, shape[0], target.row_labels
        )
        if self.symmetric and cols is None and source.shape[1] == source.shape[0]:
            cols = rows
        cols = _places(
            "cols", cols, source.shape[1], source.col_labels, shape[1], target.col_labels
        )
        if self.symmetric and not np.array_equal(rows, cols):
            raise ValueError(
                "a symmetric target needs a square source, with one map for both sides"
            )

        def embedded(vectors: Array, places: Array, size: int) -> Array:
            padded = np.zeros((size, source.rank), dtype)
            padded[places[places >= 0]] = vectors[places >= 0]
            return kernels.orthonormalize(padded, dtype)

        u = embedded(source.low_rank.u, rows, shape[0])
        v = u if self.symmetric else embedded(source.low_rank.v, cols, shape[1])
        old = source.sparse.tocoo()
        sparse = Spikes.of(rows[old.row], cols[old.col], old.data, shape, self.symmetric)
        return self._replace(u=u, v=v, sparse=sparse)


def _places(name: str, given: Any, count: int, labels: Labels, size: int, own: Labels) -> Array:
    if given is None and labels is not None and own is not None:
        if not (labels.is_unique and own.is_unique):
            raise ValueError(f"some labels repeat, so they cannot be matched; pass {name}=")
        places: Array = own.get_indexer(labels)
        if np.all(places < 0):
            raise ValueError(
                f"the source and the target share no label; pass {name}= to match them"
            )
        return places
    if given is None:
        if count > size:
            raise ValueError(
                f"the source has {count} {name} and the target only {size}; say where they go with {name}="
            )
        return np.arange(count)
    places = np.asarray(given)
    if places.shape != (count,):
        raise ValueError(f"{name} must give a position for each of the source's {count} {name}")
    kept = places != -1
    found = checks.positions(name, np.where(kept, places, 0), size)[0]
    if len(np.unique(found[kept])) < np.count_nonzero(kept):
        raise ValueError(f"{name} sends two lines of the source to one position")
    return np.where(kept, found, -1)
