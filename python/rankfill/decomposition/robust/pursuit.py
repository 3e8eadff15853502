"""Principal component pursuit, by the alternating direction method of multipliers."""

import math

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.decomposition.robust.corrupted import Corrupted
from rankfill.decomposition.robust.rounding import is_rounding
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank, direct


def pursue(
    x: Corrupted, lam: float, mu: float, controls: Controls, rng: np.random.Generator
) -> tuple[LowRank, kernels.Csr, Report]:
    """Minimise |L|_* + lam |S|_1 + |P(X - L - S)|^2 / (2 mu), where mu = 0 forbids a remainder.

    X has at least as many rows as columns. `tau` is the inverse of the method's penalty.
    """
    (m, n), dtype = x.cells.shape, x.cells.dtype
    tol = x.tolerance(controls.tol)
    # The objective's error goes as the square of the dual residual.
    schedule = _Schedule(tol, math.sqrt(max(tol, controls.tol)) * (0.3 if mu else 3.0))
    shrink = _Shrinker(n, dtype, rng)
    tau, dual, target = 4 * x.size / lam, np.zeros((m, n), dtype), np.zeros((m, n), dtype)
    left, right = LowRank.zero((m, n), dtype).factors()
    step = kernels.pursuit_step(x.cells, left, right, dual, target, lam * tau, mu / tau, 1.0)
    objective, carry, stalls = lam * step.loss, 1.0, 0
    loop = Loop(controls)
    for _ in loop:
        left, right, s = shrink(target, tau)
        last = step
        step = kernels.pursuit_step(x.cells, left, right, dual, target, lam * tau, mu / tau, carry)
        objective = float(s.sum()) + lam * step.loss
        # Neither residual is measured against X, whose norm one gross error can set.
        primal = math.sqrt(step.violation / max(float(s @ s), x.size**2 * x.known))
        change = math.sqrt(step.movement / step.dual) if step.dual else 0.0
        # Going on would move the cells' rounding into L and S, and leave neither low-rank nor sparse.
        stalled = change < 0.01 and abs(step.violation - last.violation) < 0.05 * step.violation
        stalls = stalls + 1 if stalled and not mu and controls.tol >= 1e-7 else 0
        rounded = stalls > 1 and is_rounding(x, left, right, step.worst)
        error = 0.0 if rounded else max(primal / tol, change / schedule.dual_tol)
        loop.record(objective, controls.tol * error)
        tau, carry = tau * carry, schedule.factor(primal, change)
    # Off the support of S, the residual is at most the worst violation.
    floor = lam * mu if mu else max(2 * step.worst, x.precision * x.size)
    sparse = x.beyond(left, right, np.full(m, floor), np.zeros(n))
    sparse.values[:] -= np.sign(sparse.values) * (lam * mu)
    s = np.sqrt(kernels.inner(left, left).diagonal())
    low_rank = LowRank(kernels.orthonormalize(left, dtype), s, right.T)
    rank = int(np.count_nonzero(s > tol * s.max(initial=0)))
    return low_rank.leading(rank), sparse, loop.report(objective)


class _Schedule:
    """How tau changes. Lowering it at a fixed rate, as is usual, freezes the iterate short of the
    optimum; so it falls only while the dual residual keeps up, and rises if that stalls."""

    def __init__(self, tol: float, dual_tol: float) -> None:
        self.tol, self.dual_tol = tol, dual_tol
        self._dual, self._last, self._waited, self._patience = 1.0, 1.0, 0, 4

    def factor(self, primal: float, dual: float) -> float:
        rate, self._dual = dual / (self._dual or 1.0), dual
        self._waited += 1
        keeps_up = rate < 0.75 and self._last < 1 and dual > self.dual_tol
        if primal > self.tol and (primal > 0.3 * dual or keeps_up):
            factor = 0.6
        elif dual <= self.dual_tol:
            factor = 0.8 if primal > self.tol else 1.0
        elif self._waited > self._patience and primal < 0.03 * dual and rate > 0.9:
            factor, self._patience = 2.0, self._patience + 1
        else:
            factor = 1.0
        if factor != 1:
            self._last, self._waited = factor, 0
        return factor


class _Shrinker:
    """Singular value thresholding of a matrix that changes little from one call to the next."""

    def __init__(self, n: int, dtype: np.dtype[np.floating], rng: np.random.Generator) -> None:
        self._guesses, self._wanted, self._rng = np.zeros((n, 0), dtype), min(n, 6), rng

    def __call__(self, a: Array, tau: float) -> tuple[Array, Array, Array]:
        """``left, right, s``: the result is left right', with right orthonormal."""
        n = a.shape[1]
        while True:
            if n <= 48 or 6 * self._wanted > n:
                (s, v), u = direct.right_singular(a, n, tau, 0.1), None
                break
            u, s, v = self._triplets(a)
            if s[-1] <= tau:
                break
            self._guesses, self._wanted = v, min(n, 2 * self._wanted + 2)
        rank = int(np.count_nonzero(s > tau))
        self._wanted = min(n, -(-(rank + 3 + rank // 16) // 8) * 8)  # whole cache lines
        self._guesses = kernels.convert(v[:, : self._wanted], a.dtype)
        s, right = s[:rank], self._guesses[:, :rank]
        if u is None:
            return kernels.multiply(a, v[:, :rank] * (1 - tau / s)), right, s - tau
        return kernels.convert(u[:, :rank], a.dtype, s - tau), right, s - tau

    def _triplets(self, a: Array) -> tuple[Array, Array, Array]:
        guesses = self._guesses[:, : self._wanted]
        if guesses.shape[1] < self._wanted:
            seed, operator = int(self._rng.integers(2**63)), kernels.Operator(a, a.dtype)
            return kernels.truncated_svd(operator, self._wanted, -1.0, 0.0, 2, guesses, seed)[:3]
        # While the rank holds, one power step keeps up, in two passes where Lanczos takes five.
        u = kernels.orthonormalize(kernels.multiply(a, guesses), a.dtype)
        s, rotation = direct.right_singular(
            image := kernels.multiply(a.T, u), self._wanted, -1.0, 1e-5
        )
        v = kernels.orthonormalize(kernels.multiply(image, rotation), a.dtype)
        return kernels.multiply(u, rotation), s, v
