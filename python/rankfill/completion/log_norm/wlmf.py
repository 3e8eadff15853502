"""Weighted log-norm matrix factorisation, and the methods of its family."""

import copy
import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from rankfill import checks
from rankfill.completion.log_norm.descent import descend
from rankfill.completion.problem import HELD_OUT, Estimate, Options, Problem, open_problem, rough
from rankfill.completion.ridge.absolute_loss import solve_absolute
from rankfill.completion.ridge.factorization import fit_factors
from rankfill.completion.spectral import fill_rank, live_rank
from rankfill.iteration import Controls, Report
from rankfill.linalg.log_penalty import LogPenalty
from rankfill.model import Fit
from rankfill.observations import Entries

# The number of factors, the exponent c and the weight w0.
_MODELS = {
    "wlmf": (2, 0.8, 0.1),
    "lrmf": (2, 1.0, 0.1),
    "wnnm": (1, 1.0, 3.0),
    "rlmf": (2, 1.0, 0.0),
}
_LARGEST_THETA = 4.0  # where the choice of a penalty begins
# A cold start under a smaller theta crawls. Above it one is better, since on all the entries more
# directions may hold than did in validation.
_LEAST_COLD_THETA = 0.01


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
    does not return within a run. So an `init` that could take more gives way to a cold start, if that
    does better on held-out entries. Lowering theta from fit to fit thus removes the shrinkage, and
    fits no noise.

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
        rank = problem.checked_rank(rank)
        return _fit_log_norm(problem, rank, lam, theta, n, c, w0, controls)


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
    solver = _Solver(problem, rank, n, penalty, controls, problem.rng)

    start, validation = None, None
    if lam is not None:
        level = checks.number("lam", lam) / unit
    elif theta is not None:
        level = checks.number("theta", theta) * per_theta
    else:
        level, best, validation = problem.validate(
            lambda entries: _LARGEST_THETA * per_theta,
            solver.solve_roughly,
            unit,
            has_room=lambda estimate: live_rank(estimate.low_rank) < rank,
        )
        if level < _LEAST_COLD_THETA * per_theta:
            start = best
    estimate, report = solver.solve(problem.entries, level, start or solver.start(level), controls)
    fold_in = problem.ridge(estimate, level)
    return problem.fit(estimate, report, level * unit, validation, fold_in=fold_in)


@dataclass(frozen=True)
class _Solver:
    """Runs of one model, on any part of a problem's entries."""

    problem: Problem
    rank: int
    n_factors: int
    penalty: LogPenalty
    controls: Controls
    rng: np.random.Generator

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.problem.working_dtype(self.controls.tol)

    def solve(
        self, entries: Entries, lam: float, start: Estimate, controls: Controls
    ) -> tuple[Estimate, Report]:
        """From a start of rank 0, it begins with the entries' leading singular directions."""
        if start.low_rank.rank == 0:
            start = self._at_full_rank(entries, start)
        x, (w, c) = start.low_rank.leading(self.rank).astype(self.dtype), self.penalty
        x, report = descend(entries, x, self.n_factors, self.penalty, lam, controls, self.rng)
        return Estimate(x, slopes=LogPenalty(w, c / self.n_factors).slope(x.s)), report

    def solve_roughly(self, entries: Entries, lam: float, start: Estimate) -> Estimate:
        # A run that continues another moves little in a sweep, and so must stop later.
        tol = 2e-5 if start.low_rank.rank else 1e-4
        return self.solve(entries, lam, start, rough(self.controls, 300, tol))[0]

    def start(self, lam: float) -> Estimate:
        """The problem's start; or zero, if the start could grow and a cold one predicts better."""
        start = self.problem.start()
        if start.low_rank.rank == 0:
            return start
        # The trials draw from a copy, so that a cold start after them is the usual one.
        trials = replace(self, rng=copy.deepcopy(self.rng))
        if trials._could_grow(lam, start) and trials._cold_is_better(lam, start):
            return self.problem.zero()
        return start

    def _cold_is_better(self, lam: float, start: Estimate) -> bool:
        train, test = self.problem.entries.split(HELD_OUT, self.rng)
        if len(test) == 0:
            return True
        lam *= train.total_weight / self.problem.entries.total_weight
        cold, warm = (self.solve_roughly(train, lam, each) for each in (self.problem.zero(), start))
        return cold.error(test) < 0.99 * warm.error(test)

    def _could_grow(self, lam: float, start: Estimate) -> bool:
        """Whether new directions from the residual last for some sweeps under this penalty."""
        entries, brief = self.problem.entries, rough(self.controls, 30, 1e-4)
        # Until the start has adapted to the penalty, its residual shows only its own directions.
        adapted, _ = self.solve(entries, lam, start, brief)
        if live_rank(adapted.low_rank) == self.rank:
            return False
        grown, _ = self.solve(entries, lam, self._at_full_rank(entries, adapted), brief)
        return live_rank(grown.low_rank) > live_rank(adapted.low_rank)

    def _at_full_rank(self, entries: Entries, start: Estimate) -> Estimate:
        unbiased = Estimate(start.low_rank.astype(self.dtype))
        return fill_rank(entries, unbiased, self.rank, self.rng)
