"""Factorisation under the absolute loss, by reweighted alternating least squares."""

import math

import numpy as np

from rankfill import kernels
from rankfill.completion.problem import Estimate
from rankfill.completion.ridge.factorization import Factors
from rankfill.iteration import Controls, Loop, Report
from rankfill.model.ridge import smoothings
from rankfill.observations import Entries


def solve_absolute(
    entries: Entries,
    lam: float,
    start: Estimate,
    controls: Controls,
    *,
    by_count: bool = False,
    power: float = 1.0,
) -> tuple[Estimate, Report]:
    """Minimise sum w |r| + lam sum_k s_k^power / power, plus the biases' ridge.

    Both terms lie below quadratics that touch them at the current point: an entry gets the weight
    w / |r|, and a direction the ridge lam s^(power - 1). Residuals count as at least `smoothing`,
    which falls from sweep to sweep.
    """
    state, loop = Factors(entries, start, by_count), Loop(controls)
    state.rebalance()

    def objective() -> float:
        loss = entries.absolute_loss(state.left, state.right, state.row_bias, state.col_bias)
        return float(loss + lam * (np.sum(state.s**power) / power + 0.5 * state.bias_size()))

    schedule = smoothings(entries.median_size())
    for sweep in loop:
        smoothing, dtype = schedule[min(sweep, len(schedule) - 1)], state.left.dtype
        # A ridge on one direction is a plain one on that direction rescaled.
        root = (state.s + 1e-12) ** ((power - 1) / 2)
        factors, biases = [state.left, state.right], (state.row_bias, state.col_bias)
        for axis, rows in enumerate((entries, entries.T)):
            other = 1 - axis
            x = kernels.convert(factors[axis], dtype, root)
            z = kernels.convert(factors[other], dtype, 1 / root)
            ridge = state.ridge(axis, lam)
            rows.solve_rows(x, z, ridge, biases[axis], biases[other], smoothing=smoothing)
            factors[axis] = kernels.convert(x, dtype, 1 / root)
        state.left, state.right = factors
        state.rebalance()
        value = objective()
        loop.record(value, loop.decrease(value) if sweep >= len(schedule) else math.inf)
    estimate = state.estimate()
    return estimate._replace(slopes=estimate.low_rank.s ** (power - 1)), loop.report(objective())
