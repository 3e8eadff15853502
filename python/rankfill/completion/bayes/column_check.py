"""Each column beside its own mean, on left-out entries and in its own units."""

from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.bayes.densities import log_mixture, log_vague_prior, robust_log_density
from rankfill.completion.bayes.detect import ODD_SHARE, grid_step
from rankfill.completion.bayes.held_out import LeftOut
from rankfill.completion.bayes.setting import Setting
from rankfill.completion.bayes.sweep import State
from rankfill.model.bayes.posterior import mean_factors

# A deviation fitted to a column's own entries flatters it by about so many nats, as in AIC.
_SCALE_COST = 1.0
# The log scales of cases that differ much in size have up to about this variance.
_SIZES_VARIANCE = 2.0
# The prior is against trusting the model in a column, since a few entries can favour it by chance.
_PRIOR_LOG_ODDS = -1.0
# Predictions that go beyond those tested raise the expected error by at most this share.
_UNTESTED_RISK = 0.5
# Trust multiplies a scale, which must stay positive.
_LEAST_TRUST = 1e-6


class _Comparison(NamedTuple):
    """Of the model with the mean, in each column."""

    sampled: Array  # the count of left-out entries; 0 in a column that never varied
    unexplained: Array  # the model's squared errors over the mean's
    freedom: Array  # how many entries that rests on

    @classmethod
    def of(cls, setting: Setting, left_out: LeftOut) -> _Comparison:
        counts, means, deviations = setting.column_moments
        j, n = left_out.cols, len(counts)
        # Neither can predict a gross error, so it must not make the two look alike.
        per_unit = left_out.credence / np.where(deviations > 0, deviations, np.inf).take(j)
        # An entry that is left out of its mean lies n / (n - 1) times as far from it.
        growth = (counts / np.maximum(counts - 1, 1)).take(j)
        model_squares = (left_out.errors * per_unit) ** 2
        mean_squares = ((left_out.values - means.take(j)) * growth * per_unit) ** 2
        of_model = left_out.by_column(model_squares, n) + 1e-30
        of_mean = left_out.by_column(mean_squares, n) + 1e-30
        sampled = np.bincount(j, minlength=n) * (deviations > 0)
        # A few large errors can decide both sums. For n normal ones this ratio is n.
        fourth_powers = left_out.by_column(model_squares**2 + mean_squares**2, n) + 1e-100
        deciding = 1.5 * (of_model + of_mean) ** 2 / fourth_powers
        freedom = np.maximum(sampled - 1, 0)
        return cls(sampled, of_model / of_mean, np.sqrt(freedom * np.minimum(deciding, freedom)))


def harms_a_column(setting: Setting, left_out: LeftOut) -> bool:
    """Whether some columns are predicted worse than by their means, and are likelier by themselves."""
    compared = _Comparison.of(setting, left_out)
    evidence = _evidence_of_own_units(setting, left_out, np.maximum(compared.sampled, 1))
    evidence = np.where(compared.unexplained > 1, evidence, np.minimum(evidence, 0))
    shares = 0.5 / len(evidence), ODD_SHARE  # a lone column, or several
    pooled = max(log_mixture(0.0, evidence[compared.sampled > 0], each).sum() for each in shares)
    # Rows whose scales span many powers of ten are variables rather than cases of different sizes.
    units = setting.standardiser
    variance = np.log(units.scales[units.varies]).var() if units and units.varies.any() else 0.0
    return bool(pooled > max(variance - _SIZES_VARIANCE, 0))


def _evidence_of_own_units(setting: Setting, left_out: LeftOut, sampled: Array) -> Array:
    """For each column, the log Bayes factor of its own mean and deviation against the model."""
    counts, means, deviations = setting.column_moments
    j, n = left_out.cols, len(counts)
    scales = np.where(deviations > 0, deviations * np.sqrt(counts / np.maximum(counts - 1, 1)), 1)
    if setting.variables == "shared":
        # Values that nearly all tie say no more of a column's scale than ties do in this data; unless
        # their sum of squares is too small for them to lie on its grid at all.
        step = grid_step(setting.request.tie_share) * setting.scale
        scales = np.maximum(scales, np.minimum(step, 3 * np.sqrt(counts) * scales))
    own = robust_log_density(left_out.values - means.take(j), scales.take(j))
    gains = left_out.by_column(own - left_out.log_densities(), n)
    # The column pays for its mean and its deviation, the more the further that is from the model's.
    log_ratios = left_out.by_column(np.log(left_out.deviations), n) / sampled - np.log(scales)
    costs = np.logaddexp(0, log_ratios) - log_vague_prior(log_ratios) + _SCALE_COST
    return np.asarray(gains - costs * sampled / np.maximum(counts, 1))


def column_trust(setting: Setting, state: State, left_out: LeftOut) -> Array:
    """For each column, the probability that the model predicts its holes better than its mean does."""
    sampled, unexplained, freedom = _Comparison.of(setting, left_out)
    # Left-out errors flatter the model. The other columns' loadings were fitted with those entries too;
    # and where it strays further from the mean in the holes than it was seen to be right, it is untested.
    overfit = np.minimum(state.rank / np.maximum(state.cols.counts, 1), 1)
    untested = np.clip(_mean_squares_in_holes(state) - np.maximum(1 - unexplained, 0), 0, 1)
    expected = unexplained * (1 + overfit + _UNTESTED_RISK * untested)
    log_odds = _PRIOR_LOG_ODDS - freedom / 2 * np.log(expected)
    # The logistic function, in a form that cannot overflow
    probability = (1 + np.tanh(log_odds / 2)) / 2
    return np.asarray(np.where(sampled > 1, np.maximum(probability, _LEAST_TRUST), 1.0))


def _mean_squares_in_holes(state: State) -> Array:
    """Of each column's predictions, on the working scale: over all cells, less the known ones."""
    left, right = mean_factors(state.rows.means, state.cols.means)
    everywhere = np.sum(right @ kernels.inner(left, left) * right, axis=1)
    known = state.entries.T.squares_of(right, left)
    return np.asarray((everywhere - known) / np.maximum(len(left) - state.cols.counts, 1))
