"""The nuclear-norm problem by alternating least squares on factors whose rank adapts.

The factored objective 0.5 |P(U V' - Y)|^2 + 0.5 lam (|U|^2 + |V|^2) has the same optimum once its
rank is large enough. Sweeps do most of the work. Every few sweeps a review measures the duality
gap, drops the directions that are vanishing and adds those that the residual shows.
"""

import math

import numpy as np

from rankfill import kernels, lapack
from rankfill.completion.nuclear.duality import Certificate
from rankfill.completion.problem import Estimate
from rankfill.completion.ridge.alternation import Alternation
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank
from rankfill.observations import Entries

_CONTINUATION = 0.25  # by which the working penalty falls


def solve_factored(
    entries: Entries,
    lam: float,
    start: LowRank,
    max_rank: int,
    controls: Controls,
    rng: np.random.Generator,
) -> tuple[Certificate, Report]:
    search = _FactoredRun(entries, lam, start, max_rank, controls.tol, rng)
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


class _FactoredRun:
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
        self.level = lam if lam > 0.1 * first.norm() else _CONTINUATION * first.norm()
        self.state = Alternation(entries, Estimate(self._newton_step(first)))

    @property
    def settled(self) -> bool:
        return self.level == self.lam and self._explored_at < math.inf

    def inspect(self) -> Certificate:
        return Certificate(self.entries, self.state.estimate().low_rank)

    def conclude(self) -> Certificate:
        """The certificate of a run that was cut short."""
        certificate = self.inspect()
        certificate.explore(1, self.lam, min(1e-2, 10 * certificate.gap(self.lam)), 1000, self.rng)
        return certificate.astype(self.dtype)

    def review(self) -> float | None:
        """Returns the gap if the run is over, and otherwise prepares the next sweeps."""
        certificate, lam = self.inspect(), self.lam
        gap, full = certificate.gap(self.level), certificate.x.rank >= self.max_rank
        if certificate.gap(lam) <= self.tol:
            certificate.explore(
                max(16, certificate.x.rank), lam, min(1e-2, self.tol), 1000, self.rng
            )
            proof = (
                certificate.astype(self.dtype)
                if certificate.gap(lam) <= self.tol or full
                else certificate
            )
            self.capped = full and proof.gap(lam) > self.tol and proof.lacking(lam) > 0
            if proof.gap(lam) <= self.tol or self.capped:
                self.final = proof
                return proof.gap(lam)
        elif not full and gap < self._explored_at / 30:
            certificate.explore(
                max(16, certificate.x.rank), self.level, 1e-2, 3 + certificate.x.rank // 8, self.rng
            )
            self._explored_at = math.inf if certificate.lacking(self.level) else gap

        x = self._newton_step(certificate)
        if gap * self.level < 1e-5 * certificate.x.s.max(initial=0) * self.entries.density:
            x = x.astype(self.dtype)
        if self.level > lam and (full or certificate.gap(self.level) < 0.1):
            self.level = lam if full else max(lam, _CONTINUATION * self.level)
            self._explored_at = math.inf
        self.state.restart(*x.factors())
        return None

    def _newton_step(self, certificate: Certificate) -> LowRank:
        """Improve S in X = U S V', where U and V include the new directions.

        Over positive semidefinite S the nuclear norm is the trace, so the objective is quadratic. A
        Newton step with its diagonal, projected, settles at once what sweeps do only slowly: small
        directions entering and vanishing.
        """
        x, entries = certificate.x, self.entries
        count = min(certificate.lacking(self.level), self.max_rank - x.rank)
        u, v, slope = x.u, x.v, np.zeros((x.rank + count,) * 2)
        slope[: x.rank, : x.rank] = (certificate.core + certificate.core.T) / 2
        if certificate.outside is not None and count:
            u = np.hstack([u, certificate.outside.u[:, :count]])
            v = np.hstack([v, certificate.outside.v[:, :count]])
            slope[x.rank :, x.rank :] = np.diag(certificate.outside.s[:count])
        slope -= self.level * np.eye(len(slope))
        core = np.diag(np.append(x.s, np.zeros(count)))
        curvature = entries.curvatures(u, v)
        values, vectors = lapack.eigh(core + 2 * slope / (curvature + curvature.T))
        step = (vectors * np.maximum(values, 0)) @ vectors.T - core
        first_order = np.sum(slope * step)
        second_order = entries.energy_of(kernels.multiply(u, step), v)
        if first_order < 0.7 * second_order:  # the whole step would overshoot
            values, vectors = lapack.eigh(core + max(first_order, 0) / second_order * step)
        alive = np.flatnonzero(values > 0)[::-1]
        u, v = (kernels.multiply(basis, vectors[:, alive]) for basis in (u, v))
        return LowRank(u, values[alive], v.T)
