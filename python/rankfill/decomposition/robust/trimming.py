"""The sparse step of robust PCA at a known rank.

Each row and column has a robust scale of its own residuals. So the threshold falls as fast as the fit
improves, stays high where the fit is still poor, and settles at about four standard deviations
of any noise.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.decomposition.robust.corrupted import Corrupted
from rankfill.linalg import LowRank

# The limit of a row or column solves limit = _REACH * mean(min(|residual|, _SHARE * limit)). Errors,
# however large, cannot raise it without bound unless they fill 1 / (_REACH * _SHARE) of the cells.
_REACH, _SHARE = 6.0, 0.28


class Trimmer:
    """The sparse step: sets aside the residuals beyond their limits, and renews the limits."""

    def __init__(self, x: Corrupted) -> None:
        self.x, self.kept = x, np.empty(x.cells.shape, np.float32)
        self.rows, self.cols = (np.full(size, 12 * x.size, x.cells.dtype) for size in x.cells.shape)
        self.energy, self.share, self.ceiling = 0.0, 1.0, math.inf
        self.caution = 1.0  # by which steps are shortened, once they have overshot

    def __call__(self, low_rank: LowRank, renew: bool = True) -> None:
        x = self.x
        rows, cols, kept = kernels.trim_residuals(
            x.cells, *low_rank.factors(), self.rows, self.cols, _SHARE, self.kept
        )
        if renew:
            least = x.precision * x.size
            self.rows[:] = np.maximum(_REACH * rows[0] / np.maximum(x.row_counts, 1), least)
            self.cols[:] = np.maximum(_REACH * cols[0] / np.maximum(x.col_counts, 1), least)
        self._energies = rows[1], cols[1]
        self.energy, self.share = float(cols[1].sum()), max(kept, 1) / x.cells.size

    def squeeze(self, floor: float) -> bool:
        """Lower, by one step, the limits that stay far above the rest. Says whether any still are.

        Such a row or column has partly fitted its errors, or holds nothing else.
        """
        goal = max(10 * np.median(self.rows), 10 * np.median(self.cols), floor)
        highest = min(self.ceiling, max(self.rows.max(), self.cols.max()))
        if highest > goal or self.ceiling < math.inf:
            self.ceiling = max(0.7 * highest, goal)
            np.minimum(self.rows, self.ceiling, out=self.rows)
            np.minimum(self.cols, self.ceiling, out=self.cols)
        return bool(highest > 1.1 * goal)

    def detection_threshold(self, typical: Callable[[Array], Any]) -> float:
        """The largest singular value of noise whose rows and columns have the `typical` kept energy."""
        return sum(math.sqrt(typical(energies)) for energies in self._energies)

    def step_length(self, rank: int) -> float:
        """A longer step makes good what holes and errors hide, but overshoots where a row has few cells."""
        sampling_error = math.sqrt(rank / (self.share * len(self.cols)))
        return max(
            1.0, 1 / (self.caution * self.share * (1 + 3 * (1 - self.share) * sampling_error))
        )
