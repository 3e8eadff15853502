"""One sweep of variational Bayes, and the bound that it lowers. docs/model.md derives both."""

import copy
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rankfill.checks import Array
from rankfill.completion.bayes.axis_state import AxisState, Moments
from rankfill.completion.bayes.regression_step import learn_regression
from rankfill.model.bayes.likelihoods import Likelihood
from rankfill.observations import Entries

_RELAXATION = 1.2  # each axis overshoots, since the other will follow
_CG_STEPS = 2  # for a row under diagonal covariances; few, since the next sweep goes on from there


class State:
    """A fit in progress, on the working scale. The columns are the axis that has noise levels.

    A sweep infers the rows first, so only the columns' covariances are needed between sweeps.
    """

    def __init__(
        self,
        entries: Entries,
        rows: AxisState,
        cols: AxisState,
        likelihood: Likelihood,
        floor: float,
    ) -> None:
        self.entries, self.rows, self.cols = entries, rows, cols
        self.targets = likelihood.targets(entries, rows.model, cols.model, learn=False)
        self.weight = entries.with_capped_weights.mean_weight  # of a typical entry
        self.noise_floor = floor * self.weight  # the variance that rounding alone leaves
        self.bound = math.inf
        self.snr = np.zeros(0)  # of each component, over the detection threshold
        self.pruning = False  # whether some component is on its way out
        self.temperature = 1.0  # the next sweep takes the noise variance times this

    @property
    def rank(self) -> int:
        return self.cols.model.posterior.size - 1

    @property
    def noise(self) -> float:
        """The variance of a typical entry's noise, where the values have about 1."""
        return self.cols.model.noise.variance / self.weight

    @property
    def exact(self) -> bool:
        return self.noise * self.weight <= 2 * self.noise_floor

    def copy(self) -> State:
        twin = copy.copy(self)
        twin.rows, twin.cols = self.rows.copy(), self.cols.copy()
        return twin

    def learn_targets(self) -> None:
        """Let the likelihood answer the last sweep."""
        likelihood, rows, cols = self.targets.likelihood, self.rows.model, self.cols.model
        self.targets = likelihood.targets(self.entries, rows, cols, learn=True)

    def convert(self, dtype: DTypeLike) -> None:
        if self.cols.means.dtype != dtype:
            self.rows.convert(dtype)
            self.cols.convert(dtype)

    def settle(self, columns_last: bool) -> None:
        """After the last sweep: the rows need covariances again, and the data's rows go last, so that
        fold-in reproduces them. A column without entries stands at its prior mean."""
        rows, cols, entries = self.rows, self.cols, self.targets.entries
        empty = cols.counts == 0
        cols.means[empty] = 0 if cols.prior_means is None else cols.prior_means[empty]
        rows.model.infer(entries, cols.model, rows.prior_means, cg_steps=2 * _CG_STEPS)
        if columns_last:
            cols.model.infer(entries.T, rows.model, cols.prior_means, cg_steps=2 * _CG_STEPS)


class Statistics(NamedTuple):
    """What a sweep has summed for one axis, from which its priors are learned."""

    moments: Moments
    evidence: Array  # for the regression of each coordinate


def sweep(state: State, plain: bool = False) -> tuple[Statistics, Statistics]:
    """Update each posterior in turn, and set `state.bound`.

    That is minus the evidence lower bound, less (entries / 2) log(2 pi) and the logs of the weights. A
    `plain` sweep takes exact steps under fixed priors, and so cannot raise it. Otherwise the means are
    over-relaxed, and each axis's regression is learned before the other axis answers.
    """
    rows, cols, targets = state.rows, state.cols, state.targets
    temperature, state.temperature = state.temperature, 1.0
    relaxation = 1.0 if plain or math.isinf(state.bound) else _RELAXATION
    bound, statistics = targets.bound_term, []
    for own, other, entries in ((rows, cols, targets.entries), (cols, rows, targets.entries.T)):
        losses, log_determinant = own.model.infer(
            entries,
            other.model,
            own.prior_means,
            cg_steps=_CG_STEPS,
            relaxation=relaxation,
            temperature=temperature,
        )
        moments = own.moments()
        bound += own.bound_term(moments, log_determinant)
        evidence = np.zeros(0)
        if own.features is not None and not plain:
            evidence = learn_regression(own, moments)
            moments = own.moments()
        statistics.append(Statistics(moments, evidence))
    losses = np.maximum(losses, state.noise_floor * cols.counts)
    noise = cols.model.noise if plain else cols.model.noise.learned(losses, cols.counts)
    cols.model.noise = noise = noise.inferred(losses, cols.counts)
    bound += noise.bound_term(losses, cols.counts)
    state.bound = bound
    return statistics[0], statistics[1]
