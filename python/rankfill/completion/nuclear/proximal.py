"""The nuclear-norm problem by plain proximal gradient steps (Mazumder, Hastie and Tibshirani 2010)."""

import math

import numpy as np

from rankfill import kernels
from rankfill.completion.nuclear.duality import Certificate
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank
from rankfill.observations import Entries


def solve_proximal(
    entries: Entries,
    lam: float,
    start: LowRank,
    max_rank: int,
    controls: Controls,
    rng: np.random.Generator,
    step: float = 1.0,
) -> tuple[Certificate, Report]:
    """X <- shrink(X + step P(Y - X), step lam), which never raises the objective."""
    step /= entries.largest_weight  # the gradient's Lipschitz constant
    certificate, loop = Certificate(entries, start), Loop(controls)
    for _ in loop:
        # shrink(X + t R, t lam) = t shrink(X / t + R, lam), a sparse plus low-rank operator.
        x = certificate.x
        operator = certificate.residual.operator(
            x.u.dtype, x.u * (x.s / step).astype(x.u.dtype), x.v
        )
        seed = int(rng.integers(2**63))
        u, s, v, _, _ = kernels.threshold(operator, max_rank, lam, start=x.v, seed=seed)
        certificate, gap = Certificate(entries, LowRank(u, step * s, v.T)), None
        if certificate.gap(lam) <= controls.tol:
            certificate.explore(1, lam, 0.3 * controls.tol, 1000, rng)
            gap = certificate.gap(lam)
            if len(s) == max_rank and certificate.lacking(lam) and gap > controls.tol:
                loop.give_up(f"the optimum has a rank above rank={max_rank}; raise rank or lam")
        loop.record(certificate.objective(lam), math.inf if gap is None else gap, gap)
    if certificate.outside is None:
        certificate.explore(1, lam, min(1e-2, certificate.gap(lam)), 1000, rng)
    return certificate, loop.report(certificate.objective(lam), certificate.gap(lam))
