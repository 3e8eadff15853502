"""Measured distances as a graph, and which of its nodes they can fix."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill import checks
from rankfill.checks import Array
from rankfill.observations import Axis, Observations, as_observations
from rankfill.observations.adapters import frames
from rankfill.observations.adapters.sparse import is_sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Graph:
    """Each pair stands once, with the mean of its measurements, and their number as its weight."""

    nodes: Axis
    first: Array
    second: Array
    lengths: Array
    weights: Array

    @classmethod
    def of(cls, distances: Any) -> Graph:
        nodes, first, second, lengths = _edges(distances)
        for bad, reason in (
            (np.isinf(lengths) | (lengths < 0), "but a distance is finite and not negative"),
            ((first == second) & (lengths > 0), "but a node is at distance 0 from itself"),
        ):
            if bad.any():
                at = bad.argmax()
                ends = f"{nodes.name(first[at])} to {nodes.name(second[at])}"
                raise ValueError(f"the distance from node {ends} is {lengths[at]}, {reason}")
        kept = (first != second) & ~np.isnan(lengths)
        return cls.merged(nodes, first[kept], second[kept], lengths[kept])

    @classmethod
    def merged(cls, nodes: Axis, first: Array, second: Array, lengths: Array) -> Graph:
        keys = np.minimum(first, second).astype(np.int64) * nodes.size + np.maximum(first, second)
        pairs, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        means = np.bincount(which, lengths, len(pairs)) / counts
        return cls(
            nodes, pairs // max(nodes.size, 1), pairs % max(nodes.size, 1), means, 1.0 * counts
        )

    @property
    def size(self) -> int:
        return self.nodes.size

    @cached_property
    def matrix(self) -> csr_array:
        """The lengths, both ways. A stored zero is an edge."""
        from scipy.sparse import csr_array

        starts = np.append(self.first, self.second).astype(np.int32)  # as SciPy 1.13 needs
        ends = starts, np.roll(starts, len(self.first))
        return csr_array((np.tile(self.lengths, 2), ends), (self.size, self.size))

    def among(self, kept: Array, touched: Array) -> tuple[Graph, Array]:
        """The edges between `kept` nodes that have an end in `touched`, and the nodes that they join."""
        edges = np.flatnonzero(touched[self.first] | touched[self.second])
        edges = edges[kept[self.first[edges]] & kept[self.second[edges]]]
        nodes, ends = np.unique(
            np.append(self.first[edges], self.second[edges]), return_inverse=True
        )
        parts = ends[: len(edges)], ends[len(edges) :], self.lengths[edges], self.weights[edges]
        return Graph(Axis("node", len(nodes)), *parts), nodes

    @cached_property
    def parts(self) -> Array:
        """The connected part of each node."""
        from scipy.sparse.csgraph import connected_components

        return np.asarray(connected_components(self.matrix, directed=False)[1])

    def require_connected(self) -> None:
        if len(self.first) == 0:
            raise ValueError("no distance between two nodes is given")
        hint = "; integers are positions from 0, so give other labels in a DataFrame"
        if len(self.first) + 1 < self.size / 2:  # before anything of that size is made
            raise ValueError(
                f"the graph is disconnected: it has {self.size:,} nodes and few edges{hint}"
            )
        if self.parts.any():
            apart = np.flatnonzero(self.parts != np.bincount(self.parts).argmax())
            unused = self.nodes.labels is None and not np.diff(self.matrix.indptr).all()
            raise ValueError(
                f"the graph is disconnected, in {self.parts.max() + 1} parts: no chain of distances "
                f"joins the largest to {self.nodes.listing(apart)}{hint * unused}"
            )

    def loose(self, dim: int, anchored: Array) -> Array:
        """Nodes that hang on the rest by `dim` nodes or fewer, and so can be mirrored in those."""
        from scipy.sparse.csgraph import connected_components

        if len(self.first) == self.size * (self.size - 1) // 2:
            return np.zeros(self.size, bool)
        degrees = np.diff(self.matrix.indptr)
        loose = self._spread(degrees <= dim, degrees - dim, anchored)
        # What no chain of trilaterations reaches from a well-linked start may be a hinged cluster.
        start = anchored.copy()
        for _ in range(3):
            if not start.any():
                linked = np.zeros(self.size)
                for _ in range(dim + 1):  # a clique, if there is one there
                    best = int(np.argmax((linked * self.size + degrees) * ~loose * ~start))
                    start[best] = True
                    linked[self.matrix[[best]].indices] += 1
            core = self._spread(start & ~loose, np.full(self.size, dim + 1), loose)
            rest = ~core & ~loose
            _, parts = connected_components(self.matrix[rest][:, rest], directed=False)
            links, hinged = self.matrix[rest][:, core].tocoo(), np.zeros(self.size, bool)
            holds = [
                np.bincount(np.unique([parts[links.row], ends], axis=1)[0], minlength=len(parts))
                for ends in (links.row, links.col)
            ]
            hinged[rest] = np.minimum(*holds)[parts] <= dim
            if anchored.any() or hinged.sum() <= core.sum():
                return np.asarray(loose | hinged)
            start[:], degrees = False, degrees * hinged  # the start lay in the lesser cluster
        return loose

    def _spread(self, start: Array, needed: Array, barred: Array) -> Array:
        """Grow a set by each node that has `needed` neighbours in it."""
        inside, counts = start & ~barred, np.zeros(self.size, np.int64)
        front: Array = np.flatnonzero(inside)
        while len(front):
            near, more = np.unique(self.matrix[front].indices, return_counts=True)
            counts[near] += more
            front = near[(counts[near] >= needed[near]) & ~inside[near] & ~barred[near]]
            inside[front] = True
        return np.asarray(inside)


def sums_by(rows: Array, values: Array, count: int) -> Array:
    """Row i of the result sums the flattened values whose row is i."""
    columns = values.reshape(len(rows), -1).T
    return np.column_stack([np.bincount(rows, each, count) for each in columns])


def _edges(distances: Any) -> tuple[Axis, Array, Array, Array]:
    if isinstance(distances, tuple) and len(distances) == 3:
        return _listed(*distances)
    if frames.is_frame(distances):
        distances = frames.as_pandas(distances)
    shape: Any = (
        np.shape(distances) if isinstance(distances, list) else getattr(distances, "shape", ())
    )
    listed = len(shape) == 2 and shape[1] == 3 and not is_sparse(distances)
    if listed and frames.is_frame(distances) and set(distances.index) != set(distances.columns):
        if shape[0] != 3 or distances.dtypes.nunique() > 1 or distances.to_numpy().diagonal().any():
            return _listed(*(column for _, column in distances.items()))
    elif listed and isinstance(distances, list | np.ndarray):
        table = np.array(distances, object if isinstance(distances, list) else None)
        if (
            shape[0] != 3
            or isinstance(table[0, 0], str)
            or np.any(table.diagonal().astype(float) > 0)
        ):
            return _listed(
                *(column.tolist() if table.dtype == object else column for column in table.T)
            )
    known = (
        Observations.from_dense(distances)
        if frames.is_frame(distances)
        else as_observations(distances)
    )
    rows, cols = known.row_labels, known.col_labels
    if rows is not None and cols is not None and rows.isin(cols).any():
        labels: Any = rows.append(cols.difference(rows, sort=False))
        indices, nodes = labels.get_indexer(cols), Axis("node", len(labels), labels)
        return nodes, known.rows, indices[known.cols], known.values.astype(np.float64)
    if known.shape[0] != known.shape[1]:
        raise ValueError(
            "distances must be a square matrix, or three columns that list the edges, "
            f"but its shape is {known.shape}"
        )
    labels = (
        cols
        if rows is not None and rows.dtype.kind in "iu" and rows.is_monotonic_increasing
        else rows
    )
    return (
        Axis("node", known.shape[0], labels),
        known.rows,
        known.cols,
        known.values.astype(np.float64),
    )


def _listed(first: Any, second: Any, lengths: Any) -> tuple[Axis, Array, Array, Array]:
    """The columns of a DataFrame, and text, are labels. Other numbers are positions."""
    values = checks.reals("distances", lengths).astype(np.float64)
    if values.ndim != 1 or not np.shape(first) == np.shape(second) == values.shape:
        raise ValueError("an edge list needs three vectors of one length")
    if hasattr(first, "iloc") or np.asarray(first).dtype.kind not in "iuf":
        import pandas as pd

        ends = pd.concat([pd.Series(first), pd.Series(second)], ignore_index=True).rename("node")
        nodes, codes = Axis.encode("node", ends)
        return nodes, codes[: len(values)], codes[len(values) :], values
    (first, m), (second, n) = checks.positions("first", first), checks.positions("second", second)
    return Axis("node", max(m, n)), first, second, values
