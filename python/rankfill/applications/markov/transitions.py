"""The transition matrix of a Markov chain, from few steps and perhaps a related chain."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels, lapack
from rankfill.applications.markov.trajectories import count_transitions
from rankfill.checks import Array
from rankfill.decomposition import Decomposition
from rankfill.decomposition.transfer.anchored import Transfer, refuse_source_budgets
from rankfill.decomposition.transfer.anchors import Spikes
from rankfill.decomposition.transfer.budgets import Fold, fold_count
from rankfill.iteration import Controls
from rankfill.observations.adapters.tables import Table

if TYPE_CHECKING:
    import pandas as pd

_TELLING = 30  # steps, from which it is no accident that a move was never seen


@dataclass(frozen=True, eq=False, repr=False)
class Transitions:
    """An estimated chain. It converts to its matrix, and can be the next source.

    Attributes
    ----------
    matrix
        Row i holds the probabilities of the steps from ``states[i]``. It is stochastic.
    decomposition
        Of the frequencies of the pairs of states.
    """

    matrix: Array
    states: pd.Index[Any]
    decomposition: Decomposition
    ergodic: bool

    @cached_property
    def stationary(self) -> Array:
        """A distribution that a step leaves unchanged; the only one, if the chain is ergodic."""
        size = len(self.matrix)
        system = np.vstack([self.matrix.T - np.eye(size), np.ones(size)])
        shares = np.maximum(lapack.lstsq(system, np.eye(1, size + 1, size)[0])[0], 0)
        return np.asarray(shares / shares.sum())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype, copy=copy)

    def __repr__(self) -> str:
        fit, kind = self.decomposition, "ergodic" if self.ergodic else "not ergodic"
        return (
            f"<Transitions: {len(self.matrix)} states, {kind}; rank {fit.rank}, {fit.edits} edits>"
        )


def estimate_transitions(
    trajectories: Any = None,
    source: Any = None,
    *,
    counts: Any = None,
    source_counts: Any = None,
    states: Any = None,
    extra_rank: int | None = None,
    edits: int | None = None,
    source_rank: int | None = None,
    source_edits: int | None = None,
    refine: bool = True,
    max_iter: int = 300,
    tol: float = 1e-5,
    random_state: checks.RandomState = 0,
    n_threads: int | None = None,
    backend: str | None = None,
) -> Transitions:
    """Estimate a Markov chain whose pair frequencies are low-rank plus sparse.

    The frequencies go through `anchored_decomposition`; they are then clipped at zero, and each row is
    divided by its sum. A state with no estimated step keeps its counted steps, or else moves uniformly;
    one that was entered ten times and never left is absorbing. Unless both budgets are given, a row that
    its own counts contradict moves towards them. A chain that is not ergodic gets a `DataWarning`.

    Parameters
    ----------
    trajectories : a sequence of states, or a list of such sequences
        States are any labels. None or NaN is a gap, across which no step is counted.
    source : trajectories, an earlier result, or None
        Its states are matched by label.
    counts, source_counts : square matrix or DataFrame
        In place of `trajectories` or of `source`: the steps from each row's state to each column's.
    states : labels, optional
        The states of the result, in order. By default all those of the target and the source, sorted.
    extra_rank, edits, source_rank, source_edits, refine, max_iter, tol
        As for `anchored_decomposition`. Budgets are validated on held-out steps.

    Examples
    --------
    >>> chain = estimate_transitions(["sun", "sun", "rain"] * 200)
    >>> list(chain.states), chain.matrix.round(2).tolist()
    (['rain', 'sun'], [[0.0, 1.0], [0.5, 0.5]])
    """
    if (trajectories is None) == (counts is None):
        raise ValueError("give either trajectories or counts")
    if source is not None and source_counts is not None:
        raise ValueError("give source or source_counts, not both")
    controls = Controls("estimate_transitions", max_iter, tol)
    with kernels.use(backend, n_threads):
        task = Transfer(controls, checks.generator(random_state), False, False, refine)
        if source_counts is None and (source is None or isinstance(source, Transitions)):
            refuse_source_budgets(source_rank, source_edits)
            known = None if source is None else source.decomposition
        else:
            small = count_transitions("source", source, "source_counts", source_counts)
            known = _decompose(task.quiet(), small, None, source_rank, source_edits)
        also = None if known is None else known.row_labels
        target = count_transitions("trajectories", trajectories, "counts", counts, states, also)
        fit = _decompose(task, target, known, extra_rank, edits)
    frequencies, seen = fit.to_dense(), target.cells
    frequencies[frequencies < 1e-12 * frequencies.max()] = 0
    for fallback in (seen, np.ones_like(seen)):
        empty = ~frequencies.any(axis=1)
        frequencies[empty] = fallback[empty]
    matrix = frequencies / frequencies.sum(axis=1, keepdims=True)
    if extra_rank is None or edits is None:
        matrix = _trusting_counts(matrix, seen)
    ends = np.flatnonzero((seen.sum(axis=0) >= 10) & ~seen.any(axis=1) & ~np.any(seen % 1))
    matrix[ends] = np.arange(len(matrix)) == ends[:, None]
    assert target.row_labels is not None
    fault = _fault(matrix, 0) or _fault(seen, _TELLING)
    if len(ends):
        fault = f"the state {target.row_labels[ends].tolist()[0]!r} is entered, and never left"
    if fault:
        checks.warn(f"the chain is not ergodic: {fault}", checks.DataWarning)
    return Transitions(matrix, target.row_labels, fit, not fault)


def _trusting_counts(matrix: Array, counts: Array) -> Array:
    """Common states dominate the frequencies, so the fit may contradict the counts of a rare one. Such a
    row moves towards them, by as much as they differ from it beyond their own noise."""
    totals = counts.sum(axis=1, keepdims=True)
    raw = np.where(totals > 0, counts / np.where(totals > 0, totals, 1), matrix)
    purity = np.minimum(*((each**2).sum(axis=1, keepdims=True) for each in (raw, matrix)))
    misfit = ((raw - matrix) ** 2).sum(axis=1, keepdims=True) * np.maximum(totals, 1)
    return np.asarray(
        matrix + np.maximum(1 - 2 * (1 - purity) / (misfit + 1e-300), 0) * (raw - matrix)
    )


def _decompose(
    task: Transfer, counts: Table, source: Decomposition | None, rank: int | None, edits: int | None
) -> Decomposition:
    target = counts._replace(cells=counts.cells / counts.cells.sum())
    anchors = task.anchors(target, source)
    if source is not None and source.row_labels is not None and target.row_labels is not None:
        # The source's sparse part is in absolute units, so it shrinks if its states have become rare.
        old = target.row_labels.isin(source.row_labels)
        mass = min(1.0, 2 * target.cells[old].sum())
        anchors = anchors._replace(
            sparse=Spikes(anchors.sparse.indices, anchors.sparse.values * mass)
        )

    def folds() -> list[Fold]:
        steps = counts.cells
        left, result = steps.astype(np.int64), []
        for part in range(fold_count(steps)):
            held = task.rng.binomial(left, 1 / (5 - part))
            left -= held
            result.append(Fold((steps - held) / (0.8 * steps.sum()), held / (0.2 * steps.sum())))
        return result

    whole = not np.any(counts.cells % 1) and counts.cells.max() < 2**62
    return task.decompose(target, anchors, rank, edits, folds if whole else None)


def _fault(weights: Array, least: float) -> str | None:
    """Why a chain with these steps is not ergodic, judging only by groups of more than `least` steps."""
    from scipy.sparse import csgraph, csr_array

    seen = weights > 0
    if seen.all():
        return None
    graph: Any = csr_array(seen)
    count, groups = csgraph.connected_components(graph, connection="strong")
    rows, cols = graph.tocoo().coords
    inside = groups[rows] == groups[cols]
    sizes = np.bincount(groups[rows[inside]], weights[rows, cols][inside], count)
    telling = np.flatnonzero(sizes > least)
    if len(telling) > 1 or (least == 0 and count > 1):
        return "some states cannot be reached from others"
    if len(telling) == 0:
        return None
    if np.any(seen.diagonal() & (groups == telling[0])):
        return None
    # The period divides the amount by which any step falls short of leading one level further out.
    start, kept = int(np.argmax(groups == telling[0])), inside & (groups[rows] == telling[0])
    levels = csgraph.shortest_path(graph, unweighted=True, indices=start)
    period = np.gcd.reduce((levels[rows[kept]] + 1 - levels[cols[kept]]).astype(np.int64))
    return f"it has period {period}" if period > 1 else None
