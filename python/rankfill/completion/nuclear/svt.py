"""Singular value thresholding (Cai, Candes and Shen 2010)."""

import math
from typing import Unpack

import numpy as np

from rankfill import checks
from rankfill.checks import Array
from rankfill.completion.problem import Estimate, Options, open_problem
from rankfill.completion.spectral import follow_triplets, spectral_norm
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank
from rankfill.model import Fit
from rankfill.observations import Entries


def svt(
    data: object,
    tau: float | None = None,
    *,
    step: float | None = None,
    max_iter: int = 500,
    tol: float = 1e-4,
    **options: Unpack[Options],
) -> Fit:
    """Minimise tau |X|_* + 0.5 |X|^2 subject to P(X) = P(Y), by ascent on the dual.

    Repeats X = shrink(Z, tau) and Z += step P(Y - X), where Z stays sparse (Cai, Candes and Shen
    2010). The run has converged when |P(X - Y)| is within `tol` of |P(Y)|. An iteration costs
    O(entries * rank). It fits noise too; for noisy data use `min_nuclear_norm` with `delta`.

    Parameters
    ----------
    tau : float, optional
        By default 2 |P(Y)| / sqrt(p), where p is the share of cells that is observed.
    step : float, optional
        By default 1.2 / p, halved whenever it proves too long. A given step is kept; only those
        below 2 are sure to converge.
    **options
        See `Options`. Weights are refused. From `init` only the subspace is taken.

    Examples
    --------
    >>> round(svt([[1, 2], [2, None], [3, 6]], tol=1e-8, max_iter=5000).to_dense()[2, 1], 4)
    np.float64(6.0)
    """
    with open_problem("svt", data, options, weighted=False) as problem:
        entries = problem.entries
        default = 2 * math.sqrt(entries.energy / entries.density)
        level = default if tau is None else checks.number("tau", tau) / problem.scale
        if step is not None and checks.number("step", step) == 0:
            raise ValueError("step must be positive")
        guess = problem.start().low_rank.astype(problem.working_dtype(tol))
        x, report = _ascend(
            entries, level, step, guess, problem.controls(max_iter, tol), problem.rng
        )
        return problem.fit(Estimate(x), report)


def _ascend(
    entries: Entries,
    tau: float,
    given_step: float | None,
    guess: LowRank,
    controls: Controls,
    rng: np.random.Generator,
) -> tuple[LowRank, Report]:
    step, dtype = given_step or 1.2 / entries.density, guess.u.dtype
    x, guesses = LowRank.zero(entries.shape, dtype), guess.v
    y = entries.clipped(math.inf, dtype)
    # The first steps would all leave X at zero, so they are taken at once.
    norm = spectral_norm(entries, dtype, 1e-4) or 1.0
    z = y.plus(y, max(1, math.ceil(tau / (step * norm))) * step - 1)
    loop, best, setbacks = Loop(controls), (-math.inf, z), 0
    for _ in loop:
        x, guesses = _shrink(z, tau, x.rank, guesses, rng)
        residual, loss = entries.residual(*x.factors())
        misfit = math.sqrt(loss / entries.energy) if loss else 0.0
        if given_step is None and step > 1.5:
            # A step that is too long shows as a dual value that stays below its best.
            dual = z.dot(y) - 0.5 * float(x.s @ x.s)
            setbacks = setbacks + 1 if dual < best[0] - 1e-6 * abs(dual) else 0
            best = max(best, (dual, z), key=lambda each: each[0])
        elif misfit > 100:
            loop.give_up(f"it diverged at step={step:.3g}; lower step, which is safe below 2")
        if setbacks > 8 or (setbacks and misfit > 2):
            z, step, setbacks = best[1], step / 2, 0
        else:
            z = z.plus(residual, step)
        loop.record(_objective(x, tau), misfit)
    return x, loop.report(_objective(x, tau))


def _shrink(
    z: Entries, tau: float, rank: int, guesses: Array, rng: np.random.Generator
) -> tuple[LowRank, Array]:
    """shrink(Z, tau), and the vectors to begin from next time.

    A few triplets below tau are followed as well, so that they are accurate by the time they cross.
    """
    while True:
        k = min(max(rank + 4, 14), *z.shape)
        u, s, vt = follow_triplets(z.operator(guesses.dtype), k, guesses[:, :k], rng)
        rank, guesses = int(np.count_nonzero(s > tau)), vt.T
        if rank < k or k == min(z.shape):
            return LowRank(u, s - tau, vt).leading(rank), guesses


def _objective(x: LowRank, tau: float) -> float:
    return float(tau * x.s.sum() + 0.5 * x.s @ x.s)
