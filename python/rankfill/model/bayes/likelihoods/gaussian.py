"""Gaussian noise, which the sweep fits as it is."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.model.bayes.axis import AxisModel
from rankfill.model.bayes.likelihoods.base import Likelihood, Targets
from rankfill.observations import Entries


@dataclass(frozen=True)
class Gaussian(Likelihood):
    """y_ij ~ N(eta_ij, 1 / (w_ij tau_i tau_j))"""

    name = "gaussian"

    def overall_moments(self, entries: Entries) -> tuple[float, float]:
        return entries.summary.mean, entries.summary.deviation

    def row_moments(self, entries: Entries) -> tuple[Array, Array]:
        _, means, deviations = entries.moments()
        return means, deviations

    def targets(self, entries: Entries, rows: AxisModel, cols: AxisModel, learn: bool) -> Targets:
        return Targets(entries, 0.0, self)

    def multiplier(self, level: float) -> float:
        return -NormalDist().inv_cdf((1 - level) / 2)

    def add_noise(
        self, cells: Array, row_scales: Array, col_scales: Array, rng: np.random.Generator
    ) -> None:
        kernels.add_normals(cells, row_scales, col_scales, int(rng.integers(2**63)))
