"""Minimising the stress, sum w (|x_i - x_j| - d_ij)^2, over the measured pairs."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from rankfill import lapack
from rankfill.applications.localization.distance_graph import Graph, sums_by
from rankfill.checks import Array
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg.conjugate_gradients import conjugate_gradients
from rankfill.linalg.levenberg_marquardt import LevenbergMarquardt

_FIRST_DAMPING = 1e-3


class _Layout(NamedTuple):
    x: Array  # a row for each node
    loss: float  # the stress


class Stress:
    """The nodes that are `held` do not move. A typical length is about 1."""

    def __init__(self, graph: Graph, held: Array) -> None:
        self.graph, self.held = graph, held
        self.roots = np.sqrt(graph.weights)

    def minimise(self, x: Array, controls: Controls) -> tuple[Array, Report]:
        """Levenberg-Marquardt steps, between which a node that is caught on the wrong side of its
        neighbours may be mirrored."""
        loop, layout = Loop(controls), self._layout(x)
        optimizer = LevenbergMarquardt(_FIRST_DAMPING, least=1e-9, most=1e8)
        exact = 1e-26 * len(self.roots) * max(1.0, float(np.abs(x).max())) ** 2
        for _ in loop:
            before = layout.loss
            if before > exact:
                layout = optimizer.step(layout, partial(self._moved, layout.x))
            if layout.loss > max(0.5 * before, exact):  # progress is slow
                mirrored = self._layout(self._mirrored(layout.x))
                if mirrored.loss < layout.loss:
                    layout, optimizer.damping = mirrored, min(optimizer.damping, _FIRST_DAMPING)
            decrease = (before - layout.loss) / layout.loss if layout.loss > exact else 0.0
            loop.record(layout.loss, decrease)
        return layout.x, loop.report(layout.loss)

    def residuals(self, x: Array) -> Array:
        return np.asarray(_lengths(x[self.graph.first] - x[self.graph.second]) - self.graph.lengths)

    def value(self, x: Array) -> float:
        return float(self.graph.weights @ self.residuals(x) ** 2)

    def _layout(self, x: Array) -> _Layout:
        return _Layout(x, self.value(x))

    def _moved(self, x: Array, damping: float) -> _Layout:
        """The end of a damped Gauss-Newton step from x."""
        from scipy.sparse import csr_array

        graph, (n, dim) = self.graph, x.shape
        gaps = x[graph.first] - x[graph.second]
        lengths = _lengths(gaps)
        gaps[lengths == 0, 0] = 1  # nodes in one place may part in any direction
        units = gaps * (self.roots / np.where(lengths > 0, lengths, 1))[:, None]
        ends = np.column_stack([graph.first, graph.second])
        values = units[:, None] * (np.array([1, -1]) * ~self.held[ends])[:, :, None]
        columns = (dim * ends[:, :, None] + np.arange(dim)).ravel()
        jacobian = csr_array(
            (values.ravel(), columns, np.arange(0, len(columns) + 1, 2 * dim)), (len(ends), n * dim)
        )
        transposed = jacobian.T
        diagonal = np.bincount(columns, values.ravel() ** 2, n * dim) + damping + 1e-9
        step = conjugate_gradients(
            lambda v: transposed @ (jacobian @ v) + damping * v,
            transposed @ (self.roots * (graph.lengths - lengths)),
            lambda v: v / diagonal,
            1e-2,
            30 + int(2 * math.sqrt(n)),
        )
        return self._layout(x + step.reshape(n, dim))

    def _mirrored(self, x: Array) -> Array:
        """Mirror each strained node in the plane of its neighbours, where that halves its strain."""
        links, (n, dim) = self.graph.matrix.tocoo(), x.shape

        def sums(values: Array, rows: Array) -> Array:
            return sums_by(rows, values, n)

        squares = (_lengths(x[links.row] - x[links.col]) - links.data) ** 2
        degrees = np.diff(self.graph.matrix.indptr)[:, None]
        strain = (sums(squares, links.row) / degrees)[:, 0]
        chosen = ((strain > 3 * np.median(strain)) & ~self.held)[links.row]
        if not chosen.any():
            return x
        rows, lengths, near = links.row[chosen], links.data[chosen], x[links.col[chosen]]
        centres = sums(near, rows) / degrees
        offsets = near - centres[rows]
        scatter = sums(offsets[:, :, None] * offsets[:, None], rows).reshape(n, dim, dim)
        normals = lapack.eigh(scatter)[1][:, :, 0]
        moved = x - 2 * normals * ((x - centres) * normals).sum(axis=1, keepdims=True)
        # Each neighbour proposes the nearest point at the right distance from it.
        for _ in range(10):
            gaps = moved[rows] - near
            moved = (
                sums(near + gaps * (lengths / (_lengths(gaps) + 1e-300))[:, None], rows) / degrees
            )
        after = sums((_lengths(moved[rows] - near) - lengths) ** 2, rows) / degrees
        gains = np.zeros(n)
        gains[rows] = np.where(after[:, 0] < 0.5 * strain, strain - after[:, 0], 0)[rows]
        # Of two neighbours only one may move, since each counts on the other's staying.
        gains[links.row[gains[links.row] < gains[links.col]]] = 0
        return np.where(gains[:, None] > 0, moved, x)


def _lengths(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))
