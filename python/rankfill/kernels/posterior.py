"""The half-sweep of variational Bayes."""

from __future__ import annotations

import functools

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel
from rankfill.kernels.index import Index
from rankfill.kernels.rows import newton_step, row_problems


def pack(matrices: Array) -> Array:
    """The upper triangles of a stack of symmetric matrices, row by row."""
    return np.ascontiguousarray(matrices[(..., *_triangle(matrices.shape[-1])[:2])])


def unpack(triangles: Array, size: int) -> Array:
    return np.take(triangles, _triangle(size)[2], axis=-1)


@functools.lru_cache(8)
def _triangle(size: int) -> tuple[Array, Array, Array]:
    """The row and the column of each packed place, and the packed place of each cell."""
    places = np.zeros((size, size), np.intp)
    rows, cols = np.triu_indices(size)
    places[rows, cols] = places[cols, rows] = np.arange(len(rows))
    return rows, cols, places


@kernel
def infer_rows(
    index: Index,
    means: Array,
    precision: Array,
    prior_precision: Array,
    prior_means: Array | None,
    other_means: Array,
    other_spreads: Array,
    other_precision: Array,
    steps: int = 0,
    relax: float = 1.0,
) -> tuple[Array, Array, float]:
    """Update each row's Gaussian posterior over x_i = (u_i, a_i), given the columns' over (v_j, b_j).

    The model is y_ij = u_i . v_j + a_i + b_j + noise of precision w_ij precision_i other_precision_j,
    with x_i ~ N(prior_means_i, diag(1 / prior_precision)). The means move in place, as in
    `solve_rows`. Spreads are packed covariances if `steps` is 0, and variances otherwise.

    Returns the rows' spreads; each row's sum of w other_precision E[r^2]; and the sum of the log
    determinants of the covariances.
    """
    size, full = means.shape[1], steps == 0
    spreads, losses = (
        np.empty((len(means), other_spreads.shape[1]), means.dtype),
        np.zeros(len(means)),
    )
    log_determinant = 0.0
    problems = row_problems(index, other_means[:, :-1], other_means[:, -1], biased=True)
    for i, (design, target, weights) in enumerate(problems):
        ids = index.columns[index.offsets[i] : index.offsets[i + 1]]
        w = weights * other_precision[ids]
        doubt = unpack(w @ other_spreads[ids], size) if full else np.diag(w @ other_spreads[ids])
        # The loss is x' curvature x - 2 x' pull + a constant.
        curvature, pull = design.T @ (w[:, None] * design), design.T @ (w * target)
        curvature[:-1, :-1] += doubt[:-1, :-1]
        pull[:-1] -= doubt[:-1, -1]
        centre = np.zeros(size) if prior_means is None else prior_means[i]
        normal = precision[i] * curvature + np.diag(prior_precision)
        x = means[i] if len(ids) else centre
        descent = precision[i] * pull + prior_precision * centre - normal @ x
        scales = normal.diagonal() ** -0.5
        unit = normal * np.outer(scales, scales)
        means[i] = x = x + relax * scales * newton_step(unit, scales * descent, steps, means.dtype)

        inverse = (
            np.linalg.inv(unit + 4 * size * np.finfo(means.dtype).eps * np.eye(size))
            if full
            else np.eye(size)
        )
        covariance = inverse * np.outer(scales, scales)
        spreads[i] = pack(covariance) if full else covariance.diagonal()
        factors = np.concatenate([x[:-1], [1]])
        losses[i] = w @ (target - design @ x) ** 2 + factors @ doubt @ factors
        losses[i] += np.sum(covariance * curvature)
        log_determinant += np.linalg.slogdet(covariance)[1]
    return spreads, losses, float(log_determinant)


@kernel
def doubts(spreads: Array, lines: Array, means: Array, others: Array, full: bool) -> Array:
    """z' Cov z for each pair, in float64: Cov is that of the line, and z the other's factors and a 1."""
    z = means[others].astype(np.float64)
    z[:, -1] = 1
    if not full:
        return np.asarray(np.sum(spreads[lines] * z * z, axis=1))
    first, second = np.triu_indices(z.shape[1])
    return np.asarray((spreads[lines] * z[:, first] * z[:, second]) @ (2.0 - (first == second)))
