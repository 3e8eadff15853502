"""From the last state of `complete` to its fit, with intervals calibrated on left-out entries."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.bayes.lines import Lines
from rankfill.completion.bayes.start import Start
from rankfill.completion.problem import Problem
from rankfill.iteration import Report
from rankfill.linalg import LowRank
from rankfill.model import Fit
from rankfill.model.bayes.posterior import LEVELS, Posterior
from rankfill.observations import Entries


def finish(
    problem: Problem, start: Start, report: Report, bounds: tuple[float, float] | None
) -> Fit:
    state = start.state
    rows, cols = (state.cases, state.variables)[:: -1 if start.rows_are_variables else 1]
    # The cases' spreads are stale; and the rows go last, so that `transform` reproduces them.
    for own, other in [(cols, rows)] * (cols is state.cases) + [(rows, cols)]:
        own.side.infer(own.entries, other.side, own.prior_means, steps=4)
    both_biased = rows.biased and cols.biased
    origins = [
        _average_line(lines) if both_biased else np.zeros(state.rank + 1) for lines in (rows, cols)
    ]
    weight = state.unit
    posterior = Posterior(
        rows.side, cols.side, start.shift, start.scale, weight, origins[0], origins[1], LEVELS
    )
    posterior.quantiles = _calibrate(posterior, rows.entries, problem.rng)

    left, row_bias = posterior.parts(rows.side, *origins)
    right, col_bias = posterior.parts(cols.side, *origins[::-1])
    mean, variables = posterior.offset(), state.variables.side
    if variables.units is not None:
        # The variables' biases hold their whole centres. Give `mean` a typical one, if that does not
        # round away the variable in the smallest units.
        bias = row_bias if state.variables is rows else col_bias
        limit = 1e3 * np.hypot(variables.centres, variables.scales).min()
        mean = float(np.clip(problem.shift, -limit, limit))
        bias -= mean
        (col_bias if state.variables is rows else row_bias)[:] = 0
    u, s, vt = LowRank.of_product(left.astype(problem.dtype), right.astype(problem.dtype))
    noise = np.average(variables.scales**2 / variables.precision, weights=state.variables.counts)
    return problem.describe(
        low_rank=LowRank(u, (s * start.scale).astype(problem.dtype), vt),
        mean=mean,
        row_bias=row_bias,
        col_bias=col_bias,
        row_scale=rows.side.scales,
        col_scale=cols.side.scales,
        report=report,
        fold_in=posterior,
        bounds=bounds,
        noise=start.scale * float(np.sqrt(noise / weight)),
    )


def _average_line(lines: Lines) -> Array:
    shares = (lines.counts / lines.counts.sum()).astype(lines.side.means.dtype)
    return kernels.inner(shares[:, None], lines.side.means).ravel()


def _calibrate(posterior: Posterior, entries: Entries, rng: np.random.Generator) -> Array:
    """The quantiles of |error| / deviation that entries would have had, each left out in turn.

    In a linear Gaussian model an entry of leverage h, left out, has the error r / (1 - h), and the
    doubt of its prediction grows from h to h / (1 - h) times the noise. The row and the column each
    contribute so. With few entries the quantiles lean on the Gaussian's.
    """
    i, j, y, w = entries.sample(20_000, rng)
    x, z = posterior.rows.means, posterior.cols.means
    residuals = y - kernels.predict(i, j, x[:, :-1], z[:, :-1]) - x[i, -1] - z[j, -1]
    noise, *predictive_variances = posterior.variance_terms(i, j)
    leverages = np.minimum(np.array(predictive_variances) * w / noise, 0.999)
    growth = 1 + np.sum(leverages / (1 - leverages), axis=0)
    ratios = np.abs(residuals) * np.sqrt(growth * w / noise)
    # The variables' priors and noise levels were learned from these entries too, which flatters a
    # short table (by about half the mean leverage of its variables, as measured on real ones).
    ratios *= 1 + leverages[int(np.isfinite(posterior.cols.noise_count))].mean() / 2
    gaussian = [NormalDist().inv_cdf(0.5 + (step + 0.5) / 40) for step in range(20)]
    if np.quantile(ratios, 0.9) < 1:  # entries that are fitted exactly say nothing of the holes
        ratios = ratios[:0]
    return np.asarray(np.quantile(np.append(ratios, gaussian), LEVELS))
