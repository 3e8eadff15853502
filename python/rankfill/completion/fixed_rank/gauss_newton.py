"""Damped variable projection, for few entries, bad conditioning and structured holes."""

import importlib
import math
from dataclasses import replace
from typing import Unpack

import numpy as np

from rankfill import checks
from rankfill.checks import Array
from rankfill.completion.fixed_rank.variable_projection import VariableProjection
from rankfill.completion.problem import Estimate, Options, open_problem
from rankfill.completion.ridge.alternation import Alternation
from rankfill.completion.spectral import fill_rank, spectral_norm
from rankfill.iteration import Loop
from rankfill.linalg import LowRank
from rankfill.linalg.levenberg_marquardt import LevenbergMarquardt
from rankfill.model import Fit
from rankfill.observations import Entries


def gauss_newton(
    data: object,
    rank: int,
    *,
    restarts: int | None = None,
    max_iter: int = 1500,
    tol: float = 1e-7,
    **options: Unpack[Options],
) -> Fit:
    """Minimise 0.5 |P(U V' - Y)|^2 by damped Gauss-Newton steps on one factor, the other eliminated.

    This is variable projection with Kaufman's approximation (Hong and Fitzgibbon 2015), which finds
    the global minimum far more often than first-order methods do. While rank * (shorter side) is at
    most 1,500 a step is a dense solve; beyond that it takes conjugate gradient steps of
    O(entries * rank^2). It works in float64. A start has converged when a step lowers the objective
    by less than the share `tol`, or the residuals are rounding noise.

    Parameters
    ----------
    restarts : int, optional
        The most further starts. The first is ridge ALS under a falling penalty, and these are random.
        They end early once the entries are fitted exactly, or the best objective has been reached
        twice. By default 3 while steps are cheap (rank * shorter side at most 500), and else 0.
    max_iter : int
        Steps over all starts. The history is that of the best objective so far.
    **options
        See `Options`.

    Examples
    --------
    >>> round(gauss_newton([[2, None], [3, 6]], 1).fill()[0][1], 9)
    4.0
    """
    importlib.import_module("scipy.linalg")  # now, so that its BLAS is held to one thread too
    with open_problem("gauss_newton", data, options) as problem:
        rank = problem.checked_rank(rank)
        flipped = problem.data.shape[0] > problem.data.shape[1]  # steps move the shorter factor
        entries = replace(problem, dtype=np.dtype(np.float64)).entries
        start = problem.start().low_rank.astype(np.float64).leading(rank)
        if start.rank < rank:
            start = _anneal(entries, start, rank, problem.rng)
        if restarts is None:
            restarts = 3 if rank * min(entries.shape) <= 500 else 0
        restarts = checks.integer("restarts", restarts)
        loop = Loop(problem.controls(max_iter, tol))
        best = _search(
            entries.T if flipped else entries,
            start.v if flipped else start.u,
            restarts,
            loop,
            problem.rng,
        )
        left, right = (best.right, best.left) if flipped else (best.left, best.right)
        x = LowRank.of_product(left, right)
        return problem.fit(Estimate(x), loop.report(0.5 * best.loss))


def _anneal(entries: Entries, x: LowRank, rank: int, rng: np.random.Generator) -> LowRank:
    """Ridge ALS under a falling penalty, which takes in the directions from the strongest down."""
    lam = spectral_norm(entries, np.float64, 1e-2)
    for _ in range(12):
        lam *= 0.4
        state = Alternation(entries, fill_rank(entries, Estimate(x), rank, rng), "cholesky")
        for _ in range(8):
            state.sweep(lam)
        x = state.estimate().low_rank
    return fill_rank(entries, Estimate(x), rank, rng).low_rank


def _optimizer(damping: float) -> LevenbergMarquardt:
    return LevenbergMarquardt(damping, least=1e-14, most=1e6)


def _search(
    entries: Entries, first: Array, restarts: int, loop: Loop, rng: np.random.Generator
) -> VariableProjection:
    tol, floor = loop.controls.tol, 100 * entries.rounding(np.float64)
    best = current = VariableProjection(entries, first)
    optimizer = _optimizer(1e-2)
    record = math.inf  # the least loss at which a start has ended
    steps, crossings = 0, 3
    for _ in loop:
        before, steps = current.loss, steps + 1
        current = current.step(optimizer)
        best = min(best, current, key=lambda each: each.loss)
        done = 0.5 * best.loss <= floor
        stalled = before - current.loss <= tol * before
        # A start that is still above an earlier one after so many steps will not overtake it.
        hopeless = steps > 100 and current.loss > 1.01 * record
        if tol > 0 and not done and (hopeless or stalled):
            if not hopeless and crossings and (beyond := current.across_infinity()):
                current, optimizer, crossings = beyond, _optimizer(1e-9), crossings - 1
            elif restarts == 0 or abs(current.loss - record) <= 100 * tol * current.loss:
                done = True
            else:
                restarts, steps, record = restarts - 1, 0, min(record, current.loss)
                current = VariableProjection(entries, rng.standard_normal(first.shape))
                optimizer = _optimizer(1.0)
        loop.record(0.5 * best.loss, 0.0 if done else math.inf)
    return best
