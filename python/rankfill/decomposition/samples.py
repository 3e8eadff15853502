"""A matrix of samples by variables, dense or sparse, and the cheapest way to its leading directions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.decomposition.inputs import refuse_holes
from rankfill.linalg import LowRank, direct
from rankfill.linalg.factors import leading_signs
from rankfill.linalg.operators import borrowed_csr
from rankfill.linalg.svd import Iteration, leading_triplets
from rankfill.observations.adapters.sparse import checked_sparse, is_sparse, summed


class Samples:
    """Holds each variable's mean, and its sum of squares about that."""

    def __init__(self, data: Any, dtype: DTypeLike | None = None) -> None:
        self.sparse, self.dtype = is_sparse(data), checks.float_dtype(dtype, data.dtype)
        if self.sparse and 0 in data.shape:
            raise ValueError(f"X must have rows and columns, but its shape is {data.shape}")
        self.data = summed(checked_sparse(data)) if self.sparse else data
        moments = self._sparse_moments() if self.sparse else kernels.column_moments(data)
        self.mean: Array = moments[0]
        self.squares: Array = moments[1]
        self.finite = bool(np.isfinite(self.mean).all())
        if self.finite and not np.isfinite(self.squares).all():
            raise ValueError("the values of X are too large for their squares to be finite")

    @classmethod
    def finite_only(cls, data: Any) -> Samples:
        samples = cls(data)
        if not samples.finite:
            refuse_holes("X", data)
        return samples

    def _sparse_moments(self) -> tuple[Array, Array]:
        m, by_cols = self.data.shape[0], self.data.format == "csc"
        csr = borrowed_csr(self.data.T if by_cols else self.data)
        if by_cols:
            counts, means, deviations = kernels.summarize_rows(csr)
            mean = means * counts / m
            squares = counts * (deviations**2 + (means - mean) ** 2) + (m - counts) * mean**2
        else:
            mean, powers = kernels.side_by_side(self._column_means, (1, 2), size=self.data.nnz)
            squares = m * np.maximum(powers - mean**2, 0)
            if np.any(squares < 1e-6 * m * mean**2):  # that difference has lost its digits
                exact = Samples(self.data.tocsc())
                return exact.mean, exact.squares
        if not np.isfinite(mean).all():
            cells = self.data.tocoo()
            first = np.isfinite(cells.data).argmin()
            raise ValueError(
                f"X[{cells.row[first]}, {cells.col[first]}] is {cells.data[first]}, not finite"
            )
        return mean, squares

    def _column_means(self, power: int) -> Array:
        values, m = borrowed_csr(self.data).values, self.data.shape[0]
        terms = (
            np.square(values, dtype=np.float64)
            if power == 2
            else values.astype(np.float64, copy=False)
        )
        return np.asarray(_with_values(self.data.T, terms) @ np.ones(m) / m)

    def scaled(self, scale: Array) -> Samples:
        if self.sparse:
            return Samples(self.data.multiply(1 / scale).tocsr(), self.dtype)
        return Samples(((self.data - self.mean) / scale).astype(self.dtype, copy=False))

    def project(self, centre: Array | None, weights: Array) -> Array:
        """(X - centre) weights"""
        if self.sparse:
            csr = borrowed_csr(self.data.tocsr())
            product = kernels.sparse_product(csr, weights.astype(self.dtype))
        elif centre is not None and self._dwarfs(centre):
            return np.ascontiguousarray(kernels.multiply(self._minus(centre), weights))
        else:
            product = kernels.multiply(self.data, weights)
        if centre is None:
            return np.ascontiguousarray(product)
        return np.asarray(product - (centre @ weights).astype(self.dtype))

    def components(
        self,
        count: int | Callable[[Array, Array], int | None],
        iteration: Iteration,
        scores: bool,
        centred: bool = True,
    ) -> tuple[Array, Array, Array]:
        """``scores, s, vt``. `count` may be a function of leading s and vt, which gives None for more."""
        (m, n), centre = self.data.shape, self.mean if centred else None
        k = count if isinstance(count, int) else min(m, n, 16)
        while True:
            if not self.sparse and m >= n and direct.suits((m, n), k):
                u, (s, v) = None, direct.right_singular(self.data, k, -1.0, iteration.tol, centre)
                vt = v.T
            else:
                u, s, vt = self._triplets(k, iteration, centre)
            enough = count if isinstance(count, int) else count(s, vt)
            if k == min(m, n) or (enough is not None and enough <= k):
                break
            k = enough or min(m, n, 3 * k)
        k = k if enough is None else enough
        signs = leading_signs(vt[:k])
        s, vt = s[:k], vt[:k] * signs[:, None]
        if not scores:
            found = np.zeros((0, k), self.dtype)
        elif u is None:
            found = self.project(centre, vt.T)
        else:
            found = u[:, :k] * (s * signs).astype(self.dtype)
        return found, s.astype(self.dtype), vt.astype(self.dtype, copy=False)

    def _triplets(self, k: int, iteration: Iteration, centre: Array | None) -> LowRank:
        if centre is not None and not self.sparse and self._dwarfs(centre):
            return leading_triplets(self._minus(centre), k, iteration)
        return leading_triplets(self.data, k, iteration, None, self.dtype, centre)

    def _dwarfs(self, centre: Array) -> bool:
        """Whether subtracting the centre after a product, and not before it, would cost many digits."""
        deviation = math.sqrt(self.squares.sum() / self.data.shape[0])
        return bool(np.linalg.norm(centre) > deviation * (10 if self.dtype == np.float32 else 1000))

    def _minus(self, centre: Array) -> Array:
        return np.asarray(np.subtract(self.data, centre, out=np.empty_like(self.data)))


def _with_values(matrix: Any, values: Array) -> Any:
    return type(matrix)((values, matrix.indices[: len(values)], matrix.indptr), matrix.shape)
