"""Choosing the rank increment and the edit budget by validation."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.decomposition.transfer import steps
from rankfill.decomposition.transfer.alternation import AnchoredAlternation, Budgets, Fitted
from rankfill.decomposition.transfer.anchors import Anchors, Spikes
from rankfill.decomposition.transfer.steps import Core, Corrected
from rankfill.iteration import Controls
from rankfill.linalg import direct
from rankfill.linalg.noise import noise_level

_MAX_ROUNDS = 20


class Fold(NamedTuple):
    """Two measurements of one matrix, with independent noise."""

    train: Array
    test: Array


def fold_count(cells: Array) -> int:
    """A large matrix gives a steady score from one fold."""
    return int(np.clip(4e6 // cells.size, 1, 5))


def by_folds(
    folds: Sequence[Fold],
    anchors: Anchors,
    extra_rank: int | None,
    edits: int | None,
    rng: np.random.Generator,
    start: Fitted | None = None,
) -> Budgets:
    """With no `start`, it searches from no edits and from the evident ones, and takes the better end."""
    search = _BudgetSearch(folds, anchors, rng)
    if start is None:
        cores = [
            Corrected(fold.train, anchors.sparse, anchors).extended(0, 0, rng) for fold in folds
        ]
        rank, counts = extra_rank or 0, {0, _evident(folds[0].train, cores[0], anchors)}
    else:
        cores = [start.low_rank] * len(folds)
        rank, counts = len(start.low_rank.a) - anchors.rank, {len(start.edits.indices)}
    ends = [
        search.improve(
            search.settle(Budgets(rank, count), cores), extra_rank is None, edits is None
        )
        for count in (sorted(counts) if edits is None else [edits])
    ]
    return min(
        ends, key=lambda end: search.slack * end.budgets.extra_rank - search.gain(end)
    ).budgets


class _State(NamedTuple):
    budgets: Budgets
    cores: list[Core]  # one for each fold
    edits: list[Spikes]


class _BudgetSearch:
    """Budgets are nested, so one fit on a fold scores all the ranks, or all the counts, near it."""

    def __init__(self, folds: Sequence[Fold], anchors: Anchors, rng: np.random.Generator) -> None:
        self.folds, self.anchors, self.rng = folds, anchors, rng
        size = sum(float(np.linalg.norm(fold.train)) ** 2 for fold in folds)
        self.slack = size * max(1e-11, (30 * float(np.finfo(anchors.u.dtype).eps)) ** 2)
        # A held-out score is noisy too, and where it is flat the smaller model is the better anchor. So
        # each number costs some of the training noise, which is a fifth of that between train and test.
        m, n = folds[0].train.shape
        noise = sum(float(np.linalg.norm(train - test)) ** 2 for train, test in folds) / (5 * m * n)
        self.prices = np.array([0.15 * (m + n - 2 * anchors.rank), 6]) * noise

    def improve(self, state: _State, ranks: bool, counts: bool) -> _State:
        """Change one budget at a time, and then see whether edits can replace a direction."""
        seen = list[Budgets]()
        while state.budgets not in seen and len(seen) < _MAX_ROUNDS:
            seen.append(state.budgets)
            state = self.best_rank(state) if ranks else state
            state = self.best_count(state) if counts else state
        while ranks and state.budgets.extra_rank:
            rank, count = state.budgets
            fewer = self.settle(Budgets(rank - 1, count + 4 * counts), state.cores)
            fewer = self.best_count(fewer) if counts else fewer
            if self.gain(fewer) < self.gain(state) - self.slack:
                break
            state = fewer
        return state

    def settle(self, budgets: Budgets, cores: list[Core]) -> _State:
        """Fit each fold, since the errors of an unfinished fit would look like more to explain."""
        anchors, fits, rank = self.anchors, [], self.anchors.rank + budgets.extra_rank
        for fold, core in zip(self.folds, cores, strict=True):
            core = core.leading(rank)
            edits, rest = steps.best_edits(fold.train, core, anchors, budgets.edits)
            # A step that is small beside the residual cannot change a score.
            tol = 0.02 * math.sqrt(rest / (rest + np.sum(core.a**2) or 1.0) / len(fold.train))
            controls = Controls("validation", 12, max(tol, 1e-7), progress=False)
            run = AnchoredAlternation(fold.train, anchors, budgets, controls, self.rng)
            fits.append(run.descend(edits, core if len(core.a) == rank else None))
        return _State(budgets, [fit.low_rank for fit in fits], [fit.edits for fit in fits])

    def best_rank(self, state: _State) -> _State:
        anchors, (rank, count) = self.anchors, state.budgets
        width, cores, gains = min(anchors.room, 2 * rank + 4), [], []
        for fold, core, edits in zip(self.folds, state.cores, state.edits, strict=True):
            train, test = (Corrected(cells, anchors.sparse.plus(edits), anchors) for cells in fold)
            cores.append(train.extended(width, 1e-3, self.rng, core))
            gains.append(_rank_gains(cores[-1], test))
        # A far weaker direction waits a round, since edits may explain it more cheaply.
        magnitudes = np.abs(cores[0].a.diagonal()[anchors.rank + rank :])
        allowed = rank + np.count_nonzero(magnitudes >= 0.2 * magnitudes.max(initial=0))
        best = self._least_near_best(np.sum(gains, axis=0)[: allowed + 1], self.prices[0])
        return state if best == rank else self.settle(Budgets(best, count), cores)

    def best_count(self, state: _State) -> _State:
        (rank, count), gains = state.budgets, []
        for fold, core in zip(self.folds, state.cores, strict=True):
            found = steps.best_edits(fold.train, core, self.anchors, 4 * count + 16)[0]
            gains.append(_edit_gains(fold, core, found, self.anchors, 4 * count + 16))
        best = self._least_near_best(np.sum(gains, axis=0), self.prices[1])
        return state if best == count else self.settle(Budgets(rank, best), state.cores)

    def gain(self, state: _State) -> float:
        """How far the held-out squared error is below that of S0 alone, less the price."""
        anchors = self.anchors
        return -float(self.prices @ state.budgets) + sum(
            _rank_gains(core, Corrected(fold.test, anchors.sparse, anchors))[-1]
            + _edit_gains(fold, core, edits, anchors, len(edits.indices))[-1]
            for fold, core, edits in zip(self.folds, state.cores, state.edits, strict=True)
        )

    def _least_near_best(self, gains: Array, price: float) -> int:
        gains = gains - price * np.arange(len(gains))
        return int(np.argmax(gains >= gains.max() - self.slack))


def by_thinning(
    cells: Array,
    anchors: Anchors,
    extra_rank: int | None,
    edits: int | None,
    rng: np.random.Generator,
) -> Budgets:
    """For a matrix that was measured once. If its noise has the deviation of Z, then Y + Z / 2 and
    Y - 2 Z are independent. That deviation comes from the last fit, so the two are found in turn."""
    (m, n), budgets, seen = cells.shape, Budgets(0, 0), list[Budgets]()
    quiet = Controls("validation", 30, 1e-6, progress=False, warns=False)
    exact = max(1e-5, 100 * float(np.finfo(cells.dtype).eps)) * float(np.linalg.norm(cells))
    level = noise_level(direct.values(cells), (m, n)) if min(m, n) <= 300 else math.inf
    while budgets not in seen and len(seen) < 6:
        seen.append(budgets)
        controls = quiet if any(budgets) else replace(quiet, max_iter=1)
        fit = AnchoredAlternation(cells, anchors, budgets, controls, rng).run()
        if math.sqrt(fit.objective) <= exact:  # all that is left to do is to drop what is spare
            if any(budgets):
                budgets = by_folds([Fold(cells, cells)], anchors, extra_rank, edits, rng, fit)
            break
        rank = anchors.rank + budgets.extra_rank
        used = rank**2 + budgets.extra_rank * (m + n - 2 * rank) + 2 * budgets.edits
        deviation = math.sqrt(fit.objective / max(m * n - used, m * n / 4))
        if level < 0.1 * deviation and min(m, n) < 10 * (rank + 3):  # signal passes for noise
            deviation *= 0.4
        folds = []
        for _ in range(fold_count(cells)):
            z = rng.standard_normal(cells.shape, cells.dtype)
            z = (z + z.T) * (deviation / math.sqrt(2)) if anchors.symmetric else z * deviation
            folds.append(Fold(cells + z / 2, cells - 2 * z))
        budgets = by_folds(folds, anchors, extra_rank, edits, rng, fit if any(budgets) else None)
    return Budgets(
        budgets.extra_rank if extra_rank is None else extra_rank,
        budgets.edits if edits is None else edits,
    )


def _evident(cells: Array, low_rank: Core, anchors: Anchors) -> int:
    """The residuals that are larger than the largest of as many Gaussian ones."""
    limit = 2 * math.log(cells.size + 1)
    found, rest = steps.best_edits(cells, low_rank, anchors, min(int(cells.size / limit), 10_000))
    total = rest + steps.weights(found.indices, anchors) @ found.values**2
    return int(np.count_nonzero(found.values**2 > limit * total / cells.size))


def _rank_gains(core: Core, test: Corrected) -> Array:
    """How far the held-out squared error falls with 0, 1, ... of the core's new directions."""
    terms = core.a * (2 * kernels.inner(core.u, test.times(core.v)) - core.a)
    return np.append(0, terms.cumsum(axis=0).cumsum(axis=1).diagonal())[test.anchors.rank :]


def _edit_gains(fold: Fold, core: Core, found: Spikes, anchors: Anchors, count: int) -> Array:
    held_out = steps.residuals(fold.test, core, anchors, found.indices)
    terms = steps.weights(found.indices, anchors) * found.values * (2 * held_out - found.values)
    return np.pad(terms, (1, count - len(terms))).cumsum()
