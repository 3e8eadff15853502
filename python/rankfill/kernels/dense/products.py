"""Passes over thin dense matrices, which run on our threads and give the same bits on any number."""

import numpy as np
from numpy.typing import DTypeLike

from rankfill.checks import Array
from rankfill.kernels.backend import kernel


@kernel
def multiply(a: Array, b: Array) -> Array:
    """a b, in the dtype of a."""
    return np.asarray(a @ b.astype(a.dtype))


@kernel
def expand(left: Array, right: Array, dtype: DTypeLike) -> Array:
    """left right', worked out in their own dtype, as a contiguous array of `dtype`."""
    return np.asarray(left @ right.T, dtype)


@kernel
def inner(a: Array, b: Array, weights: Array | None = None) -> Array:
    """a' diag(weights) b, in float64."""
    right = b.astype(np.float64) if weights is None else b * weights[:, None]
    return np.asarray(a.T @ right)


@kernel
def convert(a: Array, dtype: DTypeLike, scales: Array | None = None) -> Array:
    """A copy of the matrix `a` in `dtype`, with each column times its float64 scale."""
    return (a if scales is None else a * scales).astype(dtype, order="C")


@kernel
def add_product(a: Array, b: Array, c: Array, most: float = np.inf) -> Array:
    """min(a + b * c, most), for matrices of one dtype. `a` and `c` broadcast to the shape of `b`."""
    return np.asarray(np.minimum(a + b * c, most, order="C"))


def scaled(a: Array, by: Array) -> Array:
    """a * by"""
    return add_product(np.zeros((1, a.shape[1]), a.dtype), a, by.astype(a.dtype, copy=False))


def plus(a: Array, b: Array, factor: float = 1.0) -> Array:
    """a + factor * b, where `a` may be a single row."""
    return add_product(a.astype(b.dtype, copy=False), b, np.full((1, b.shape[1]), factor, b.dtype))


@kernel
def orthonormalize(a: Array, dtype: DTypeLike) -> Array:
    """Q of a = Q R, where R has a positive diagonal. Dependent columns get arbitrary directions."""
    q, r = np.linalg.qr(a.astype(np.float64))
    return np.asarray(q * np.where(r.diagonal() < 0, -1, 1), dtype, order="C")


@kernel
def column_moments(a: Array) -> Array:
    """Two float64 rows: each column's mean, and its sum of squares about that. `a` has a row or more."""
    with np.errstate(invalid="ignore", over="ignore"):
        means = a.mean(axis=0, dtype=np.float64)
        return np.array([means, ((a - means) ** 2).sum(axis=0)])


@kernel
def scatter(a: Array, centres: Array, groups: Array | None = None) -> Array:
    """c'c in float64, where row i of c is a[i] - centres[groups[i]]. Without groups, all are 0."""
    with np.errstate(invalid="ignore", over="ignore"):
        centred = a - centres[0 if groups is None else groups]
        return np.asarray(centred.T @ centred)
