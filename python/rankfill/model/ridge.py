"""What the fit of a named solver needs to take in new rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.model.bayes.priors.features import SideInformation
from rankfill.model.protocol import Model
from rankfill.observations import Entries

if TYPE_CHECKING:
    from rankfill.model.fit import Fit


@dataclass(frozen=True, eq=False)
class Ridge(Model):
    """A new row solves the ridge regression that the fitted rows did, on the factor v @ root."""

    root: Array  # on the working scale, as is lam
    lam: float
    scale: float
    by_count: bool = False
    biased: bool = False
    absolute: bool = False  # the loss
    implicit: Array | None = None  # SVD++'s factor, whose normalised sum is a row's starting point

    def fold_in(self, fit: Fit, entries: Entries, side: SideInformation) -> tuple[Array, Array]:
        if side.width:
            raise ValueError("the fit was made without row_features")
        count, counts = entries.shape[0], entries.counts()
        entries = entries.in_units(fit.mean, self.scale)
        right = kernels.multiply(fit.vt.T.astype(float), self.root)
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
            biases = bias if self.biased else None, fit.col_bias.astype(float) / self.scale
            entries.solve_rows(factors, right, ridge, *biases, smoothing=smoothing)
        return (factors + centres) @ (self.scale * self.root.T), self.scale * bias


def smoothings(size: float) -> list[float]:
    """The least size that residuals count as, sweep by sweep, under the absolute loss."""
    return [size * max(0.8**sweep, 1e-6) for sweep in range(63)]
