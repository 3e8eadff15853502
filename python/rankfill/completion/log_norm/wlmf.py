"""Weighted log-norm matrix factorisation, and the methods of its family."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from rankfill import checks
from rankfill.completion.log_norm.descent import descend
from rankfill.completion.problem import Estimate, Options, Problem, open_problem, rough
from rankfill.completion.ridge.absolute_loss import solve_absolute
from rankfill.completion.ridge.factorization import fit_factors
from rankfill.completion.spectral import fill_rank
from rankfill.iteration import Controls, Report
from rankfill.linalg import LowRank
from rankfill.linalg.log_penalty import LogPenalty
from rankfill.model import Fit
from rankfill.model.validation import Validation
from rankfill.observations import Entries

# The number of factors, the exponent c and the weight w0.
_MODELS = {
    "wlmf": (2, 0.8, 0.1),
    "lrmf": (2, 1.0, 0.1),
    "wnnm": (1, 1.0, 3.0),
    "rlmf": (2, 1.0, 0.0),
}


def wlmf(
    data: object,
    rank: int,
    lam: float | None = None,
    *,
    model: str = "wlmf",
    theta: float | None = None,
    n_factors: int | None = None,
    c: float | None = None,
    w0: float | None = None,
    max_iter: int = 500,
    tol: float = 1e-4,
    **options: Unpack[Options],
) -> Fit:
    """Minimise 0.5 |P(X - Y)|^2 + lam sum_k log(1 + w s_k(X)^(c / n)) over X = X_1 ... X_n.

    Unlike the nuclear norm, the logarithm barely shrinks large singular values. Each factor in turn
    takes an extrapolated gradient step, and has its singular values thresholded (Lai, Huang, Peng and
    Hu, after Chen, Jiang and Liu). A sweep costs O(entries * rank). The run has converged when a sweep
    changes X by less than the share `tol`. The problem is not convex, and a direction that vanishes
    does not return.

    Parameters
    ----------
    rank : int
        An upper bound.
    lam, theta : float, optional
        The penalty, or the same free of units: lam = theta (rows + columns) sd^2 / log(1 + w0), where
        sd is the entries' standard deviation. 0.5 suits noisy data. By default it is chosen on
        held-out entries.
    model : {"wlmf", "lrmf", "wnnm", "rlmf"}
        Defaults for the next three: (2, 0.8, 0.1), (2, 1, 0.1) and (1, 1, 3). "rlmf" resists gross
        errors: it minimises sum |r| + lam sd^(1 - q) sum_k s_k^q / q with q = c / 2, by default 0.5,
        as `als(loss="l1")` does for q = 1, and takes neither theta, n_factors nor w0.
    n_factors : int
    c : float in (0, 2]
    w0 : float
        w = w0 / (sd sqrt(rows * columns))^(c / n).
    **options
        See `Options`.

    Examples
    --------
    >>> round(wlmf([[2, None], [3, 6]], 1, theta=1e-6, tol=1e-9).fill()[0][1], 3)
    4.0
    """
    defaults = _MODELS[checks.choice("model", model, tuple(_MODELS))]
    n = checks.integer("n_factors", defaults[0] if n_factors is None else n_factors, 1, 16)
    c = checks.number("c", defaults[1] if c is None else c)
    if not 0 < c <= 2 or w0 == 0:
        raise ValueError(f"c must lie in (0, 2] and w0 must be positive, not c={c}, w0={w0}")
    if lam is not None and theta is not None:
        raise ValueError("give lam or theta, not both")
    with open_problem("wlmf", data, options) as problem:
        controls = problem.controls(max_iter, tol)
        if model == "rlmf":
            if (theta, n_factors, w0) != (None, None, None):
                raise ValueError('model="rlmf" takes neither theta, n_factors nor w0')
            solve = partial(solve_absolute, power=c / 2)
            controls = replace(controls, unit=problem.scale)
            return fit_factors(problem, solve, rank, lam, False, False, controls, absolute=True)
        w0 = checks.number("w0", defaults[2] if w0 is None else w0)
        return _fit_log_norm(
            problem,
            problem.checked_rank(rank),
            lam,
            theta,
            n,
            c,
            w0,
            controls,
        )


def _fit_log_norm(
    problem: Problem,
    rank: int,
    lam: float | None,
    theta: float | None,
    n: int,
    c: float,
    w0: float,
    controls: Controls,
) -> Fit:
    shape, deviation = problem.data.shape, problem.data.summary.deviation / problem.scale or 1.0
    penalty = LogPenalty(w0 / (deviation * math.sqrt(math.prod(shape))) ** (c / n), c)
    per_theta, unit = sum(shape) * deviation**2 / math.log1p(w0), problem.scale**2
    dtype = problem.working_dtype(controls.tol)

    def solve(
        entries: Entries, lam: float, start: LowRank, controls: Controls
    ) -> tuple[Estimate, Report]:
        if start.rank == 0:
            start = fill_rank(entries, Estimate(start.astype(dtype)), rank, problem.rng).low_rank
        x, report = descend(
            entries, start.leading(rank).astype(dtype), n, penalty, lam, controls, problem.rng
        )
        return Estimate(x, slopes=LogPenalty(penalty.w, c / n).slope(x.s)), report

    start, validation = problem.start().low_rank, None
    if lam is not None:
        level = checks.number("lam", lam) / unit
    elif theta is not None:
        level = checks.number("theta", theta) * per_theta
    else:
        inner = rough(controls, 300, 1e-4)
        theta, start, validation = _choose_theta(
            problem,
            rank,
            lambda entries, theta, start: solve(entries, theta * per_theta, start, inner)[0],
        )
        level = theta * per_theta
        validation = validation and validation._replace(lams=validation.lams * per_theta * unit)
    estimate, report = solve(problem.entries, level, start, controls)
    return problem.fit(
        estimate, report, level * unit, validation, fold_in=problem.ridge(estimate, level)
    )


def _choose_theta(
    problem: Problem, rank: int, solve: Callable[[Entries, float, LowRank], Estimate]
) -> tuple[float, LowRank, Validation | None]:
    """Walk from 0.5 while the held-out error falls, or stays level with directions to spare.

    Each fit begins anew, since a lower penalty cannot revive a direction; except where the error
    falls with the penalty, which means that only its bias is left to remove.
    """
    train, test = problem.held_out()
    blank = problem.start().low_rank
    if len(test) == 0:
        return 1e-3, blank, None
    tried: dict[float, tuple[float, LowRank]] = {}

    def error(theta: float, start: LowRank) -> float:
        estimate = solve(train, theta, start)
        tried[theta] = math.sqrt(estimate.loss(test) / test.total_weight), estimate.low_rank
        return tried[theta][0]

    factor = 0.5 if error(0.25, blank) <= 1.02 * error(0.5, blank) else 2.0
    previous, theta = (0.5, 0.25) if factor < 1 else (0.25, 0.5)
    while 1e-8 < theta < 64:
        ratio, found = tried[theta][0] / (tried[previous][0] or 1), tried[theta][1].rank
        # On a plateau, a lower penalty may yet let in a weak direction.
        plateau = factor < 1 and ratio < 1.02 and found < rank
        if ratio > 0.999 and not plateau:
            break
        steep = factor < 1 and ratio < (theta / previous) ** 0.7
        if steep and theta < 1e-5:
            break
        previous, theta = theta, theta * (0.1 if steep or ratio > 0.98 > factor else factor)
        error(theta, tried[previous][1] if steep else blank)
    best, thetas = min(tried, key=lambda each: tried[each][0]), sorted(tried, reverse=True)
    errors = np.array([tried[each][0] for each in thetas]) * problem.scale
    start = tried[best][1] if best < 0.01 else blank  # with all entries, more directions may hold
    return best, start, Validation(np.array(thetas), errors)
