"""Coordinates from squared distances, by classical scaling, and rigid alignment."""

import numpy as np

from rankfill import lapack
from rankfill.applications.localization.distance_graph import Graph
from rankfill.checks import Array
from rankfill.completion.fixed_rank.gauss_newton import gauss_newton
from rankfill.observations import Observations

_ALL_PAIRS, _LANDMARKS = 300, 40


def by_paths(graph: Graph, dim: int, rng: np.random.Generator) -> Array:
    """Shortest paths stand in for the missing distances. In a large graph, only those to landmarks do
    (de Silva and Tenenbaum 2004)."""
    from scipy.sparse.csgraph import dijkstra

    count = graph.size if graph.size <= _ALL_PAIRS else min(graph.size, max(_LANDMARKS, 4 * dim))
    landmarks = np.sort(rng.choice(graph.size, count, replace=False))
    squares = dijkstra(graph.matrix, indices=landmarks) ** 2
    among = squares[:, landmarks]
    means = among.mean(axis=0)
    values, vectors = lapack.eigh(-0.5 * (among - means - means[:, None] + means.mean()))
    live = np.flatnonzero(values > 1e-12 * values[-1])[::-1][:dim]
    positions = -0.5 * (squares.T - means) @ (vectors[:, live] / np.sqrt(values[live]))
    return np.pad(positions, ((0, 0), (0, dim - len(live))))


def by_completion(graph: Graph, dim: int, rng: np.random.Generator) -> Array:
    """Squared distances have rank dim + 2, and their doubly centred matrix has rank dim."""
    n, known = graph.size, graph.matrix.tocoo()
    rows, cols = (np.append(ends, np.arange(n)) for ends in (known.row, known.col))
    squares = Observations(rows, cols, np.pad(known.data**2, (0, n)), (n, n))
    fit = gauss_newton(squares, min(dim + 2, n), random_state=rng)
    left, right = (factor - factor.mean(axis=0) for factor in fit.low_rank.factors())
    basis = lapack.qr(np.hstack([left, right]))[0]
    core = (basis.T @ left) @ (right.T @ basis)
    values, vectors = lapack.eigh(-0.25 * (core + core.T))
    positions = (basis @ vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :dim]
    return np.pad(positions, ((0, 0), (0, dim - positions.shape[1])))


def aligned(positions: Array, nodes: Array, targets: Array) -> Array:
    """Moved, rotated and perhaps mirrored, so that `nodes` lie nearest to `targets`."""
    centred, centre = positions - positions[nodes].mean(axis=0), targets.mean(axis=0)
    u, _, vt = lapack.svd(centred[nodes].T @ (targets - centre))
    return np.asarray(centred @ (u @ vt) + centre)
