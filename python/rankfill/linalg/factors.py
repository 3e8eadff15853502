"""Low-rank matrices kept as thin factors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels, lapack, limits
from rankfill.checks import Array, Shape


class LowRank(NamedTuple):
    """The matrix u diag(s) vt, as a thin SVD. It unpacks as ``u, s, vt``."""

    u: Array
    s: Array
    vt: Array

    @classmethod
    def zero(cls, shape: Shape, dtype: DTypeLike) -> LowRank:
        return cls(np.zeros((shape[0], 0), dtype), np.zeros(0), np.zeros((shape[1], 0), dtype).T)

    @classmethod
    def of_product(cls, left: Array, right: Array, negligible: float = 0.0) -> LowRank:
        """The SVD of left right', less values that are rounding noise or at most `negligible`."""
        left, right, s = balance(left, right)
        noise = 8 * np.finfo(left.dtype).eps * s.max(initial=0)
        rank = int(np.count_nonzero(s > max(noise, negligible)))
        # The first pass leaves small directions only roughly orthogonal; the second is exact.
        to_left, to_right, s = balancing(left[:, :rank], right[:, :rank], None, None)
        rank = int(np.count_nonzero(s))
        norms = np.sqrt(s[:rank])
        u = kernels.multiply(left[:, : len(s)], to_left[:, :rank] / norms)
        v = kernels.multiply(right[:, : len(s)], to_right[:, :rank] / norms)
        return cls(u, s[:rank], v.T)

    @property
    def v(self) -> Array:
        return self.vt.T

    @property
    def rank(self) -> int:
        return len(self.s)

    @property
    def shape(self) -> Shape:
        return len(self.u), self.vt.shape[1]

    def leading(self, rank: int) -> LowRank:
        return LowRank(self.u[:, :rank], self.s[:rank], self.vt[:rank])

    def signed(self) -> LowRank:
        """The same matrix, with the largest entry of each right vector positive."""
        signs = leading_signs(self.vt)
        return LowRank(self.u * signs, self.s, self.vt * signs[:, None])

    def astype(self, dtype: DTypeLike) -> LowRank:
        """The same matrix, with vectors that are orthonormal to the new precision."""
        return self if self.u.dtype == dtype else LowRank.of_product(*self.factors(dtype))

    def factors(self, dtype: DTypeLike | None = None) -> tuple[Array, Array]:
        """u sqrt(s) and v sqrt(s)"""
        root, dtype = np.sqrt(self.s, dtype=np.float64), self.u.dtype if dtype is None else dtype
        return kernels.convert(self.u, dtype, root), kernels.convert(self.v, dtype, root)

    def to_dense(self) -> Array:
        limits.dense_size(self.shape, self.u.dtype, "work with u, s and vt instead")
        u, v = checks.reals("u", self.u), checks.reals("vt", self.vt).T
        left = kernels.convert(u, u.dtype, self.s.astype(float))
        return kernels.expand(left, v.astype(u.dtype, copy=False), u.dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self.to_dense(), dtype)


def leading_signs(rows: Array) -> Array:
    """The sign of each row's largest entry."""
    largest = rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)] if rows.size else rows[:, :1]
    return np.where(largest.ravel() < 0, -1, 1).astype(rows.dtype)


def balance(
    left: Array, right: Array, row_weights: Array | None = None, col_weights: Array | None = None
) -> tuple[Array, Array, Array]:
    """The factors of the same product with the least weighted sum of squares, which is 2 sum(s).

    Their weighted Gram matrices both equal diag(s). Without weights, s are the singular values.
    """
    to_left, to_right, s = balancing(left, right, row_weights, col_weights)
    return kernels.multiply(left, to_left), kernels.multiply(right, to_right), s


def balancing(
    left: Array, right: Array, row_weights: Array | None, col_weights: Array | None
) -> tuple[Array, Array, Array]:
    # With left' left = A A', right' right = B B' and A' B = P diag(s) Q', the transforms are
    # B Q / sqrt(s) and A P / sqrt(s). Their product is the identity for any invertible A and B.
    a, b = _gram_root(left, row_weights), _gram_root(right, col_weights)
    p, s, qt = lapack.svd(a.T @ b)
    info = np.finfo(left.dtype)
    s[s <= max(1e-15, info.eps**2) * s.max(initial=0) + info.tiny**0.5] = 0
    inverse_root = np.divide(1, np.sqrt(s), out=np.zeros_like(s), where=s > 0)
    return b @ qt.T * inverse_root, a @ p * inverse_root, s


def _gram_root(factor: Array, weights: Array | None) -> Array:
    gram = kernels.inner(factor, factor, weights)
    try:
        return np.asarray(lapack.cholesky(gram + np.diag(gram.diagonal() == 0) * 1e-300))
    except np.linalg.LinAlgError:  # dependent columns
        values, vectors = lapack.eigh(gram)
        return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))
