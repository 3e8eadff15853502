"""How far an estimate is from the optimum of 0.5 |P(X - Y)|^2 + lam |X|_*, and where to go next."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from rankfill import kernels, lapack
from rankfill.linalg import LowRank
from rankfill.observations import Entries


class Certificate:
    """The residual R = w (Y - X) at X = U diag(s) V', split by U, V and their complements.

    With c = min(1, lam / |R|_2), the matrix c R is feasible for the dual problem, so its dual value
    is a lower bound on the optimum. |R|_2 is at most the norm of the 2 x 2 matrix of its four
    blocks' norms. Three blocks are thin and are measured exactly. The fourth, `outside`, takes a
    truncated SVD, whose triplets above lam are also the directions that X lacks.
    """

    def __init__(self, entries: Entries, x: LowRank) -> None:
        self.entries, self.x = entries, x
        self.residual, self.loss = entries.residual(*x.factors())
        self._rv, self._ru = self.residual.matmat(x.v), self.residual.T.matmat(x.u)
        self.core = kernels.inner(x.u, self._rv)
        self._rv -= kernels.multiply(x.u, self.core)
        self.outside: kernels.Svd | None = None

    def astype(self, dtype: DTypeLike) -> Certificate:
        """The certificate of the same estimate in a higher precision."""
        if dtype == self.x.u.dtype:
            return self
        result = Certificate(self.entries, self.x.astype(dtype))
        if self.outside is not None:
            rounding = 4 * np.finfo(self.x.u.dtype).eps * math.sqrt(self.entries.energy)
            result.outside = self.outside._replace(errors=self.outside.errors + rounding / 16)
        return result

    @cached_property
    def _thin_norms(self) -> list[float]:
        ru = self._ru - kernels.multiply(self.x.v, self.core.T)
        grams = self.core.T @ self.core, kernels.inner(ru, ru), kernels.inner(self._rv, self._rv)
        return [math.sqrt(lapack.eigvalsh(gram).max(initial=0)) for gram in grams]

    def explore(
        self, k: int, floor: float, tol: float, steps: int, rng: np.random.Generator
    ) -> None:
        """Find up to k triplets of (I - UU') R (I - VV'), down to the first below `floor`."""
        x = self.x
        left, right = np.hstack([x.u, self._rv]), -np.hstack([self._ru, x.v])
        operator = self.residual.operator(x.u.dtype, left, right)
        k, seed = min(k, min(x.shape) - x.rank), int(rng.integers(2**63))
        self.outside = kernels.truncated_svd(operator, k, floor, tol, steps, None, seed)

    def lacking(self, lam: float) -> int:
        """How many of the directions that `explore` found would lower the objective."""
        return 0 if self.outside is None else int(np.count_nonzero(self.outside.s > lam))

    def norm(self) -> float:
        """An upper bound on |R|_2 after `explore`; before it, the least that bound could be."""
        outside = self.outside
        rest = 0.0 if outside is None else (outside.s + 2 * outside.errors)[:1].sum()
        return float(np.linalg.norm(np.reshape([*self._thin_norms, rest], (2, 2)), 2))

    def objective(self, lam: float) -> float:
        return float(0.5 * self.loss + lam * self.x.s.sum())

    def gap(self, lam: float) -> float:
        """(objective - lower bound) / objective"""
        # The dual value is c <R, Y> - 0.5 c^2 loss, and <R, Y> = loss + <R, X>.
        norm, aligned = self.norm(), float(self.x.s @ self.core.diagonal())
        c = lam / norm if norm > lam else 1.0
        excess = 0.5 * (1 - c) ** 2 * self.loss + lam * self.x.s.sum() - c * aligned
        eps = float(np.finfo(self.x.u.dtype).eps)
        size = max(self.objective(lam), eps * self.entries.energy)
        return float(min(1.0, max(excess, 0.0) / size + eps)) if size > 0 else 0.0
