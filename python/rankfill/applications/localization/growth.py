"""Placing nodes outwards from one spot, each by its distances to those placed before.

Shortest paths straighten the bends of a field that is not convex. This start does not.
"""

import numpy as np

from rankfill import lapack
from rankfill.applications.localization import scaling
from rankfill.applications.localization.distance_graph import Graph, sums_by
from rankfill.applications.localization.stress import Stress
from rankfill.checks import Array
from rankfill.iteration import Controls

_MOST_ROUNDS = 3000


def by_growth(graph: Graph, dim: int, rng: np.random.Generator) -> Array | None:
    """None if the graph is a long thread, which has no width to go by."""
    some = rng.integers(graph.size, size=20)
    centre = int(some[np.diff(graph.matrix.indptr)[some].argmax()])
    placed, x = np.zeros(graph.size, bool), np.zeros((graph.size, dim))
    placed[np.concatenate([graph.matrix[[centre]].indices, [centre]])] = True
    x[placed] = scaling.by_paths(graph.among(placed, placed)[0], dim, rng)
    _relax(graph, x, placed, placed, 20)
    ages, settled = np.zeros(graph.size), placed.sum()
    for wave in range(1, _MOST_ROUNDS):
        if placed.all():
            return x
        nodes, positions = _next_nodes(graph, x, placed)
        x[nodes], placed[nodes], ages[nodes] = positions, True, wave
        # Errors would build up from each node to the next, so the newest are fitted together.
        if placed.sum() > 1.5 * settled:
            _relax(graph, x, placed, placed, 3)
            settled = placed.sum()
        else:
            _relax(graph, x, placed, placed & (ages > wave - 3), 2)
    return None


def _relax(graph: Graph, x: Array, placed: Array, free: Array, steps: int) -> None:
    part, nodes = graph.among(placed, free)
    controls = Controls("localize", steps, 1e-3, progress=False, warns=False)
    x[nodes] = Stress(part, ~free[nodes]).minimise(x[nodes], controls)[0]


def _next_nodes(graph: Graph, x: Array, placed: Array) -> tuple[Array, Array]:
    """The half of the front whose placed neighbours lie furthest from a plane, and their positions."""
    crossing = np.flatnonzero(placed[graph.first] != placed[graph.second])
    first, second, dim = graph.first[crossing], graph.second[crossing], x.shape[1]
    old = np.where(placed[first], first, second)
    nodes, rows, counts = np.unique(first + second - old, return_inverse=True, return_counts=True)

    def means(values: Array) -> Array:
        return np.asarray(sums_by(rows, values, len(nodes)) / counts[:, None])

    centres = means(x[old])
    offsets = x[old] - centres[rows]
    # |z - o|^2 = d^2 gives mean(o o') z = mean(o (|o|^2 - d^2)) / 2, and |z|^2 = mean(d^2 - |o|^2).
    excess = (offsets**2).sum(axis=1) - graph.lengths[crossing] ** 2
    variances, axes = lapack.eigh(
        means(offsets[:, :, None] * offsets[:, None]).reshape(-1, dim, dim)
    )
    z = np.einsum("nij,ni->nj", axes, means(offsets * excess[:, None] / 2))
    z = np.where(variances > 1e-9, z / np.maximum(variances, 1e-9), 0)
    # Across the neighbours' plane the second equation is the steadier, and the first only gives the side.
    firmness = np.where(variances[:, 0] > 1e-9, counts * variances[:, 0], 0)
    signs = np.sign(z[:, 0])
    if firmness.any():
        chosen = firmness >= np.median(firmness[firmness > 0])
    else:  # the side away from the placed nodes, which would otherwise have been in reach
        chosen, near = counts == counts.max(), graph.matrix[old].tocoo()
        behind = sums_by(
            near.row, (x[near.col] - x[old][near.row]) * placed[near.col, None], len(old)
        )
        signs = np.where((means(behind) * axes[:, :, 0]).sum(axis=1) > 0, -1, 1)
    z[:, 0] = signs * np.sqrt(np.maximum(-means(excess)[:, 0] - (z[:, 1:] ** 2).sum(axis=1), 0))
    return nodes[chosen], (centres + np.einsum("nij,nj->ni", axes, z))[chosen]
