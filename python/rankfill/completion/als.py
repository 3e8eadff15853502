"""Ridge-regularised matrix factorisation by alternating least squares."""

from __future__ import annotations

import math
from typing import Unpack

import numpy as np

from rankfill import checks
from rankfill.completion.alternation import Alternation
from rankfill.completion.problem import Estimate, Options, open_problem, rough
from rankfill.completion.spectral import fill_rank, spectral_norm
from rankfill.iteration import Controls, Loop, Report
from rankfill.model import Fit
from rankfill.observations import Entries


def als(
    data: object,
    rank: int,
    lam: float | None = None,
    *,
    bias: bool = False,
    scale_lam: bool = False,
    solver: str = "auto",
    max_iter: int = 500,
    tol: float = 1e-5,
    **options: Unpack[Options],
) -> Fit:
    """Minimise 0.5 |P(U V' - Y)|^2 + 0.5 lam (|U|^2 + |V|^2) over factors with `rank` columns.

    A sweep solves a ridge regression for each row and then for each column (Zhou et al. 2008), in
    O(entries * rank) by conjugate gradients. The run has converged when a sweep lowers the objective
    by less than the share `tol`, or the residuals are rounding noise.

    Parameters
    ----------
    data : Observations, array or DataFrame with NaN holes, masked array or SciPy sparse matrix
    rank : int
        An upper bound: the result leaves out directions that have shrunk to nothing.
    lam : float, optional
        Chosen on held-out entries by default.
    bias : bool
        Fit mean + a_i + b_j + U V'. The mean is that of the entries. The biases are penalised like
        the factors, with lam / (the entries' standard deviation), so that units do not matter.
    scale_lam : bool
        Multiply the penalty of each row and column by its number of entries.
    solver : {"auto", "cg", "cholesky"}
        Warm-started conjugate gradient steps, or exact solves, which "auto" takes where they are cheap.
    **options
        init, random_state, dtype, n_threads, backend, progress, callback: see `Options`.

    Examples
    --------
    >>> als([[2, None], [3, 6]], rank=1, lam=0).fill()[0]  # doctest: +NUMBER
    [2.0, 4.000]
    """
    rank = checks.integer("rank", rank)
    checks.choice("solver", solver, ("auto", "cg", "cholesky"))
    with open_problem("als", data, options, centre=bias) as problem:
        controls = problem.controls(max_iter, tol)
        rank = problem.rank_limit(rank)

        def solve(
            entries: Entries, lam: float, start: Estimate, controls: Controls
        ) -> tuple[Estimate, Report]:
            start = fill_rank(entries, _with_biases(start, bias), rank, problem.rng)
            return _iterate(Alternation(entries, start, solver, scale_lam), lam, controls)

        validation = None
        if lam is None:
            inner = rough(controls, 30, 1e-3)
            penalty, start, validation = problem.validate(
                lambda entries: _largest_penalty(entries, scale_lam, problem.dtype),
                lambda entries, lam, start: solve(entries, lam, start, inner)[0],
            )
            lam = penalty * problem.scale
        else:
            lam, start = checks.number("lam", lam), problem.start()
        estimate, report = solve(problem.entries, lam / problem.scale, start, controls)
        return problem.fit(estimate, report, lam, validation, by_count=scale_lam)


def _iterate(state: Alternation, lam: float, controls: Controls) -> tuple[Estimate, Report]:
    noise = 8 * float(np.finfo(state.left.dtype).eps) ** 2 * state.entries.energy
    loop = Loop(controls)
    for _ in loop:
        state.sweep(lam)
        objective = state.objective(lam)
        loop.record(objective, 0.0 if objective <= noise else loop.decrease(objective))
    state.measure()
    return state.estimate(), loop.report(state.objective(lam))


def _with_biases(start: Estimate, bias: bool) -> Estimate:
    if not bias:
        return Estimate(start.low_rank)
    if start.row_bias is not None:
        return start
    m, n = start.low_rank.shape
    dtype = start.low_rank.u.dtype
    return Estimate(start.low_rank, np.zeros(m, dtype), np.zeros(n, dtype))


def _largest_penalty(entries: Entries, by_count: bool, dtype: np.dtype[np.floating]) -> float:
    """About the least lam at which the factors vanish."""
    if by_count:  # |Y / sqrt(c_i c_j)|_2 is at most about the size of the values
        return entries.largest_weight * math.sqrt(entries.energy / entries.total_weight)
    return spectral_norm(entries, dtype, 1e-2)
