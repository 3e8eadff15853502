"""Operators, their truncated SVD, and singular value thresholding."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rankfill.checks import Array, Shape
from rankfill.kernels.backend import kernel
from rankfill.kernels.sparse.csr import Csr
from rankfill.kernels.sparse.sampled import sparse_product


class Sparse(NamedTuple):
    """A sparse matrix, held in both orders so that both of its products only gather."""

    shape: Shape
    by_row: Csr
    by_col: Csr


class Callbacks(NamedTuple):
    """A matrix known by its products with blocks of vectors, which must keep the block's dtype."""

    shape: Shape
    matmat: Callable[[Array], Array]
    rmatmat: Callable[[Array], Array]
    entries: int | None = None  # of a sparse matrix, by which its products cost less
    by_vector: bool = False  # a product costs as much again for each further vector


class Operator(NamedTuple):
    """base + left right'. Dense parts have the type `dtype`."""

    base: Array | Sparse | Callbacks
    dtype: np.dtype[Any]
    left: Array | None = None
    right: Array | None = None


class Svd(NamedTuple):
    u: Array
    s: Array  # float64, descending
    v: Array
    errors: Array  # estimates of how much too small each value is
    converged: bool


@kernel
def truncated_svd(
    operator: Operator,
    k: int,
    floor: float = -1.0,
    tol: float = 0.0,
    max_steps: int = 1000,
    start: Array | None = None,
    seed: int = 0,
) -> Svd:
    """The k leading singular triplets, or fewer, ending with the first at or below `floor`.

    The native kernel iterates until each value is within a relative `tol`, for at most `max_steps`
    block products with A'A in each range of magnitudes, and
    can begin from guesses `start` of the right vectors. The twin
    always works to full precision. Raises FloatingPointError if the operator is not finite.
    """
    count = k if floor < 0 else min(k, 8)
    u, s, v = _leading_triplets(operator, count, seed)
    while len(s) < k and s[-1] > floor:
        u, s, v = _leading_triplets(operator, count := min(k, 2 * count), seed)
    keep = min(k, int(np.count_nonzero(s > floor)) + 1)
    u, v = (np.ascontiguousarray(vectors[:, :keep], operator.dtype) for vectors in (u, v))
    return Svd(u, s[:keep], v, np.zeros(keep), True)


@kernel
def threshold(
    operator: Operator,
    k: int,
    tau: float,
    tol: float = 0.0,
    max_steps: int = 1000,
    start: Array | None = None,
    seed: int = 0,
) -> Svd:
    """The triplets with values above `tau`, at most k of them, with the values lowered by `tau`."""
    u, s, v, errors, converged = truncated_svd(operator, k, tau, tol, max_steps, start, seed)
    keep = np.count_nonzero(s > tau)
    return Svd(u[:, :keep], s[:keep] - tau, v[:, :keep], errors[:keep], converged)


def _leading_triplets(operator: Operator, k: int, seed: int) -> tuple[Array, Array, Array]:
    """At least k triplets: all of them, by LAPACK, unless the operator is large and implicit."""
    from scipy.sparse.linalg import LinearOperator, svds

    m, n = operator.base.shape
    if isinstance(operator.base, np.ndarray) or min(m, n) <= max(2 * k, 64):
        wide = m < n
        dense = _product(operator, np.eye(min(m, n)), transposed=wide)
        u, s, vt = np.linalg.svd(dense, full_matrices=False)
        return (vt.T, s, u) if wide else (u, s, vt.T)
    rng = np.random.default_rng(seed)
    size = np.abs(_product(operator, rng.standard_normal((n, 1)), transposed=False)).max()
    if size == 0 or k == 0:
        return np.eye(m, k), np.zeros(k), np.eye(n, k)
    implicit = LinearOperator(
        (m, n),
        matvec=lambda x: _product(operator, x.reshape(n, 1), transposed=False)[:, 0] / size,
        rmatvec=lambda x: _product(operator, x.reshape(m, 1), transposed=True)[:, 0] / size,
        dtype=np.float64,
    )
    u, s, vt = svds(implicit, k, v0=rng.standard_normal(min(m, n)))
    order = np.argsort(-s)
    return u[:, order], s[order] * size, vt[order].T


def _product(operator: Operator, x: Array, *, transposed: bool) -> Array:
    base, dtype, left, right = operator
    with np.errstate(invalid="ignore"):
        if isinstance(base, Sparse):
            result = sparse_product(base.by_col if transposed else base.by_row, x)
        elif isinstance(base, Callbacks):
            result = (base.rmatmat if transposed else base.matmat)(x.astype(dtype))
        else:
            result = (base.T if transposed else base) @ x
    if left is not None and right is not None:
        result = result + (right @ (left.T @ x) if transposed else left @ (right.T @ x))
    if not np.isfinite(result).all():
        raise FloatingPointError("the matrix is not finite")
    return result.astype(np.float64)
