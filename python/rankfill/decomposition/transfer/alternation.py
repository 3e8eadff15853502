"""The alternation of an anchored decomposition, at given budgets."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rankfill.checks import Array
from rankfill.decomposition.transfer.anchors import Anchors, Spikes
from rankfill.decomposition.transfer.steps import Core, Corrected, best_edits
from rankfill.iteration import Controls, Loop

_REFINEMENTS = 20


class Budgets(NamedTuple):
    extra_rank: int
    edits: int


class Fitted(NamedTuple):
    low_rank: Core
    edits: Spikes  # S - S0, largest first
    objective: float
    loop: Loop


@dataclass(frozen=True)
class AnchoredAlternation:
    cells: Array
    anchors: Anchors
    budgets: Budgets
    controls: Controls
    rng: np.random.Generator
    refine: bool = False

    def run(self) -> Fitted:
        """The better of two starts: from S0, and from the edits that L = 0 would call for."""
        anchors, starts = self.anchors, [Spikes()]
        if self.budgets.edits and self.budgets.extra_rank + anchors.rank:
            nothing = Core(anchors.u, np.zeros((0, 0)), anchors.v).leading(0)
            starts.append(best_edits(self.cells, nothing, anchors, self.budgets.edits)[0])
        return min(map(self.descend, starts), key=lambda fit: fit.objective)

    def descend(self, edits: Spikes, last: Core | None = None) -> Fitted:
        """`last`, if given, must have the rank that the budgets ask for."""
        anchors, controls, (extra_rank, count) = self.anchors, self.controls, self.budgets
        rounding = 10 * float(np.finfo(self.cells.dtype).eps)
        tol = max(controls.tol, rounding)
        refinements = _REFINEMENTS if self.refine and extra_rank else 0
        loop = Loop(replace(controls, max_iter=max(controls.max_iter, 2 * refinements)))
        settled, objective = False, math.inf
        for iteration in loop:
            target = Corrected(self.cells, anchors.sparse.plus(edits), anchors)
            if (
                last is not None
                and refinements
                and (settled or iteration + refinements >= loop.controls.max_iter)
            ):
                core, refinements = target.refined(last), refinements - 1
            else:
                core = target.extended(extra_rank, tol**2, self.rng, last)
            # That step ignores the blocks that link the anchors to new directions, so it may fit worse.
            if last is not None and extra_rank:
                kept = target.core(last.u, last.v)
                if np.linalg.norm(kept.a) > (1 + rounding) * np.linalg.norm(core.a):
                    core = kept
            before, (edits, objective) = edits, best_edits(self.cells, core, anchors, count)
            if last is None:  # with nothing to alternate with, one round is all
                error = math.inf if count else 0.0
            else:
                size = math.hypot(
                    np.linalg.norm(core.a), np.linalg.norm(edits.values), objective**0.5
                )
                moved = math.hypot(core.distance(last), _distance(edits, before))
                error = moved / size / tol if moved else 0.0
            if settled and not refinements:
                error = 0.0
            elif refinements and not settled and error <= 1:
                settled, error = True, math.inf
            loop.record(objective, controls.tol * error if error < math.inf else error)
            last = core
        assert last is not None
        return Fitted(last, edits, objective, loop)


def _distance(first: Spikes, second: Spikes) -> float:
    indices, values = first.plus(Spikes(second.indices, -second.values))
    return float(np.linalg.norm(np.bincount(np.unique(indices, return_inverse=True)[1], values)))
