"""The state that a fit starts from: read off the data, or carried over from an earlier fit."""

from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from rankfill.completion.bayes.components import add_components
from rankfill.completion.bayes.features import with_features
from rankfill.completion.bayes.setting import Setting
from rankfill.completion.bayes.sweep import State
from rankfill.linalg import LowRank
from rankfill.model import Fit
from rankfill.model.bayes.axis import AxisModel
from rankfill.model.bayes.model import BayesModel
from rankfill.model.bayes.posterior import FactorPosterior
from rankfill.model.bayes.priors import NO_BIAS, NoiseLevels, Prior
from rankfill.model.bayes.priors.noise import LEAST_STRENGTH
from rankfill.observations import Axis

_FLOAT32_FROM = 50_000  # entries. Until the noise proves to be tiny, its rounding is lost in it.
_BIAS_RIDGE = 3.0  # the first biases are means over so many more entries of 0
_CENTRE_VARIANCE = 1.0  # a variable's true mean is within about a deviation of its entries' mean
_LEAST_BIAS_VARIANCE = 0.01  # at the start, so that a bias which the components hide can still grow
# The noise variance that rounding alone leaves, in float32 and in float64
_FLOAT32_FLOOR = 1e-12
_FLOAT64_FLOOR = 1e-19


def start(setting: Setting) -> tuple[State, bool]:
    """The state, and whether it continues an earlier posterior."""
    entries, init, wanted = setting.entries, setting.request.init, setting.request.problem.dtype
    dtype = np.float32 if len(entries) > _FLOAT32_FROM else wanted
    carried = None if init is None else _carried_over(setting, init, dtype)
    rows, cols = carried or _rank_zero(setting, dtype)
    if setting.standardiser is not None:
        rows.prior.variances[-1], cols.prior.variances[-1] = NO_BIAS, _CENTRE_VARIANCE
        cols.standardiser = setting.standardiser
    floor = _FLOAT32_FLOOR if wanted == np.float32 else _FLOAT64_FLOOR
    state = State(entries, *with_features(setting, rows, cols), setting.likelihood, floor)
    if init is not None and carried is None:
        add_components(state, _directions_of_init(setting))
    return state, carried is not None


def _rank_zero(setting: Setting, dtype: DTypeLike) -> tuple[AxisModel, AxisModel]:
    """With damped means for biases, unless the standardiser has taken those out."""
    (m, n), weight = setting.entries.shape, setting.entries.with_capped_weights.mean_weight
    rows, cols = (
        AxisModel(
            FactorPosterior.at(np.zeros((len(noise.precisions), 1), dtype)),
            Prior(np.ones(1)),
            noise,
        )
        for noise in (NoiseLevels.alike(m), NoiseLevels.alike(n, weight, LEAST_STRENGTH))
    )
    if setting.standardiser is not None:
        return rows, cols
    targets = setting.likelihood.targets(setting.entries, rows, cols, learn=False)
    entries = targets.entries.with_capped_weights
    for own, other, view in ((rows, cols, entries), (cols, rows, entries.T)):
        x, z = own.posterior.means, other.posterior.means
        ridge = np.full(len(x), _BIAS_RIDGE * weight)
        loss, _ = view.solve_rows(x[:, :0], z[:, :0], ridge, x[:, 0], z[:, 0], cg_steps=1)
        own.prior = Prior(np.array([max(np.mean(x**2, dtype=np.float64), _LEAST_BIAS_VARIANCE)]))
    cols.noise = NoiseLevels.alike(n, max(loss / len(entries), 1e-6 * weight), LEAST_STRENGTH)
    return rows, cols


def _carried_over(
    setting: Setting, init: Fit, dtype: DTypeLike
) -> tuple[AxisModel, AxisModel] | None:
    """None unless `init` is a model of the same form. Known rows and columns keep their posteriors."""
    earlier, data = init.model, setting.request.problem.data
    if not isinstance(earlier, BayesModel):
        return None
    if (earlier.variables, earlier.noise_by) != (setting.variables, setting.noise_by):
        return None
    size = earlier.rows.posterior.size
    leading = np.eye(size)[:, [*range(min(size - 1, setting.request.max_rank)), -1]]

    def carried(old: AxisModel, source: Axis, axis: Axis) -> AxisModel:
        posterior = old.posterior.in_form(full=False).transformed(leading)
        variances = (posterior.means**2 + posterior.covariances).mean(axis=0, dtype=np.float64)
        known = axis.carry(source, np.ones(source.size, bool))
        means = axis.carry(source, posterior.means)
        covariances = np.where(known[:, None], axis.carry(source, posterior.covariances), variances)
        precisions = np.where(
            known, axis.carry(source, old.noise.precisions), 1 / old.noise.variance
        )
        posterior = FactorPosterior(means, covariances, False).astype(dtype)
        return AxisModel(posterior, Prior(variances), replace(old.noise, precisions=precisions))

    return setting.oriented(
        carried(earlier.rows, init.row_axis, data.row_axis),
        carried(earlier.cols, init.col_axis, data.col_axis),
    )


def _directions_of_init(setting: Setting) -> LowRank:
    """The low-rank part of any earlier fit, on the working scale."""
    problem, standardiser = setting.request.problem, setting.standardiser
    earlier = problem.start().low_rank.leading(setting.request.max_rank)
    left, right = setting.oriented(*earlier.factors(np.float64))
    right *= problem.scale / setting.scale
    if standardiser is not None:
        right *= (standardiser.varies / standardiser.scales)[:, None]
    return LowRank.of_product(left, right)
