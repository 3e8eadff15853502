"""Over-relaxed alternating least squares sweeps, which `als` and `soft_impute` share."""

import math

from rankfill.checks import Array
from rankfill.completion.problem import Estimate
from rankfill.completion.ridge.factorization import Factors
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


class Alternation(Factors):
    def __init__(
        self, entries: Entries, start: Estimate, solver: str = "auto", by_count: bool = False
    ) -> None:
        super().__init__(entries, start, by_count)
        self.solver, self.relaxation = solver, Relaxation()

    def restart(self, left: Array, right: Array) -> None:
        self.left, self.right = left, right
        self.relaxation.forget()

    def sweep(self, lam: float) -> None:
        """Solve the rows, then the columns, then rebalance."""
        gains, rank, relax = 0.0, self.left.shape[1], self.relaxation.factor
        cheap = (len(self.entries) + rank * sum(self.entries.shape)) * max(rank, 8) ** 2 < 3e7
        steps = 0 if self.solver == "cholesky" or (self.solver == "auto" and cheap) else 2
        factors, biases = (self.left, self.right), (self.row_bias, self.col_bias)
        for axis, rows in enumerate((self.entries, self.entries.T)):
            other, ridge = 1 - axis, self.ridge(axis, lam)
            given = factors[axis], factors[other], ridge, biases[axis], biases[other]
            self.loss, gain = rows.solve_rows(*given, cg_steps=steps, relax=relax)
            gains += gain
        self.relaxation.update(gains)
        self.rebalance()
