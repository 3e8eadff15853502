"""Each column beside its own mean, on left-out entries and in its own units."""

import math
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
from rankfill.model.bayes.standardiser import Standardiser
from rankfill.observations import Entries

# A deviation fitted to a column's own entries flatters it by about so many nats, as in AIC.
_SCALE_COST = 1.0
# The log scales of cases that differ much in size have up to about this variance.
_SIZES_VARIANCE = 2.0
# Cases seldom lie further from the typical size than this, as a log. Variables in other units do.
_FARTHEST_SIZE = 5.0
# Amounts are positive, so at least this share of the cases that hold them has a positive mean.
_POSITIVE_SHARE = 0.75
# Beside a mean of two values, pooling alone leaves 2/3 of the squared error. A real gain leaves less.
_LITTLE_GAIN = 0.6
# A few values can lie close by chance, so fills count as straying by at most so many variances.
_MOST_STRAY = 30.0
# Giving up a model is worth it if that saves an average column this share of its variance.
_BEARABLE_RISK = 0.005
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


def harms_a_column(setting: Setting, state: State, left_out: LeftOut) -> bool:
    """Whether some columns are likelier by themselves; or may be, and would then be filled far off."""
    compared = _Comparison.of(setting, left_out)
    evidence = _evidence_of_own_units(setting, left_out, np.maximum(compared.sampled, 1))
    # A column that the model predicts better than its mean does is no evidence against the model.
    evidence = np.where(compared.unexplained > 1, evidence, np.minimum(evidence, 0))
    evidence = np.where(compared.sampled > 0, evidence, -np.inf)
    lone_share = 0.5 / len(evidence)
    tested = evidence[compared.sampled > 0]
    pooled = max(log_mixture(0.0, tested, share).sum() for share in (lone_share, ODD_SHARE))
    # Rows whose scales span many powers of ten are variables rather than cases of different sizes.
    units = setting.standardiser
    variance = np.log(units.scales[units.varies]).var() if units and units.varies.any() else 0.0
    if pooled > max(variance - _SIZES_VARIANCE, 0):
        return True
    dispensable = _gains_little(compared) if units is None else _may_be_amounts(units)
    chances = _logistic(evidence + math.log(lone_share / (1 - lone_share)))
    return dispensable and _is_risky(setting, state, chances)


def _gains_little(compared: _Comparison) -> bool:
    """Whether a shared scale predicts most columns hardly better than their means do."""
    weak = compared.unexplained > _LITTLE_GAIN
    return bool(compared.sampled @ weak > compared.sampled.sum() / 2)


def _may_be_amounts(rows: Standardiser) -> bool:
    """Whether rows that were read as variables could as well be cases of different sizes."""
    centres = rows.centres[~rows.empty]
    log_sizes = np.log(np.hypot(centres, rows.scales[~rows.empty]))
    farthest = np.abs(log_sizes - np.median(log_sizes)).max()
    return bool(farthest <= _FARTHEST_SIZE and np.mean(centres > 0) >= _POSITIVE_SHARE)


def _is_risky(setting: Setting, state: State, chances: Array) -> bool:
    """A few entries cannot prove that a column stands by itself. If it does, which has these `chances`,
    its error grows by as much as its fills stray from its mean."""
    if _MOST_STRAY * chances.mean() <= _BEARABLE_RISK:  # this spares large data a pass
        return False
    # risk = mean_j chance_j stray_j
    risk = np.mean(chances * np.minimum(_strays(setting, state), _MOST_STRAY))
    return bool(risk > _BEARABLE_RISK)


def _strays(setting: Setting, state: State) -> Array:
    """For each column, the mean square of its fills about its mean, over its variance."""
    rows, cols = setting.oriented(state.rows.model, state.cols.model)
    left, right = mean_factors(rows.posterior.means, cols.posterior.means)
    # (fill_ij - mean_j) / scale = scale_i eta_ij + centre_i + (shift - mean_j) / scale
    offsets = (setting.shift - setting.column_moments.means) / setting.scale
    left = np.column_stack([left * rows.scales[:, None], rows.centres, np.ones(len(left))])
    right = np.column_stack([right, np.ones(len(right)), offsets])
    squares = _mean_squares_in_holes(setting.request.entries, left, right)
    return np.asarray(squares * (setting.scale / _column_scales(setting)) ** 2)


def _column_scales(setting: Setting) -> Array:
    """Each column's sample deviation, or 1 if it never varied."""
    counts, _, deviations = setting.column_moments
    return np.where(deviations > 0, deviations * np.sqrt(counts / np.maximum(counts - 1, 1)), 1)


def _evidence_of_own_units(setting: Setting, left_out: LeftOut, sampled: Array) -> Array:
    """For each column, the log Bayes factor of its own mean and deviation against the model."""
    counts, means, _ = setting.column_moments
    j, n, scales = left_out.cols, len(counts), _column_scales(setting)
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
    factors = mean_factors(state.rows.means, state.cols.means)
    in_holes = _mean_squares_in_holes(state.entries, *factors)
    untested = np.clip(in_holes - np.maximum(1 - unexplained, 0), 0, 1)
    expected = unexplained * (1 + overfit + _UNTESTED_RISK * untested)
    probability = _logistic(_PRIOR_LOG_ODDS - freedom / 2 * np.log(expected))
    return np.asarray(np.where(sampled > 1, np.maximum(probability, _LEAST_TRUST), 1.0))


def _logistic(log_odds: Array) -> Array:
    """In a form that cannot overflow."""
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def _mean_squares_in_holes(entries: Entries, left: Array, right: Array) -> Array:
    """Of each column of left right': over all cells, less the known ones."""
    everywhere = np.sum(right @ kernels.inner(left, left) * right, axis=1)
    known, holes = entries.T.squares_of(right, left), len(left) - entries.T.counts()
    return np.asarray((everywhere - known) / np.maximum(holes, 1))
