"""The dynamics behind a record with gaps, from the low rank of a block Hankel matrix."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.linalg import direct


def _stacked(record: Array, horizon: int) -> Array:
    windows = sliding_window_view(record, horizon, axis=0).transpose(0, 2, 1)
    return np.ascontiguousarray(windows).reshape(len(windows), -1)


def is_exciting(u: Array, horizon: int) -> bool:
    return not u.size or bool(direct.values(_stacked(u, horizon))[-1] > 1e-7 * np.sqrt(len(u)))


class Windows:
    """Row j of H(y) holds the `horizon` samples from j on. Q removes what the inputs explain of it, and
    is applied through a thin basis. What is left has the system's order as its rank."""

    def __init__(self, u: Array, horizon: int, offset: bool) -> None:
        self.horizon = horizon
        inputs = _stacked(u, horizon)
        if not is_exciting(u, horizon):
            raise ValueError(
                f"the inputs do not vary enough: their windows of {horizon} samples are linearly "
                "dependent, as those of a step, a few sines or a repeated channel are"
            )
        self.basis = kernels.orthonormalize(
            np.pad(inputs, ((0, 0), (0, offset)), constant_values=1), float
        )

    def unexplained(self, y: Array) -> Array:
        """Q H(y)"""
        stacked = _stacked(y, self.horizon)
        return np.asarray(
            stacked - kernels.multiply(self.basis, kernels.inner(self.basis, stacked))
        )

    def filled(self, y: Array, max_iter: int) -> Array:
        """Minimise |Q H(y)|_* over the gaps by ADMM, with a gradient step for its least squares."""
        gaps, known = np.isnan(y), y
        if not gaps.any():
            return y
        times, y = np.arange(len(y)), y.copy()
        for channel, column in enumerate(known.T):
            y[:, channel] = np.interp(times, times[~gaps[:, channel]], column[~gaps[:, channel]])
        counts = np.minimum(np.minimum(times, times[::-1]) + 1, min(self.horizon, len(self.basis)))
        current = self.unexplained(y)
        tau, dual = direct.right_singular(current, 1, -1.0, 0.1)[0][0] / 30, np.zeros_like(current)
        for _ in range(max_iter if tau > 0 else 0):
            target = current + dual
            s, v = direct.right_singular(target, 1, -1.0, 0.1)
            low_rank = kernels.multiply(target, v * (1 - tau / np.maximum(s, tau)) @ v.T)
            wanted = (low_rank - target).reshape(len(target), self.horizon, -1)
            step = np.zeros_like(y)
            for lag in range(self.horizon):
                step[lag : lag + len(wanted)] += wanted[:, lag]
            step *= gaps / counts[:, None]
            y = y + step
            current = self.unexplained(y)
            dual += (excess := current - low_rank)
            if max(np.linalg.norm(excess) / np.linalg.norm(s), np.sqrt(np.mean(step**2))) < 1e-7:
                break
        return y


def dynamics(directions: Array, order: int, outputs: int) -> tuple[Array, Array]:
    """A and C from the leading directions, which span [C; CA; CA^2; ...]."""
    sight = directions[:, :order]
    return lapack.lstsq(sight[:-outputs], sight[outputs:])[0], sight[:outputs]
