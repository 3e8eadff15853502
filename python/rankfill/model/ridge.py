"""What the fit of a named solver needs to take in new rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.observations import Entries


@dataclass(frozen=True, eq=False)
class Ridge:
    """A new row solves the ridge regression that the fitted rows did, on the factor v @ root."""

    root: Array  # on the working scale, as is lam
    lam: float
    scale: float
    by_count: bool = False
    biased: bool = False
    absolute: bool = False  # the loss
    implicit: Array | None = None  # SVD++'s factor, whose normalised sum is a row's starting point

    def solve(
        self, entries: Entries, v: Array, mean: float, col_bias: Array
    ) -> tuple[Array, Array]:
        """The new rows' coefficients on v', and their biases, in the data's units."""
        count, counts = entries.shape[0], entries.counts()
        entries, right = (
            entries.in_units(mean, self.scale),
            kernels.multiply(v.astype(float), self.root),
        )
        factors, bias = np.zeros((count, right.shape[1])), np.zeros(count)
        centres = np.zeros_like(factors)
        if self.implicit is not None:
            centres = (
                entries.pattern_product(self.implicit.astype(float))
                / np.sqrt(np.maximum(counts, 1))[:, None]
            )
            entries = entries.minus(centres, right)
        ridge = self.lam * (counts if self.by_count else np.ones(count))
        for smoothing in smoothings(1.0) if self.absolute else [None]:
            biases = bias if self.biased else None, col_bias.astype(float) / self.scale
            entries.solve_rows(factors, right, ridge, *biases, smoothing=smoothing)
        return (factors + centres) @ (self.scale * self.root.T), self.scale * bias


def smoothings(size: float) -> list[float]:
    """The least size that residuals count as, sweep by sweep, under the absolute loss."""
    return [size * max(0.8**sweep, 1e-6) for sweep in range(63)]
