"""The ridge-regularised factorisation that `als`, `sgd` and `soft_impute` all minimise."""

import math
from collections.abc import Callable

import numpy as np

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.completion.problem import Estimate, Problem, rough
from rankfill.completion.spectral import fill_rank, spectral_norm
from rankfill.iteration import Controls, Report
from rankfill.linalg import LowRank, balance
from rankfill.model import Fit
from rankfill.observations import Entries

Solve = Callable[[Entries, float, Estimate, Controls], tuple[Estimate, Report]]


class Factors:
    """Factors, and optional biases, under the objective

        0.5 sum w r^2 + 0.5 lam (sum_i c_i |x_i|^2 + sum_j c_j |x_j|^2),

    where x holds a row's or a column's factors and bias, and c is its count of entries, or 1.
    """

    loss: float
    s: Array  # half the penalty of each direction, once balanced

    def __init__(self, entries: Entries, start: Estimate, by_count: bool = False) -> None:
        self.entries = entries
        self.left, self.right = start.low_rank.factors()
        self.row_bias, self.col_bias = (None if b is None else b.copy() for b in start.biases)
        self.counts = [
            each.counts().astype(float) if by_count else None for each in (entries, entries.T)
        ]

    def ridge(self, axis: int, lam: float) -> Array:
        counts = self.counts[axis]
        return np.full(self.entries.shape[axis], lam) if counts is None else lam * counts

    def rebalance(self) -> None:
        """Balanced factors have the least penalty, and nearly diagonal normal equations."""
        self.left, self.right, self.s = balance(self.left, self.right, *self.counts)

    def measure(self) -> None:
        """Find the loss by a pass of its own, which is exact where a sweep's is not."""
        self.rebalance()
        self.loss = self.entries.loss(self.left, self.right, self.row_bias, self.col_bias)

    def bias_size(self) -> float:
        pairs = zip((self.row_bias, self.col_bias), self.counts, strict=True)
        return sum(
            kernels.inner(b[:, None], b[:, None], c).item() for b, c in pairs if b is not None
        )

    def objective(self, lam: float) -> float:
        return float(0.5 * self.loss + lam * (self.s.sum() + 0.5 * self.bias_size()))

    def estimate(self) -> Estimate:
        negligible = np.finfo(self.left.dtype).eps * math.sqrt(len(self.entries))
        low_rank = LowRank.of_product(self.left, self.right, negligible)
        return Estimate(low_rank, self.row_bias, self.col_bias)


def fit_factors(
    problem: Problem,
    solve: Solve,
    rank: int,
    lam: float | None,
    bias: bool,
    by_count: bool,
    controls: Controls,
    *,
    absolute: bool = False,
) -> Fit:
    """Start, choose lam if it is None, and solve. `absolute` says that the loss is sum w |r|."""
    rank = problem.checked_rank(rank)
    unit = 1.0 if absolute else problem.scale  # of lam

    def run(
        entries: Entries, lam: float, start: Estimate, controls: Controls
    ) -> tuple[Estimate, Report]:
        # Gross errors would dominate the leading singular vectors.
        clipped = entries.clipped(3 * entries.median_size(), problem.dtype) if absolute else entries
        start = fill_rank(clipped, start if bias else Estimate(start.low_rank), rank, problem.rng)
        return solve(entries, lam, _with_biases(start) if bias else start, controls)

    def largest(entries: Entries) -> float:
        """About the least lam at which the factors vanish."""
        size = 1e-6 if absolute else 1.0
        entries = entries.clipped(size, problem.dtype) if absolute else entries
        if by_count:  # |Y / sqrt(c_i c_j)|_2 is at most about the size of the values
            return entries.largest_weight * math.sqrt(entries.energy / entries.total_weight) / size
        return spectral_norm(entries, problem.dtype, 1e-2) / size

    validation = None
    if lam is None:
        inner = rough(controls, 30, 1e-3)
        penalty, start, validation = problem.validate(
            largest,
            lambda entries, lam, start: run(entries, lam, start, inner)[0],
            unit,
            absolute=absolute,
        )
        lam = penalty * unit
    else:
        lam, start = checks.number("lam", lam), problem.start()
    estimate, report = run(problem.entries, lam / unit, start, controls)
    fold_in = problem.ridge(estimate, lam / unit, by_count=by_count, absolute=absolute)
    return problem.fit(estimate, report, lam, validation, fold_in=fold_in)


def _with_biases(start: Estimate) -> Estimate:
    if start.row_bias is not None:
        return start
    (m, n), dtype = start.low_rank.shape, start.low_rank.u.dtype
    return Estimate(start.low_rank, np.zeros(m, dtype), np.zeros(n, dtype))
