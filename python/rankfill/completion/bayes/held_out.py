"""The errors that a fit would make on its own entries, had each been left out."""

from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.bayes.densities import robust_log_density
from rankfill.completion.bayes.setting import Setting
from rankfill.completion.bayes.sweep import State
from rankfill.model.bayes.likelihoods import Likelihood
from rankfill.model.bayes.model import LEVELS, variance_terms
from rankfill.observations import Entries

# About so many left-out entries show whether the model beats a column's mean.
_PER_COLUMN = 50
# So many pin down the 99.5% quantile of the errors.
_LEAST_SAMPLE = 20_000
# More would cost a noticeable part of the fit.
_MOST_SAMPLE = 100_000
# Diagonal covariances overstate a high leverage, even beyond 1.
_MOST_LEVERAGE = {"full": 0.999, "diagonal": 0.7}
# Where entries are few, the quantiles lean on so many errors of the likelihood's own.
_PRIOR_ERRORS = 20


class LeftOut(NamedTuple):
    """A sample of the entries, in the data's units. It is the same for every model of that data."""

    cols: Array  # of the data
    values: Array
    errors: Array
    deviations: Array  # that the model would have given each
    credence: Array  # the share of its weight that the likelihood left each, at most 1
    saturated: (
        Array  # whether the entry alone decides its fit, which then says nothing of its error
    )

    def by_column(self, numbers: Array, count: int) -> Array:
        """The sum of `numbers` in each of so many columns."""
        return np.bincount(self.cols, numbers, count)

    def log_densities(self) -> Array:
        return robust_log_density(self.errors, self.deviations)


def leave_one_out(setting: Setting, state: State) -> LeftOut:
    """In a linear Gaussian model an entry of leverage h, left out, has the error r / (1 - h).

    The variance of its prediction grows from h to h / (1 - h) times the noise. An entry has a leverage
    on its row and one on its column, and each acts so.
    """
    size = min(max(_PER_COLUMN * setting.request.entries.shape[1], _LEAST_SAMPLE), _MOST_SAMPLE)

    def sample(entries: Entries) -> tuple[Array, Array, Array, Array]:
        as_given = entries.T if setting.transposed else entries
        i, j, y, w = as_given.sample(size, np.random.default_rng(0))
        return *setting.oriented(i, j), y, w

    i, j, y, w = sample(state.entries)
    targets = state.targets.entries
    return _left_out(
        setting, state, i, j, y, w, w if targets is state.entries else sample(targets)[3]
    )


def left_out_predictions(
    setting: Setting, state: State, i: Array, j: Array, values: Array
) -> Array:
    """For these entries of weight 1, whose variables are not rows. All is in the data's terms.

    A saturated entry gets NaN.
    """
    (i, j), cols = setting.oriented(i.astype(np.int32), j.astype(np.int32)), state.cols.model
    centres, ones = setting.shift + cols.centres.take(j), np.ones(len(values))
    y = (values - centres) / (setting.scale * cols.scales.take(j))
    left_out = _left_out(setting, state, i, j, y, ones, ones)
    predictions = np.where(left_out.saturated, np.nan, values - left_out.errors)
    return np.asarray(centres + cols.trust.take(j) * (predictions - centres))


def _left_out(
    setting: Setting, state: State, i: Array, j: Array, y: Array, w: Array, fitted_weights: Array
) -> LeftOut:
    """For entries on the working scale, with their own weights and those that the likelihood gave them."""
    rows, cols = state.rows.model, state.cols.model
    x, z = rows.posterior.means, cols.posterior.means
    residuals = y - kernels.predict(i, j, x[:, :-1], z[:, :-1]) - x[i, -1] - z[j, -1]
    noise, *terms = variance_terms(rows, cols, i, j)
    most = _MOST_LEVERAGE["full" if rows.posterior.full else "diagonal"]
    leverages = np.minimum(np.array(terms) * fitted_weights / noise, most)
    errors = residuals / np.prod(1 - leverages, axis=0)
    variances = noise * (1 / w + np.sum(leverages / (1 - leverages), axis=0) / fitted_weights)

    scales = setting.scale * cols.scales.take(j)
    values = setting.shift + cols.centres.take(j) + scales * y
    deviations, credence = scales * np.sqrt(variances), np.minimum(fitted_weights / w, 1)
    saturated = leverages.max(axis=0) >= _MOST_LEVERAGE["full"]
    return LeftOut(
        setting.oriented(i, j)[1], values, scales * errors, deviations, credence, saturated
    )


def error_quantiles(left_out: LeftOut, likelihood: Likelihood) -> Array:
    """Of |error| / deviation, at `LEVELS`."""
    ratios = np.abs(left_out.errors) / left_out.deviations
    if np.quantile(ratios, 0.9) < 1:  # entries that are fitted exactly say nothing of the holes
        ratios = ratios[:0]
    levels = (np.arange(_PRIOR_ERRORS) + 0.5) / _PRIOR_ERRORS
    return np.asarray(
        np.quantile(np.append(ratios, list(map(likelihood.multiplier, levels))), LEVELS)
    )
