"""The SVD of a dense matrix without iterating, for when a side is short or most values are wanted.

It rests on the eigenvectors of the short side's Gram matrix. Those lose the values far below the
largest, which a second pass over the rotated matrix restores.
"""

import math

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array, Shape
from rankfill.linalg.factors import LowRank


def suits(shape: Shape, k: int) -> bool:
    """Whether this is less work than Lanczos for k triplets, by rough counts of multiply-adds."""
    n, m = sorted(shape)
    direct = m * n * n / 2 + 12 * n**3
    return n > 0 and direct < (8 * k + 160) * m * n + 60 * min(n, 3 * k + 64) ** 3


def svd(a: Array, k: int, floor: float, tol: float) -> LowRank:
    """At most k triplets, those above `floor`. Raises FloatingPointError if `a` is not finite."""
    if len(a) < a.shape[1]:
        u, s, vt = svd(a.T, k, floor, tol)
        return LowRank(vt.T, s, u.T)
    if _is_tiny(a):
        u, s, vt = _lapack(a)
        k = min(k, int(np.count_nonzero(s > floor)))
        return LowRank(u[:, :k].astype(a.dtype), s[:k], vt[:k].astype(a.dtype))
    s, v = right_singular(a, k, floor, tol)
    k = min(k, int(np.count_nonzero(s > floor)))
    s, v = s[:k], v[:, :k]
    u = kernels.multiply(a, v / (s[0] if k and s[0] > 0 else 1))
    return LowRank(kernels.orthonormalize(u, a.dtype), s, v.T.astype(a.dtype))


def right_singular(
    a: Array, k: int, floor: float, tol: float, centre: Array | None = None
) -> tuple[Array, Array]:
    """``s, v`` of a - centre, in float64. All values are given, and the leading k meet `tol`."""
    m, n = a.shape
    if m < n:
        _, s, vt = svd(a if centre is None else a - centre, k, floor, tol)
        return s, vt.T
    origin = np.zeros(n) if centre is None else centre
    if not _is_tiny(a) and (gram := _gram(a, origin)) is not None:
        squares, v = lapack.eigh(gram)
        s, v = np.sqrt(np.maximum(squares[::-1], 0)), v[:, ::-1]
        if _resolves(max(s[max(k, 1) - 1], floor), s[0], tol):
            return s, v
        if m > 3 * n:
            return _refine(a, origin, v)
    _, s, vt = _lapack(a - origin)
    return s, vt.T


def values(a: Array, tol: float = 0.0) -> Array:
    """All singular values of a finite matrix, each within the share `tol` or to full precision."""
    a = a.T if len(a) < a.shape[1] else a
    if tol and not _is_tiny(a) and (gram := _gram(a, np.zeros(a.shape[1]))) is not None:
        s = np.sqrt(np.maximum(lapack.eigvalsh(gram)[::-1], 0))
        if _resolves(s[-1], s[0], tol):
            return s
    if len(a) > 10 * a.shape[1]:
        return right_singular(a, a.shape[1], -1.0, 0.0)[0]
    a = a.astype(np.float64, copy=False)
    found = _values_over_noise(a) if len(a) >= 2 * a.shape[1] >= 500 else None
    return lapack.svd(a, compute_uv=False) if found is None else found


def _values_over_noise(a: Array) -> Array | None:
    """For a few large values above many alike ones, as of a signal with noise; otherwise None.

    Without the large ones, the Gram matrix gives the others as exactly as bidiagonalising would.
    """
    n, operator, origin = a.shape[1], kernels.Operator(a, a.dtype), np.zeros(a.shape[1])
    rough = kernels.truncated_svd(operator, 32, -1.0, 0.03, 3)
    rank = int(np.count_nonzero(rough.s > 1.5 * rough.s[-1]))
    if not 1e-50 < 1e-5 * rough.s[0] < rough.s[rank] < 1e50:
        return None
    means, squares = kernels.column_moments(a)
    left_over = len(a) * means @ means + squares.sum() - rough.s[:rank] @ rough.s[:rank]
    if rough.s[rank] ** 2 > 4 * left_over / (
        n - rank
    ):  # white noise peaks at under 3 times its mean
        return None
    u, s, v, _, converged = kernels.truncated_svd(operator, rank, -1.0, 0.0, 20, rough.v[:, :rank])
    rest = kernels.expand(u * s, v, np.float64)
    gram = _gram(np.subtract(a, rest, out=rest), origin) if converged else None
    if gram is None:
        return None
    others = np.sqrt(np.maximum(lapack.eigvalsh(gram)[::-1][: n - rank], 0))
    exact = others[0] ** 2 < 10 * rough.s[0] * others[-1]
    return np.sort(np.append(s, others))[::-1].copy() if exact else None


def _gram(a: Array, origin: Array) -> Array | None:
    """None if squaring leaves the range of floats."""
    gram = kernels.scatter(a, origin[None])
    return gram if np.isfinite(gram).all() and 1e-200 < gram.max() < 1e300 else None


def _resolves(value: float, largest: float, tol: float) -> bool:
    """From the Gram matrix, a value is off by about eps largest^2 / value."""
    return bool(value > largest * 3e-7 / math.sqrt(max(tol, 1e-11)))


def _refine(a: Array, origin: Array, v: Array) -> tuple[Array, Array]:
    """The columns of (a - origin) v are nearly orthogonal, so their Gram matrix holds small ones well."""
    n, step = len(v), max(2**21 // len(v), 4 * len(v))
    gram, zeros = np.zeros((n, n)), np.zeros((1, n))
    for at in range(0, len(a), step):
        gram += kernels.scatter(kernels.multiply(a[at : at + step] - origin, v), zeros)
    lengths = np.sqrt(gram.diagonal())
    units = np.where(lengths > 0, lengths, 1)
    squares, rotation = lapack.eigh(gram / units / units[:, None])
    _, s, vt = lapack.svd((rotation * np.sqrt(np.maximum(squares, 0))).T * lengths)
    return s, v @ vt.T


def _is_tiny(a: Array) -> bool:
    return bool(a.size * a.shape[1] <= 4000)


def _lapack(a: Array) -> tuple[Array, Array, Array]:
    if not np.isfinite(a).all():
        raise FloatingPointError("the matrix is not finite")
    return lapack.svd(a.astype(np.float64, copy=False), full_matrices=False)
