"""Extrapolated proximal steps, factor by factor, under a log penalty on singular values."""

import copy
import math
from functools import reduce

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.completion.spectral import follow_triplets
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank
from rankfill.linalg.log_penalty import LogPenalty
from rankfill.observations import Entries


def descend(
    entries: Entries,
    start: LowRank,
    n: int,
    penalty: LogPenalty,
    lam: float,
    controls: Controls,
    rng: np.random.Generator,
) -> tuple[LowRank, Report]:
    """Minimise 0.5 |P(X_1 ... X_n - Y)|^2 + (lam / n) sum_i penalty(X_i).

    The safe step supposes that every cell is observed. `stretch` lengthens it towards what the
    fullest row or column allows, and is cut back if a plain step ever raises the objective.
    """
    chain = _Chain(start, n) if n > 1 else _Whole(start, rng)
    fullest = max(each.counts().max() / each.shape[1] for each in (entries, entries.T))
    stretch, t = max(1.0, 0.7 / fullest), 1.0
    objective, loop = math.inf, Loop(controls)
    for _ in loop:
        t, previous_t = (1 + math.sqrt(1 + 4 * t * t)) / 2, t
        trial = chain.sweep(
            entries, penalty, lam / n, (previous_t - 1) / t, entries.largest_weight / stretch
        )
        value = 0.5 * entries.loss(*trial.ends()) + lam / n * trial.penalty
        change = math.inf
        if value <= objective * (1 + 10 * np.finfo(start.u.dtype).eps):
            change, chain, objective = _change(chain.ends(), trial.ends()), trial, value
        elif previous_t > 1:
            t = 1.0
        elif stretch > 1:
            t, stretch = 1.0, max(1.0, stretch / 2)
        else:  # a safe step cannot rise, except by rounding
            t, change = 1.0, 0.0
        loop.record(objective, change)
    x = LowRank.of_product(*chain.ends())
    on_product = LogPenalty(penalty.w, penalty.c / n)
    objective = 0.5 * entries.loss(*x.factors()) + lam * on_product.value(x.s)
    return x, loop.report(objective)


def _change(old: tuple[Array, Array], new: tuple[Array, Array]) -> float:
    """|X_new - X| / |X|, from the factors' differences, so that a small change is not lost."""
    left, right = np.hstack([new[0] - old[0], old[0]]), np.hstack([new[1], new[1] - old[1]])
    grams, rank = (kernels.inner(left, left), kernels.inner(right, right)), old[0].shape[1]
    size = np.sum(grams[0][rank:, rank:] * grams[1][:rank, :rank])
    return math.sqrt(abs(np.sum(grams[0] * grams[1])) / size) if size > 0 else 0.0


class _Chain:
    """X_1, square X_2 to X_(n-1), and the transpose of X_n."""

    def __init__(self, x: LowRank, n: int) -> None:
        root, dtype = x.s ** (1 / n), x.u.dtype
        middle = [np.diag(root).astype(dtype)] * (n - 2)
        self.factors = [
            kernels.convert(x.u, dtype, root),
            *middle,
            kernels.convert(x.v, dtype, root),
        ]
        self.earlier, self.curvatures, self.penalty = self.factors, [0.0] * n, 0.0

    def ends(self) -> tuple[Array, Array]:
        return reduce(kernels.multiply, self.factors[:-1]), self.factors[-1]

    def sweep(
        self, entries: Entries, penalty: LogPenalty, lam: float, momentum: float, weight: float
    ) -> _Chain:
        new = copy.copy(self)
        new.factors, new.earlier = [*self.factors], self.factors
        new.curvatures, new.penalty = [], 0.0
        for i, x in enumerate(self.factors):
            a, b = new._around(i)
            mu = max(weight * _norm_squared(a) * _norm_squared(b), 1e-8)
            extrapolation = min(momentum, 0.9999 * math.sqrt(self.curvatures[i] / mu))
            z = x + extrapolation * (x - self.earlier[i])
            step = _negative_gradient(entries, a, z, b) / mu
            # With G'G = Q diag(s^2) Q', thresholding G's singular values is a product with a small matrix.
            g = z + step.astype(z.dtype, copy=False)
            squares, q = lapack.eigh(kernels.inner(g, g))
            s = np.sqrt(np.maximum(squares, 1e-300))
            shrunk = penalty.prox(s, lam / mu)
            new.factors[i] = kernels.multiply(g, q * (shrunk / s) @ q.T)
            new.curvatures.append(mu)
            new.penalty += penalty.value(shrunk)
        return new

    def _around(self, i: int) -> tuple[Array | None, Array | None]:
        """A and B in X = A X_i B'. None is the identity."""
        before, after = self.factors[:i], self.factors[i + 1 :]
        a = reduce(kernels.multiply, before) if before else None
        if not after:
            return a, None
        b = after[-1]
        for square in reversed(after[:-1]):
            b = kernels.multiply(b, square.T)
        return a, b


def _negative_gradient(entries: Entries, a: Array | None, z: Array, b: Array | None) -> Array:
    """Of the loss, in the factor Z of X = A Z B'. The last factor is held transposed."""
    if b is None:
        assert a is not None
        return entries.T.residual_product(z, a, a)
    if a is None:
        return entries.residual_product(z, b, b)
    return kernels.inner(a, entries.residual_product(kernels.multiply(a, z), b, b))


def _norm_squared(factor: Array | None) -> float:
    if factor is None:
        return 1.0
    return float(lapack.eigvalsh(kernels.inner(factor, factor)).max(initial=0))


class _Whole:
    """One factor: X itself, whose step is a sparse plus low-rank operator."""

    def __init__(self, x: LowRank, rng: np.random.Generator) -> None:
        self.x, self.earlier, self.rng, self.penalty = x, x, rng, 0.0
        self._ends = x.factors()

    def ends(self) -> tuple[Array, Array]:
        return self._ends

    def sweep(
        self, entries: Entries, penalty: LogPenalty, lam: float, momentum: float, weight: float
    ) -> _Whole:
        x, old, dtype = self.x, self.earlier, self.x.u.dtype
        left = kernels.convert(
            np.hstack([x.u, old.u]), dtype, np.append((1 + momentum) * x.s, -momentum * old.s)
        )
        right = np.hstack([x.v, old.v])
        operator = entries.residual(left, right)[0].operator(
            dtype, left * dtype.type(weight), right
        )
        u, s, vt = follow_triplets(operator, x.rank, x.v, self.rng)
        new = _Whole(LowRank(u, penalty.prox(s / weight, lam / weight), vt), self.rng)
        new.earlier, new.penalty = x, penalty.value(new.x.s)
        # Rotate the new factors to lie nearest the old, whose signs and order the SVD does not keep.
        p, _, qt = lapack.svd(kernels.inner(new._ends[1], self._ends[1]))
        new._ends = kernels.multiply(new._ends[0], p @ qt), kernels.multiply(new._ends[1], p @ qt)
        return new
