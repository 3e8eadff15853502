"""Over-relaxed alternating least squares sweeps, which `als` and `soft_impute` share."""

from __future__ import annotations

import math

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.problem import Estimate
from rankfill.linalg import LowRank, balance
from rankfill.observations import Entries


class Relaxation:
    """The factor by which each half-sweep overshoots.

    Near a solution ALS is two-block Gauss-Seidel. If errors shrink by the factor `rate` a sweep
    under the relaxation w, then mu^2 = (rate + w - 1)^2 / (rate w^2) is their factor without it,
    and 2 / (1 + sqrt(1 - mu^2)) is the best relaxation (Young 1950). Any w below 2 still descends.
    """

    def __init__(self) -> None:
        self.factor = 1.0
        self._gain = 0.0

    def forget(self) -> None:
        """The problem has changed, so the next gain cannot be compared with the last."""
        self._gain = 0.0

    def update(self, gain: float) -> None:
        previous, self._gain = self._gain, gain
        if not 0 < gain < previous:
            return
        w, rate = self.factor, math.sqrt(gain / previous)
        if rate > (w - 1) ** 0.9:
            mu2 = min(1.0, (rate + w - 1) ** 2 / (rate * w * w))
            self.factor = min(2 / (1 + math.sqrt(1 - mu2)), w + 0.4 * (2 - w), 1.95)
        else:  # the overshoot itself sets the pace
            self.factor = max(1.0, w - 0.2 * (2 - w))


class Alternation:
    """Factors, and optional biases, under the objective

        0.5 sum w r^2 + 0.5 lam (sum_i c_i |x_i|^2 + sum_j c_j |x_j|^2),

    where x holds a row's or a column's factors and bias, and c is its count of entries, or 1.
    """

    def __init__(
        self, entries: Entries, start: Estimate, solver: str = "auto", by_count: bool = False
    ) -> None:
        self.entries, self.solver = entries, solver
        self.relaxation = Relaxation()
        self.row_bias, self.col_bias = (None if b is None else b.copy() for b in start[1:])
        self._counts = [
            side.counts().astype(float) if by_count else None for side in (entries, entries.T)
        ]
        self.restart(*start.low_rank.factors())

    def restart(self, left: Array, right: Array) -> None:
        self.left, self.right = left, right
        self.relaxation.forget()

    def sweep(self, lam: float) -> None:
        """Solve the rows, then the columns, then rebalance."""
        gains, rank = 0.0, self.left.shape[1]
        cheap = (len(self.entries) + rank * sum(self.entries.shape)) * rank**2 < 3e7
        exact = self.solver == "cholesky" or (self.solver == "auto" and cheap)
        for side, counts, own, other, bias, other_bias in (
            (self.entries, self._counts[0], self.left, self.right, self.row_bias, self.col_bias),
            (self.entries.T, self._counts[1], self.right, self.left, self.col_bias, self.row_bias),
        ):
            ridge = np.full(len(own), lam) if counts is None else lam * counts
            self.loss, gain = side.solve_rows(
                own,
                other,
                ridge,
                bias,
                other_bias,
                steps=0 if exact else 2,
                relax=self.relaxation.factor,
            )
            gains += gain
        self.relaxation.update(gains)
        # Balanced factors have the least penalty, and their nearly diagonal normal equations suit
        # the preconditioner.
        self.left, self.right, self.s = balance(self.left, self.right, *self._counts)

    def objective(self, lam: float) -> float:
        """Its value after a sweep."""
        size = 2 * self.s.sum()
        for bias, counts in zip((self.row_bias, self.col_bias), self._counts, strict=True):
            if bias is not None:
                size += kernels.inner(bias[:, None], bias[:, None], counts).item()
        return float(0.5 * self.loss + 0.5 * lam * size)

    def measure(self) -> None:
        """Find the loss by a pass of its own, which is exact where a sweep's is not."""
        self.left, self.right, self.s = balance(self.left, self.right, *self._counts)
        self.loss = self.entries.loss(self.left, self.right, self.row_bias, self.col_bias)

    def estimate(self) -> Estimate:
        negligible = np.finfo(self.left.dtype).eps * math.sqrt(len(self.entries))
        low_rank = LowRank.of_product(self.left, self.right, negligible)
        return Estimate(low_rank, self.row_bias, self.col_bias)
