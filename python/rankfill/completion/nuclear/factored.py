"""The nuclear-norm problem by alternating least squares on factors whose rank adapts.

The factored objective 0.5 |P(U V' - Y)|^2 + 0.5 lam (|U|^2 + |V|^2) has the same optimum once its
rank is large enough. Sweeps do most of the work. Every few sweeps a review measures the duality
gap, drops the directions that are dying and adds those that the residual asks for.
"""

from __future__ import annotations

import math

import numpy as np

from rankfill import kernels, lapack
from rankfill.completion.nuclear.duality import Certificate
from rankfill.completion.problem import Estimate
from rankfill.completion.ridge.alternation import Alternation
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank
from rankfill.observations import Entries

_DESCENT = 0.25  # by which the working penalty falls


def solve_factored(
    entries: Entries,
    lam: float,
    start: LowRank,
    max_rank: int,
    controls: Controls,
    rng: np.random.Generator,
) -> tuple[Certificate, Report]:
    search = _Search(entries, lam, start, max_rank, controls.tol, rng)
    loop, due, level_since = Loop(controls), 1, 0
    for iteration in loop:
        search.state.sweep(search.level)
        objective, gap = search.state.objective(lam), None
        if due <= iteration < controls.max_iter - 1:
            level, gap = search.level, search.review()
            level_since = level_since if search.level == level else iteration
            due = iteration + max(3 if search.settled else 2, (iteration - level_since) // 5)
        if search.capped:
            loop.give_up(f"the optimum has a rank above rank={max_rank}; raise rank or lam")
        loop.record(objective, math.inf if gap is None else gap, gap)
    final = search.final or search.conclude()
    return final, loop.report(final.objective(lam), final.gap(lam))


class _Search:
    """The state between reviews.

    A small lam is approached from above, through the working penalty `level`. Fitted outright, it
    lets in directions that only interpolate the entries, and those take very long to shrink away.
    Large problems run in float32 for as long as its rounding is far below the gap.
    """

    def __init__(
        self,
        entries: Entries,
        lam: float,
        start: LowRank,
        max_rank: int,
        tol: float,
        rng: np.random.Generator,
    ) -> None:
        self.entries, self.lam, self.max_rank, self.tol, self.rng = entries, lam, max_rank, tol, rng
        self.dtype = start.u.dtype
        self.final: Certificate | None = None
        self.capped = False
        self._explored_at = math.inf  # the gap when an exploration last found nothing

        start = start.leading(max_rank)
        first = Certificate(entries, start.astype(np.float32 if len(entries) > 1e5 else self.dtype))
        room = max_rank - first.x.rank
        first.explore(room if 0 < room <= 32 else 16, lam, 1e-2, 3, rng)
        self.level = lam if lam > 0.1 * first.norm() else _DESCENT * first.norm()
        self.state = Alternation(entries, Estimate(self._newton_step(first)))

    @property
    def settled(self) -> bool:
        return self.level == self.lam and self._explored_at < math.inf

    def inspect(self) -> Certificate:
        return Certificate(self.entries, self.state.estimate().low_rank)

    def conclude(self) -> Certificate:
        """The certificate of a run that was cut short."""
        seen = self.inspect()
        seen.explore(1, self.lam, min(1e-2, 10 * seen.gap(self.lam)), 1000, self.rng)
        return seen.astype(self.dtype)

    def review(self) -> float | None:
        """Returns the gap if the run is over, and otherwise prepares the next sweeps."""
        seen, lam = self.inspect(), self.lam
        gap, full = seen.gap(self.level), seen.x.rank >= self.max_rank
        if seen.gap(lam) <= self.tol:
            seen.explore(max(16, seen.x.rank), lam, min(1e-2, self.tol), 1000, self.rng)
            proof = seen.astype(self.dtype) if seen.gap(lam) <= self.tol or full else seen
            self.capped = full and proof.gap(lam) > self.tol and proof.lacking(lam) > 0
            if proof.gap(lam) <= self.tol or self.capped:
                self.final = proof
                return proof.gap(lam)
        elif not full and gap < self._explored_at / 30:
            seen.explore(max(16, seen.x.rank), self.level, 1e-2, 3 + seen.x.rank // 8, self.rng)
            self._explored_at = math.inf if seen.lacking(self.level) else gap

        x = self._newton_step(seen)
        if gap * self.level < 1e-5 * seen.x.s.max(initial=0) * self.entries.density:
            x = x.astype(self.dtype)
        if self.level > lam and (full or seen.gap(self.level) < 0.1):
            self.level, self._explored_at = (
                lam if full else max(lam, _DESCENT * self.level),
                math.inf,
            )
        self.state.restart(*x.factors())
        return None

    def _newton_step(self, seen: Certificate) -> LowRank:
        """Improve S in X = U S V', where U and V include the new directions.

        Over positive semidefinite S the nuclear norm is the trace, so the objective is quadratic. A
        Newton step with its diagonal, projected, settles at once what sweeps do only slowly: the
        birth and the death of small directions.
        """
        x, entries = seen.x, self.entries
        count = min(seen.lacking(self.level), self.max_rank - x.rank)
        u, v, slope = x.u, x.v, np.zeros((x.rank + count,) * 2)
        slope[: x.rank, : x.rank] = (seen.core + seen.core.T) / 2
        if seen.outside is not None and count:
            u, v = (
                np.hstack([u, seen.outside.u[:, :count]]),
                np.hstack([v, seen.outside.v[:, :count]]),
            )
            slope[x.rank :, x.rank :] = np.diag(seen.outside.s[:count])
        slope -= self.level * np.eye(len(slope))
        core = np.diag(np.append(x.s, np.zeros(count)))
        curvature = entries.curvatures(u, v)
        values, vectors = lapack.eigh(core + 2 * slope / (curvature + curvature.T))
        step = (vectors * np.maximum(values, 0)) @ vectors.T - core
        promised, bend = np.sum(slope * step), entries.energy_of(kernels.multiply(u, step), v)
        if promised < 0.7 * bend:  # the whole step would overshoot
            values, vectors = lapack.eigh(core + max(promised, 0) / bend * step)
        alive = np.flatnonzero(values > 0)[::-1]
        u, v = (kernels.multiply(side, vectors[:, alive]) for side in (u, v))
        return LowRank(u, values[alive], v.T)
