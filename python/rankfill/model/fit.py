"""The result of every completion solver."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rankfill import checks, kernels
from rankfill.checks import Array, Shape
from rankfill.iteration import Report
from rankfill.linalg import LowRank
from rankfill.model.validation import Validation
from rankfill.observations import Axis, Observations

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    method: str
    low_rank: LowRank
    mean: float
    row_bias: Array
    col_bias: Array
    row_axis: Axis
    col_axis: Axis
    report: Report
    data: Observations
    lam: float | None = None
    validation: Validation | None = None

    u = property(lambda self: self.low_rank.u)
    s = property(lambda self: self.low_rank.s)
    vt = property(lambda self: self.low_rank.vt)
    rank = property(lambda self: self.low_rank.rank)
    converged = property(lambda self: self.report.converged)
    objective = property(lambda self: self.report.objective)
    history = property(lambda self: self.report.history)
    gap = property(lambda self: self.report.gap)
    n_iter = property(lambda self: len(self.report.history))

    def predict(self, rows, cols):
        i, j = self.row_axis.locate(rows), self.col_axis.locate(cols)
        left, right = self.low_rank.factors()
        return self.mean + self.row_bias[i] + self.col_bias[j] + kernels.predict(i, j, left, right)

    def to_dense(self):
        return self.low_rank.to_dense() + self.mean + self.row_bias[:, None] + self.col_bias
