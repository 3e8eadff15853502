"""Positions from some of the distances between them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankfill import checks, kernels, limits
from rankfill.applications.localization import scaling
from rankfill.applications.localization.distance_graph import Graph
from rankfill.applications.localization.growth import by_growth
from rankfill.applications.localization.stress import Stress
from rankfill.checks import Array
from rankfill.iteration import Controls, Report, Reported
from rankfill.observations.adapters import frames

_ROUGH = Controls("localize", 40, 1e-2, progress=False, warns=False)


@dataclass(frozen=True, eq=False, repr=False)
class Localization(Reported):
    """Where the nodes are. Without anchors, that is known only up to a shift, a rotation and a reflection.

    Attributes
    ----------
    positions : (nodes, dim)
    labels
        Of the nodes, if they had any; otherwise None.
    unfixed, anchored : boolean vectors
        An unfixed node has another position that fits as well.
    distances
        The completed matrix of all of them.
    rms
        Of the differences between the measured distances and the fitted ones.
    """

    positions: Array
    unfixed: Array
    anchored: Array
    rms: float
    graph: Graph
    report: Report  # pyrefly: ignore[bad-override]

    @property
    def labels(self) -> Any:
        return self.graph.nodes.labels

    @cached_property
    def distances(self) -> Array:
        from scipy.spatial.distance import cdist

        limits.dense_size((len(self.positions),) * 2, np.float64, "use predict instead")
        return np.asarray(cdist(self.positions, self.positions))

    def predict(self, first: Any, second: Any) -> Array:
        """The distances between nodes, pair by pair. The arguments broadcast."""
        ends = (self.positions[_known(self.graph, nodes)] for nodes in (first, second))
        return np.asarray(np.linalg.norm(next(ends) - next(ends), axis=-1))[()]

    def __repr__(self) -> str:
        n, dim = self.positions.shape
        return (
            f"<Localization: {n:,} nodes in {dim} dimensions, {self.unfixed.sum():,} unfixed; "
            f"RMS misfit {self.rms:.3g}; {self.ending}>"
        )


def localize(
    distances: Any,
    dim: int = 2,
    *,
    anchors: Any = None,
    method: str = "stress",
    max_iter: int = 500,
    tol: float = 1e-5,
    random_state: checks.RandomState = 0,
    n_threads: int | None = None,
    backend: str | None = None,
    progress: bool | None = None,
) -> Localization:
    """Find positions from partial, noisy distances.

    It minimises sum (|x_i - x_j| - d_ij)^2 over the measurements, until a step lowers that by less than
    a share `tol`. It starts from the best of several layouts: classical scaling of the shortest paths,
    and some grown node by node. Memory follows the measurements. A disconnected graph is refused, and
    nodes that hang on the rest by `dim` others or fewer get a `DataWarning`.

    Parameters
    ----------
    distances
        A square matrix with NaN holes, a sparse matrix or `Observations`; either triangle is enough.
        Or a list of edges: a tuple ``(first, second, distance)`` of vectors, or a table with those three
        columns. Repeated measurements of a pair are averaged.
    anchors : optional
        Known positions, of more than `dim` nodes that do not lie in one plane: a dict from node to
        position, a DataFrame indexed by node, or ``(nodes, positions)``.
    method : "stress", "paths" or "completion"
        "paths" stops at the first layout. "completion" completes the squared distances at rank dim + 2,
        which fails if only short ones were measured.

    Examples
    --------
    >>> edges = [("a", "d", 5), ("b", "d", 4), ("c", "d", 3)]
    >>> found = localize(edges, anchors={"a": (0, 0), "b": (3, 0), "c": (0, 4)})
    >>> found.positions[found.labels.get_loc("d")].round(6)
    array([3., 4.])
    """
    dim = checks.integer("dim", dim, 1, 100)
    checks.choice("method", method, ("stress", "paths", "completion"))
    rng = checks.generator(random_state)
    with kernels.use(backend, n_threads):
        graph = Graph.of(distances)
        nodes, targets = _anchors(anchors, graph, dim)
        braced = _braced(graph, nodes, targets)
        braced.require_connected()
        unit, origin = float(braced.lengths.mean()) or 1.0, targets.sum(axis=0) / max(len(nodes), 1)
        braced, held = replace(braced, lengths=braced.lengths / unit), np.zeros(graph.size, bool)
        stress = Stress(replace(graph, lengths=graph.lengths / unit), held)
        controls = Controls("localize", max_iter, tol, progress, unit=unit * unit)
        # The anchors' distances cut across bends, so a start uses them only to join parts.
        base, report = braced if graph.parts.any() else stress.graph, Report(True, 0.0, np.zeros(0))
        if method == "stress":
            starts = _starts(base, dim, rng)
        else:
            starts = [
                (scaling.by_paths if method == "paths" else scaling.by_completion)(base, dim, rng)
            ]
        if len(nodes):
            starts = [scaling.aligned(x, nodes, (targets - origin) / unit) for x in starts]
            for x in starts:
                x[nodes], held[nodes] = (targets - origin) / unit, True
            if len(starts) > 1:
                starts = [stress.minimise(x, _ROUGH)[0] for x in starts]
        x = min(starts, key=stress.value)
        if method == "stress":
            x, report = stress.minimise(x, controls)
            _warn_of_strain(stress, x)
        misfits = stress.residuals(x)
    positions = x * unit + (origin if len(nodes) else -unit * x.mean(axis=0))
    positions[nodes], unfixed = targets, braced.loose(dim, held)
    if unfixed.any():
        names = graph.nodes.listing(np.flatnonzero(unfixed))
        message = (
            f"the distances do not fix {names}: a node needs {dim + 1} neighbours that are fixed"
        )
        checks.warn(message, checks.DataWarning)
    report = replace(report, objective=float(graph.weights @ misfits**2) * unit * unit)
    rms = float(np.sqrt(np.mean(misfits**2))) * unit if len(misfits) else 0.0
    return Localization(positions, unfixed, held, rms, graph, report)


def _starts(graph: Graph, dim: int, rng: np.random.Generator) -> list[Array]:
    """Layouts, each roughly fitted. One is enough if it is exact, or if the graph is too dense to fold."""
    stress, edges = Stress(graph, np.zeros(graph.size, bool)), len(graph.first)
    starts = [stress.minimise(scaling.by_paths(graph, dim, rng), _ROUGH)[0]]
    tries = 0 if 8 * edges > graph.size**2 > 10_000 else int(np.clip(30_000 // edges, 1, 5))
    for _ in range(tries):
        if stress.value(starts[-1]) < 1e-20 * edges:
            break
        if (grown := by_growth(graph, dim, rng)) is not None:
            starts.append(stress.minimise(grown, _ROUGH)[0])
    return starts


def _warn_of_strain(stress: Stress, x: Array) -> None:
    sizes, graph = np.abs(stress.residuals(x)), stress.graph
    if len(sizes) and sizes.max() > 40 * np.median(sizes) + 1e-4:
        ends = graph.nodes.listing(np.array([graph.first, graph.second])[:, sizes.argmax()])
        checks.warn(
            f"some distances, as between {ends}, fit far worse than most: they are wrong, or the "
            "layout is folded there",
            checks.DataWarning,
        )


def _anchors(anchors: Any, graph: Graph, dim: int) -> tuple[Array, Array]:
    if anchors is None:
        return np.zeros(0, np.int64), np.zeros((0, dim))
    if frames.is_frame(anchors):
        frame = frames.as_pandas(anchors)
        if frame.shape[1] == dim + 1:  # the nodes are in the first column, as with no index
            frame = frame.set_index(frame.columns[0])
        anchors = frame.index, frame.to_numpy()
    elif isinstance(anchors, dict):
        anchors = list(anchors), list(anchors.values())
    if not isinstance(anchors, tuple) or len(anchors) != 2:
        raise TypeError("anchors must be a dict from node to position, or (nodes, positions)")
    nodes, given = _known(graph, anchors[0]), checks.reals("anchors", anchors[1])
    targets = checks.finite("anchors", given[:, None] if given.ndim == 1 == dim else given)
    if nodes.ndim != 1 or targets.shape != (len(nodes), dim) or len(np.unique(nodes)) < len(nodes):
        raise ValueError(f"each anchor needs one position, of {dim} coordinates")
    targets = targets.astype(np.float64)
    if len(nodes) <= dim or np.linalg.matrix_rank(targets - targets.mean(axis=0), rtol=1e-8) < dim:
        raise ValueError(
            f"{dim} dimensions need at least {dim + 1} anchors that do not lie in one line or plane"
        )
    return nodes, targets


def _braced(graph: Graph, nodes: Array, targets: Array) -> Graph:
    """With the distances that the anchors imply: from each of them to a few."""
    if len(nodes) == 0:
        return graph
    every, few = np.indices((len(nodes), min(len(nodes), 4 * targets.shape[1]))).reshape(2, -1)
    every, few = every[every > few], few[every > few]
    lengths = np.append(graph.lengths, np.linalg.norm(targets[every] - targets[few], axis=1))
    ends = np.append(graph.first, nodes[every]), np.append(graph.second, nodes[few])
    return Graph.merged(graph.nodes, *ends, lengths)


def _known(graph: Graph, nodes: Any) -> Array:
    indices = graph.nodes.locate(nodes)
    if np.any(indices < 0):
        raise ValueError(
            f"there is no node {np.ravel(np.array(nodes, object))[indices.argmin()]!r}"
        )
    return indices
