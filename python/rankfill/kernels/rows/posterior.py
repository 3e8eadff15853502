"""The half-sweep of variational Bayes."""

import functools

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel
from rankfill.kernels.rows.least_squares import newton_step, row_problems
from rankfill.kernels.sparse.csr import Csr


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
    csr: Csr,
    means: Array,
    precision: Array,
    prior_precision: Array,
    prior_means: Array | None,
    other_means: Array,
    other_covariances: Array,
    other_precision: Array,
    steps: int = 0,
    relax: float = 1.0,
) -> tuple[Array, Array, float]:
    """Update each row's Gaussian posterior over x_i = (u_i, a_i), given the columns' over (v_j, b_j).

    The model is y_ij = u_i . v_j + a_i + b_j + noise of precision w_ij precision_i other_precision_j,
    with x_i ~ N(prior_means_i, diag(1 / prior_precision)). The means move in place, as in
    `solve_rows`. Covariances are packed triangles if `steps` is 0, and diagonals otherwise.

    Returns the rows' covariances; each row's sum of w other_precision E[r^2]; and the sum of the log
    determinants of the covariances.
    """
    size, full = means.shape[1], steps == 0
    covariances, losses = (
        np.empty((len(means), other_covariances.shape[1]), means.dtype),
        np.zeros(len(means)),
    )
    log_determinant = 0.0
    problems = row_problems(csr, other_means[:, :-1], other_means[:, -1], biased=True)
    for i, (design, target, weights) in enumerate(problems):
        ids = csr.columns[csr.offsets[i] : csr.offsets[i + 1]]
        w = weights * other_precision[ids]
        covariance_sum = (
            unpack(w @ other_covariances[ids], size)
            if full
            else np.diag(w @ other_covariances[ids])
        )
        # The loss is x' curvature x - 2 x' rhs + a constant.
        curvature, rhs = design.T @ (w[:, None] * design), design.T @ (w * target)
        curvature[:-1, :-1] += covariance_sum[:-1, :-1]
        rhs[:-1] -= covariance_sum[:-1, -1]
        centre = np.zeros(size) if prior_means is None else prior_means[i]
        normal = precision[i] * curvature + np.diag(prior_precision)
        x = means[i] if len(ids) else centre
        negative_gradient = precision[i] * rhs + prior_precision * centre - normal @ x
        scales = normal.diagonal() ** -0.5
        unit = normal * np.outer(scales, scales)
        means[i] = x = x + relax * scales * newton_step(
            unit, scales * negative_gradient, steps, means.dtype
        )

        inverse = (
            np.linalg.inv(unit + 4 * size * np.finfo(means.dtype).eps * np.eye(size))
            if full
            else np.eye(size)
        )
        covariance = inverse * np.outer(scales, scales)
        covariances[i] = pack(covariance) if full else covariance.diagonal()
        factors = np.concatenate([x[:-1], [1]])
        losses[i] = w @ (target - design @ x) ** 2 + factors @ covariance_sum @ factors
        losses[i] += np.sum(covariance * curvature)
        log_determinant += np.linalg.slogdet(covariance)[1]
    return covariances, losses, float(log_determinant)


@kernel
def predictive_variances(
    covariances: Array, lines: Array, means: Array, others: Array, full: bool
) -> Array:
    """z' Cov z for each pair, in float64: Cov is that of the line, and z the other's factors and a 1."""
    z = means[others].astype(np.float64)
    z[:, -1] = 1
    if not full:
        return np.asarray(np.sum(covariances[lines] * z * z, axis=1))
    first, second = np.triu_indices(z.shape[1])
    return np.asarray((covariances[lines] * z[:, first] * z[:, second]) @ (2.0 - (first == second)))
