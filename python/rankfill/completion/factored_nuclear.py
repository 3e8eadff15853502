"""The nuclear-norm problem by alternating least squares on factors whose rank adapts.

The factored objective 0.5 |P(U V' - Y)|^2 + 0.5 lam (|U|^2 + |V|^2) has the same optimum once its
rank is large enough. Sweeps do most of the work. Now and then a review measures the duality gap,
drops the directions that are dying and adds those that the residual asks for.
"""

from __future__ import annotations

import math

import numpy as np

from rankfill import kernels
from rankfill.completion.alternation import Alternation, ENV
from rankfill.completion.directions import curvatures
from rankfill.completion.duality import Certificate
from rankfill.completion.problem import Estimate
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank
from rankfill.observations import Entries


def factored(
    entries: Entries, lam: float, start: LowRank, max_rank: int, controls: Controls, rng: np.random.Generator
) -> tuple[LowRank, Report]:
    dtype, tol = start.u.dtype, controls.tol
    review = Certificate(entries, start)
    # A small lam is approached from above. Fitted outright, it lets in directions that only
    # interpolate the entries, and those take very long to shrink away.
    review.explore(16, lam, 1e-2, 3, None, rng)
    level = max(lam, ENV("LEV", 0.25) * review.norm())
    state = Alternation(entries, Estimate(_adapt_rank(review, level, max_rank)), int(ENV("CG", 2)))
    loop, due = Loop(controls), 2
    last = None
    for iteration in loop:
        state.sweep(level)
        gap = None
        if iteration + 1 >= due:
            x = state.estimate().low_rank
            review = Certificate(entries, x)
            hopeful = review.gap(lam) <= tol
            g0 = review.gap(level)
            review.explore(max(16, x.rank), level, max(tol, 1e-9) if hopeful else 1e-2, 1000 if hopeful else int(ENV("ST", 4)) + x.rank // 8, None, rng)
            gap = review.gap(lam)
            if ENV("V", 0): print(iteration, x.rank, f"level {level/lam:.3g} w {state.relaxation.factor:.2f} obj {review.objective(lam)*controls.unit:.8g} gap {gap:.2e} thin {g0:.2e}", np.round(np.array(review._thin_norms)/level, 5), np.round(review.outside.s[:1]/level,4), len(review.outside.s), f"{state.gain/review.objective(level):.1e}")
            if not (hopeful and gap <= tol):
                if review.gap(level) < ENV("G", 0.1):
                    level = max(lam, ENV("LEV", 0.25) * level)
                new = _adapt_rank(review, level, max_rank)
                state.restart(*new.factors())
                due = iteration + 1 + max(int(ENV("D", 3)), iteration // 4)
                gap = None
        loop.record(state.objective(lam), math.inf if gap is None else gap, gap)
    return review.x, loop.report(review.objective(lam), review.gap(lam))


def _adapt_rank(review: Certificate, lam: float, max_rank: int) -> LowRank:
    """One Newton step on the singular values, old and new, that keeps them from going negative."""
    x, new, entries = review.x, review.outside, review.entries
    count = min(int(np.count_nonzero(new.s > lam)), max_rank - x.rank)
    u, v = np.hstack([x.u, new.u[:, :count]]), np.hstack([x.v, new.v[:, :count]])
    s = np.append(x.s, np.zeros(count))
    slope = np.append(review.core.diagonal(), new.s[:count]) - lam
    step = np.maximum(slope / curvatures(entries, u, v), -s)
    s = s + step
    alive = s > 0
    return LowRank(u[:, alive], s[alive], v[:, alive].T)
