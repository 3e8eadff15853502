"""The loss as a function of the left factor's span, and its damped Gauss-Newton step."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.linalg.conjugate_gradients import conjugate_gradients
from rankfill.observations import Entries

_MOST_DENSE = 1500  # unknowns


class Projection:
    """An orthonormal left factor, with the right factor that fits best."""

    def __init__(self, entries: Entries, left: Array) -> None:
        self.entries, self.left = entries, kernels.orthonormalize(left, np.float64)
        self.right = np.zeros((entries.shape[1], left.shape[1]))
        entries.T.solve_rows(self.right, self.left, np.zeros(len(self.right)))
        self.loss = entries.loss(self.left, self.right)

    def step(self, damping: float) -> tuple[Projection, float]:
        """A point with a lower loss, or this one if there is none; and the damping to try next.

        `damping` is relative to the mean curvature.
        """
        descent = self.entries.residual_product(self.left, self.right, self.right)
        if not descent.any():
            return self, damping
        scale = self.entries.density * float(np.vdot(self.right, self.right)) / self.left.shape[1]
        inverses = inverse_grams(self.entries.T, self.left, 0.0)
        solve = (
            self._dense(inverses) if self.left.size <= _MOST_DENSE else self._iterative(inverses)
        )
        while damping < 1e6:
            trial = Projection(self.entries, self.left + solve(descent, damping * scale))
            if trial.loss < self.loss:
                return trial, max(damping / 10, 1e-14)
            damping *= 10
        return self, 1e-2

    def across_infinity(self) -> Projection | None:
        """The point just beyond the one that this is stuck before, if there is such.

        Where the left factor nearly loses rank on a column's entries, that column's factor runs off
        to infinity and the steps stall, though the loss falls on beyond. Reflecting the left factor
        there flips the column to the far side.
        """
        _, means, deviations = self.entries.T.moments()
        # How large a column's whole prediction is, against its entries.
        sizes = np.linalg.norm(self.right, axis=1) / math.sqrt(len(self.left))
        ratios = sizes / (np.hypot(means, deviations) + 1e-100)
        if ratios.max() < 4:
            return None
        way, column = np.zeros_like(self.right), ratios.argmax()
        way[column] = self.right[column] / np.linalg.norm(self.right[column])
        flip = self.entries.blank().residual_product(self.left, way, way)
        return Projection(self.entries, self.left + 3 / self.entries.mean_weight * flip)

    def _dense(self, inverses: Array) -> Callable[[Array, float], Array]:
        from scipy.linalg import cho_factor, cho_solve

        hessian = self.entries.reduced_hessian(
            self.left, self.right, inverses.reshape(len(inverses), -1)
        )

        def solve(descent: Array, damping: float) -> Array:
            damped = hessian.copy()
            damped.flat[:: len(damped) + 1] += damping
            try:
                factor = cho_factor(damped.T, lower=True, overwrite_a=True, check_finite=False)
            except np.linalg.LinAlgError:  # too little damping for the rounding in it
                return np.zeros_like(descent)
            return np.asarray(
                cho_solve(factor, descent.ravel(), check_finite=False).reshape(descent.shape)
            )

        return solve

    def _iterative(self, inverses: Array) -> Callable[[Array, float], Array]:
        left, right, blank = self.left, self.right, self.entries.blank()

        def hessian_times(move: Array) -> Array:
            # The right factor answers a move D of the left by fitting U E' to -D V'.
            answer = _each(inverses, blank.T.residual_product(right, move, left))
            return -blank.residual_product(
                np.hstack([move, left]), np.hstack([right, answer]), right
            )

        def solve(descent: Array, damping: float) -> Array:
            blocks = inverse_grams(self.entries, right, damping)
            return conjugate_gradients(
                lambda move: hessian_times(move) + damping * move,
                descent,
                lambda r: _each(blocks, r),
                0.02,
                200,
            )

        return solve


def inverse_grams(entries: Entries, other: Array, damping: float) -> Array:
    """(sum_j w_ij x_j x_j' + damping)^-1 for each row i."""
    rank = other.shape[1]
    outer = (other[:, :, None] * other[:, None]).reshape(len(other), -1)
    grams = entries.weight_product(outer).reshape(-1, rank, rank)
    least = 1e-12 * np.trace(grams, axis1=1, axis2=2) + 1e-100 + damping
    return lapack.inv(grams + least[:, None, None] * np.eye(rank))


def _each(matrices: Array, vectors: Array) -> Array:
    return np.asarray(np.einsum("ikl,il->ik", matrices, vectors))
