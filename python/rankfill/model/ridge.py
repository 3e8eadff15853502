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

    def solve(
        self, entries: Entries, v: Array, mean: float, col_bias: Array
    ) -> tuple[Array, Array]:
        """The new rows' coefficients on v', and their biases, in the data's units."""
        count = entries.shape[0]
        factors, bias = np.zeros((count, len(self.root))), np.zeros(count)
        entries.in_units(mean, self.scale).solve_rows(
            factors,
            kernels.multiply(v.astype(np.float64), self.root),
            self.lam * (entries.counts() if self.by_count else np.ones(count)),
            bias if self.biased else None,
            col_bias / self.scale,
        )
        return factors @ (self.scale * self.root.T), self.scale * bias
