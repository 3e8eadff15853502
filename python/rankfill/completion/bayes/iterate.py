"""The loop: a sweep, then the likelihood and the priors, then the rank."""

import math

import numpy as np

from rankfill.completion.bayes.axis_state import Moments
from rankfill.completion.bayes.features import drop_if_useless
from rankfill.completion.bayes.learn import learn_variances
from rankfill.completion.bayes.rank_search import RankSearch
from rankfill.completion.bayes.setting import Setting
from rankfill.completion.bayes.start import start
from rankfill.completion.bayes.sweep import State, sweep
from rankfill.iteration import Loop

# A smaller problem is held to the tolerance of this many entries: a finer one is far below a nat.
_LEAST_ENTRIES = 300
# The priors have found their size by this iteration.
_JUDGED_FROM = 2
# Beside a smaller noise variance, float32's rounding would show.
_FLOAT32_NOISE = 1e-7
# So many multiply-adds in a sweep cost less than the loop around them.
_CHEAP = 3e7
# Up to this leverage, diagonal covariances predict as well as full ones.
_HARMLESS_LEVERAGE = 0.2
# Up to this one they do so within a few percent. In between, the cost of inverting decides.
_TOLERABLE_LEVERAGE = 0.45
# A component with a lower SNR is mostly on its way out, and its leverage with it.
_LASTING_SNR = 0.02
# Full covariances take time by the square of their size, so they have at most this one.
_MOST_FULL_SIZE = 64
# Together they have at most so many elements, whose triangles take 1 GB in float32.
_MOST_FULL_NUMBERS = 5e8


def iterate(setting: Setting, loop: Loop) -> State:
    request = setting.request
    state, warm = start(setting)
    search = RankSearch(state, request.max_rank, warm, request.problem.rng)
    leverage = 0.0  # the highest so far, so that the choice does not go back and forth
    for iteration in loop:
        state = search.state
        before, cols = state.bound, state.cols.model
        covariance = request.covariance or _choose_covariance(state, leverage)
        cols.posterior = cols.posterior.in_form(full=covariance == "full")

        statistics = sweep(state)
        state.learn_targets()
        moments = []
        for axis, (summed, evidence) in zip((state.rows, state.cols), statistics, strict=True):
            dropped = iteration >= _JUDGED_FROM and drop_if_useless(axis, evidence)
            moments.append(axis.moments() if dropped else summed)
        just_grown = math.isinf(before)  # and so fitted under too little noise
        if iteration >= _JUDGED_FROM and not just_grown:
            leverage = max(leverage, _mean_leverage(state, *moments))
        learn_variances(state, *moments)
        if state.noise < _FLOAT32_NOISE:
            state.convert(request.problem.dtype)

        bound = state.bound
        change = abs(before - bound) / max(len(state.entries), _LEAST_ENTRIES)
        in_doubt = search.review(change, iteration + 1 < loop.controls.max_iter)
        loop.record(bound, 0.0 if state.exact else math.inf if in_doubt else change)
    search.state.settle(columns_last=setting.transposed)
    return search.state


def _choose_covariance(state: State, leverage: float) -> str:
    """Diagonal ones are as good where each row and column has many entries for what it must learn."""
    (m, n), entries, size = state.entries.shape, len(state.entries), state.rank + 1
    cheap = (entries + (m + n) * size) * size**2 < _CHEAP
    affordable = size <= _MOST_FULL_SIZE and (m + n) * size**2 < _MOST_FULL_NUMBERS
    inverting = (m + n) * size / entries  # its cost, over that of summing the entries
    wanted = leverage > min(_HARMLESS_LEVERAGE * (1 + inverting), _TOLERABLE_LEVERAGE)
    return "full" if cheap or (wanted and affordable) else "diagonal"


def _mean_leverage(state: State, rows: Moments, cols: Moments) -> float:
    """The number of coordinates that the entries determine, over the number of entries."""
    lasting, determined = np.append(state.snr > _LASTING_SNR, True), 0.0
    for axis, moments in ((state.rows, rows), (state.cols, cols)):
        unexplained = moments.covariance.diagonal() / axis.model.prior.variances
        determined += float(np.sum(moments.count_of_rows - unexplained, where=lasting))
    return determined / len(state.entries)
