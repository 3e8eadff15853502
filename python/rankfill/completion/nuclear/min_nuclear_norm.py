"""The matrix of least nuclear norm that agrees with the entries, exactly or within a tolerance."""

import math
from dataclasses import replace
from typing import Unpack

import numpy as np

from rankfill import checks
from rankfill.completion.nuclear.factored import solve_factored
from rankfill.completion.problem import Estimate, Options, open_problem, rough
from rankfill.completion.spectral import spectral_norm
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank
from rankfill.model import Fit
from rankfill.observations import Entries

_EXACT_PENALTY = 0.01  # for delta = 0, as a share of the penalty that gives zero


def min_nuclear_norm(
    data: object,
    delta: float = 0.0,
    *,
    max_iter: int = 100,
    tol: float = 1e-4,
    **options: Unpack[Options],
) -> Fit:
    """Minimise |X|_* subject to |P(X - Y)| <= delta (Candes and Recht 2009; Candes and Plan 2010).

    Each iteration solves a `soft_impute` problem from the last one's answer. For delta = 0 it adds
    the misfit back to the data, which is the augmented Lagrangian method; otherwise it searches for
    the penalty whose misfit is delta, reported as `lam`. The run has converged when the relative
    duality gap is within `tol`, and so is the misfit: of delta, or for delta = 0 of |P(Y)|.

    Parameters
    ----------
    delta : float
        For noise of deviation v on N entries, v sqrt(N + sqrt(8 N)) is a good bound.
    **options
        See `Options`. Weights are refused.

    Examples
    --------
    >>> round(min_nuclear_norm([[2, None], [3, 6]], tol=1e-8).objective, 5)
    8.0
    """
    delta = checks.number("delta", delta)
    with open_problem("min_nuclear_norm", data, options, weighted=False) as problem:
        controls = replace(problem.controls(max_iter, tol), unit=problem.scale)
        start, init = problem.start().low_rank, problem.init
        guess = (
            init.lam / problem.scale
            if init is not None and init.method == problem.name and init.lam
            else None
        )
        x, lam, report = _iterate(
            problem.entries, delta / problem.scale, start, guess, controls, problem.rng
        )
        if delta:
            return problem.fit(Estimate(x), report, lam * problem.scale)
        # New rows are fitted about as closely as these were.
        return problem.fit(
            Estimate(x), report, fold_in=problem.ridge(Estimate(x), lam * tol / _EXACT_PENALTY)
        )


def _iterate(
    entries: Entries,
    delta: float,
    x: LowRank,
    guess: float | None,
    controls: Controls,
    rng: np.random.Generator,
) -> tuple[LowRank, float, Report]:
    """`guess` is of the penalty whose misfit is delta."""
    size, dtype, loop = math.sqrt(entries.energy), x.u.dtype, Loop(controls)
    top = spectral_norm(entries, dtype, 1e-3)
    if delta >= size:  # zero is feasible
        for _ in loop:
            loop.record(0.0, 0.0, 0.0)
        return LowRank.zero(entries.shape, dtype), top, loop.report(0.0, 0.0)

    y = target = entries.clipped(math.inf, dtype)
    search = _SecantSearch(delta, top, size)
    lam = min(guess or search.propose(), top) if delta else _EXACT_PENALTY * top
    solved_at, gap, error = lam, 1.0, 1.0
    for _ in loop:
        inner = rough(controls, 300, max(0.2 * controls.tol, min(1e-2, 0.05 * error), 1e-14))
        certificate, _ = solve_factored(target, lam, x, min(entries.shape), inner, rng)
        x, solved_at, nuclear = certificate.x, lam, float(certificate.x.s.sum())
        # R / |R|_2 is feasible for the dual: maximise <Z, Y> - delta |Z| subject to |Z|_2 <= 1.
        bound = (certificate.residual.dot(y) - delta * math.sqrt(certificate.loss)) / max(
            certificate.norm(), 1e-300
        )
        gap = max(0.0, 1 - bound / nuclear) if nuclear else 1.0
        if delta:
            error = max(gap, abs(math.sqrt(certificate.loss) / delta - 1))
            lam = search.propose((lam, math.sqrt(certificate.loss)))
        else:
            misfit, loss = entries.residual(*x.factors())
            error, target = max(gap, math.sqrt(loss) / size), target.plus(misfit, 1.0)
        loop.record(nuclear, error, gap)
    return x, solved_at, loop.report(float(x.s.sum()), gap, error)


class _SecantSearch:
    """Secant steps on log misfit against log lam, a rising curve with a slope of at most 1."""

    def __init__(self, delta: float, top: float, size: float) -> None:
        self._delta, self._top, self._last = delta, top, (top, size)

    def propose(self, point: tuple[float, float] | None = None) -> float:
        slope, (lam, misfit) = 1.0, point or self._last
        if lam != self._last[0] and misfit > 0 and self._last[1] > 0:
            slope = math.log(misfit / self._last[1]) / math.log(lam / self._last[0])
        self._last = lam, misfit
        factor = (self._delta / max(misfit, 1e-3 * self._delta)) ** (1 / min(1.0, max(slope, 0.2)))
        return min(self._top, lam * (factor if point is None else min(4.0, max(factor, 0.25))))
