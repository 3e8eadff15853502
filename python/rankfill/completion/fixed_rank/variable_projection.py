"""The loss as a function of the left factor's span, and its damped Gauss-Newton step."""

import math
from collections.abc import Callable

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.linalg.conjugate_gradients import conjugate_gradients
from rankfill.linalg.levenberg_marquardt import LevenbergMarquardt
from rankfill.observations import Entries

_MOST_DENSE = 1500  # unknowns

# From the right-hand side and the damping to the step, or to None if the system is singular.
_Solve = Callable[[Array, float], Array | None]


class VariableProjection:
    """An orthonormal left factor, with the right factor that fits best."""

    def __init__(self, entries: Entries, left: Array) -> None:
        self.entries, self.left = entries, kernels.orthonormalize(left, np.float64)
        self.right = np.zeros((entries.shape[1], left.shape[1]))
        entries.T.solve_rows(self.right, self.left, np.zeros(len(self.right)))
        self.loss = entries.loss(self.left, self.right)

    def step(self, optimizer: LevenbergMarquardt) -> VariableProjection:
        """A point with a lower loss, or this one if there is none."""
        negative_gradient = self.entries.residual_product(self.left, self.right, self.right)
        if not negative_gradient.any():
            return self
        rank = self.left.shape[1]
        mean_curvature = self.entries.density * float(np.vdot(self.right, self.right)) / rank
        inverses = inverse_grams(self.entries.T, self.left, 0.0)
        solver = self._dense if self.left.size <= _MOST_DENSE else self._iterative
        solve = solver(inverses)

        def moved(damping: float) -> VariableProjection | None:
            move = solve(negative_gradient, damping * mean_curvature)
            return None if move is None else VariableProjection(self.entries, self.left + move)

        return optimizer.step(self, moved)

    def across_infinity(self) -> VariableProjection | None:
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
        direction, column = np.zeros_like(self.right), ratios.argmax()
        direction[column] = self.right[column] / np.linalg.norm(self.right[column])
        flip = self.entries.blank().residual_product(self.left, direction, direction)
        return VariableProjection(self.entries, self.left + 3 / self.entries.mean_weight * flip)

    def _dense(self, inverses: Array) -> _Solve:
        from scipy.linalg import cho_factor, cho_solve

        hessian = self.entries.reduced_hessian(
            self.left, self.right, inverses.reshape(len(inverses), -1)
        )

        def solve(rhs: Array, damping: float) -> Array | None:
            damped = hessian.copy()
            damped.flat[:: len(damped) + 1] += damping
            try:
                factor = cho_factor(damped.T, lower=True, overwrite_a=True, check_finite=False)
            except np.linalg.LinAlgError:  # too little damping for the rounding in it
                return None
            return np.asarray(cho_solve(factor, rhs.ravel(), check_finite=False).reshape(rhs.shape))

        return solve

    def _iterative(self, inverses: Array) -> _Solve:
        left, right, blank = self.left, self.right, self.entries.blank()

        def hessian_times(move: Array) -> Array:
            # When the left factor moves by D, the right one moves by E, which fits U E' to -D V'.
            right_move = _each(inverses, blank.T.residual_product(right, move, left))
            return -blank.residual_product(
                np.hstack([move, left]), np.hstack([right, right_move]), right
            )

        def solve(rhs: Array, damping: float) -> Array:
            blocks = inverse_grams(self.entries, right, damping)
            return conjugate_gradients(
                lambda move: hessian_times(move) + damping * move,
                rhs,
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
    return np.asarray(lapack.inv(grams + least[:, None, None] * np.eye(rank)))


def _each(matrices: Array, vectors: Array) -> Array:
    return np.asarray(np.einsum("ikl,il->ik", matrices, vectors))
