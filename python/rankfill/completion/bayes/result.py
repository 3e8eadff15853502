"""From the last state of a fit to the `Fit` that users get."""

from dataclasses import replace

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.bayes.axis_state import AxisState
from rankfill.completion.bayes.column_check import column_trust
from rankfill.completion.bayes.held_out import error_quantiles
from rankfill.completion.bayes.selection import Candidate
from rankfill.linalg import LowRank
from rankfill.model import Fit
from rankfill.model.bayes.model import BayesModel


def to_fit(best: Candidate) -> Fit:
    setting, state, loop, left_out = best
    problem, shared = setting.request.problem, setting.standardiser is None
    quantiles = error_quantiles(left_out, state.targets.likelihood)
    if setting.standardiser is not None and not setting.transposed:
        trust = column_trust(setting, state, left_out)
        state.cols.model.standardiser = replace(setting.standardiser, trust=trust)
    # From these origins, a bias is its row's or its column's whole average effect.
    row_origin, col_origin = (
        _average(axis) if shared else np.zeros(state.rank + 1) for axis in (state.rows, state.cols)
    )
    rows, cols = state.rows.model, state.cols.model
    units = setting.shift, setting.scale, state.weight
    model = BayesModel(
        rows, cols, state.targets.likelihood, *units, row_origin, col_origin, quantiles
    )
    by_row, by_col = model.noise_scales()
    noise = np.sqrt(
        np.average(by_row**2, weights=state.rows.counts)
        * np.average(by_col**2, weights=state.cols.counts)
        / state.weight
    )

    (left, row_bias), (right, col_bias) = model.terms(rows), model.T.terms(cols)
    mean = model.offset()
    if setting.standardiser is not None:
        # The variables' biases hold their whole centres. Give `mean` a typical one, if that does not
        # round away the variable in the smallest units, nor change the last bit of a constant.
        limit = 1e3 * np.hypot(cols.centres, cols.scales).min() * setting.standardiser.varies.all()
        mean = float(np.clip(problem.shift, -limit, limit))
        row_bias, col_bias = np.zeros(len(rows)), col_bias - mean
    if setting.transposed:
        model, left, right, row_bias, col_bias = model.T, right, left, col_bias, row_bias
    u, s, vt = LowRank.of_product(left.astype(problem.dtype), right.astype(problem.dtype))
    return problem.describe(
        low_rank=LowRank(u, (s * setting.scale).astype(problem.dtype), vt),
        mean=mean,
        row_bias=row_bias,
        col_bias=col_bias,
        row_scale=model.rows.gains,
        col_scale=model.cols.gains,
        report=loop.report(loop.history[-1]),
        model=model,
        noise=float(noise),
    )


def _average(axis: AxisState) -> Array:
    """The means of an average entry's row."""
    shares = (axis.counts / axis.counts.sum()).astype(axis.means.dtype)
    return kernels.inner(shares[:, None], axis.means).ravel()
