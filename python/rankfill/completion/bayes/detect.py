"""Which axis holds the variables, and whether they come in units of their own.

The choice goes by the evidence for models without components, in which each row, or each column, is a
Gaussian by itself. Lengths are measured in the typical deviation of that axis.
"""

import math
from typing import NamedTuple

import numpy as np

from rankfill.checks import Array
from rankfill.completion.bayes.densities import (
    log_mixture,
    log_pooled_variance,
    log_student,
    log_vague_prior,
)
from rankfill.model.bayes.likelihoods import Likelihood
from rankfill.model.bayes.priors.noise import log_gamma
from rankfill.model.bayes.standardiser import log_scale_variance
from rankfill.observations import Entries

# The prior that draws variances in shared units together counts as so many values: the best of these.
_STRENGTHS = (4.0, 16.0, 64.0)
# A priori, this share of the variables is unlike the rest, where any are.
ODD_SHARE = 0.1
# Chance seldom leaves a variable in shared units a smaller deviation, over the typical one.
_WEAK_LOADING = 0.03
# Variables are mostly columns: the prior log odds against rows, in nats.
_ROWS_COST = 12.0
# Where sharing gains fewer nats than these, units of their own cost little, and are safe.
_OWN_UNITS_FAVOUR = 38.0
# Log scales scatter by this variance even if known exactly, so no one long row decides the typical one.
_SCALE_SCATTER = 0.05


class AxisMoments(NamedTuple):
    """Of the rows of an axis, each taken by itself."""

    counts: Array
    means: Array
    deviations: Array

    @classmethod
    def of(cls, entries: Entries, likelihood: Likelihood) -> AxisMoments:
        return cls(entries.counts(), *likelihood.row_moments(entries))

    def typical(self, fallback: float) -> tuple[float, float]:
        """The median centre, and a weighted median scale.

        If no row varies, that is how their means do, or else `fallback`.
        """
        centre, varies = float(np.median(self.means[self.counts > 0])), self.deviations > 0
        if not varies.any():
            gaps = np.abs(self.means[self.counts > 0] - centre)
            return centre, float(np.median(gaps[gaps > 0])) if gaps.any() else fallback
        counts = self.counts[varies]
        scales = self.deviations[varies] * np.sqrt(counts / (counts - 1))
        order = np.argsort(scales)
        weights = np.cumsum(1 / (log_scale_variance(counts[order]) + _SCALE_SCATTER))
        return centre, float(scales[order[np.searchsorted(weights, weights[-1] / 2)]])


class _Evidence(NamedTuple):
    """That the rows of an axis share their units; that some have their own; and that all have."""

    shared: float
    some_own: float
    all_own: float


def detect_variables(
    rows: AxisMoments, cols: AxisMoments, deviation: float, tie_share: float, axis: str | None
) -> tuple[str, bool]:
    """The axis whose members differ most, unless it is given; and whether they have their own units."""
    by_row, by_col = (_evidence(each, deviation, tie_share) for each in (rows, cols))
    # Variables are seldom many more than their cases, so tall data needs more to be read by rows.
    tallness = math.log(np.count_nonzero(rows.counts) / np.count_nonzero(cols.counts))
    cost_of_rows = _ROWS_COST + max(tallness, 0) * float(rows.counts.sum())
    axis = axis or ("rows" if max(by_row) - cost_of_rows > max(by_col) else "columns")
    shared, some_own, all_own = by_row if axis == "rows" else by_col
    return axis, max(some_own, all_own + _OWN_UNITS_FAVOUR) > shared


def grid_step(tie_share: float) -> float:
    """The step, in deviations, of a grid on which normal values tie with this chance."""
    return 2 * math.sqrt(math.pi) * tie_share


def _evidence(moments: AxisMoments, deviation: float, tie_share: float) -> _Evidence:
    centre, typical = moments.typical(deviation)
    counts, means, deviations = (each[moments.counts > 0] for each in moments)
    freedom, gaps = counts - 1.0, (means - centre) / typical
    squares = counts * (deviations / typical) ** 2
    # Equal values are as surprising as ties are in this data, and no more.
    squares = np.where(squares > 0, squares, freedom * grid_step(tie_share) ** 2)

    shared = _log_density_shared(freedom, gaps, squares)
    own = _log_density_own(freedom, gaps, squares)
    some = log_mixture(shared, own, ODD_SHARE)
    jacobian = -float(counts.sum()) * math.log(typical)
    common = jacobian - 0.5 * float(np.sum(np.log(counts) + freedom * math.log(math.pi)))
    return _Evidence(common + shared.sum(), common + some.sum(), common + own.sum())


def _log_density_shared(freedom: Array, gaps: Array, squares: Array) -> Array:
    """Of each row's mean and sum of squares, if centres and variances scatter about common ones."""
    pooled = max((log_pooled_variance(freedom, squares, nu) for nu in _STRENGTHS), key=np.sum)
    # The median of a squared normal is 1 / 2.2 of its variance.
    variances = 2.2 * float(np.median(gaps**2 * (freedom + 1) / (freedom + 2))) + 1 / (freedom + 2)
    usual = pooled + log_student(gaps, np.sqrt(variances), 4)
    # A row that hardly loads on any component varies far less, but about the common centre.
    weak = log_pooled_variance(freedom, squares, 1.0, _WEAK_LOADING**2)
    weak += log_student(gaps, np.sqrt((squares + _WEAK_LOADING**2) / (freedom + 1)), 4)
    return log_mixture(usual, weak, ODD_SHARE)


def _log_density_own(freedom: Array, gaps: Array, squares: Array) -> Array:
    """The same, if the logs of the scale and of the centre's distance from the rest are vague."""
    half = np.maximum(freedom, 1) / 2
    scales = np.where(freedom > 0, np.sqrt(squares / (2 * half)), 1)
    of_scale = log_gamma(half) - half * np.log(2 * half * scales**2) - math.log(2)
    of_scale += log_vague_prior(np.log(scales))
    distances = np.abs(gaps) + scales
    of_centre = log_vague_prior(np.log(distances)) - np.log(2 * distances)
    return np.asarray(np.where(freedom > 0, of_scale, 0) + of_centre)
