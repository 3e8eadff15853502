"""Fitting the model that the data seems to call for, and letting left-out entries overrule it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankfill.completion.bayes.column_check import harms_a_column
from rankfill.completion.bayes.held_out import LeftOut, leave_one_out
from rankfill.completion.bayes.iterate import iterate
from rankfill.completion.bayes.request import Request
from rankfill.completion.bayes.setting import Setting
from rankfill.completion.bayes.sweep import State
from rankfill.completion.problem import rough
from rankfill.iteration import Controls, Loop
from rankfill.model.bayes.likelihoods import LIKELIHOODS, Likelihood
from rankfill.model.bayes.posterior import mean_factors
from rankfill.observations import medians
from rankfill.observations.medians import Medians

# Where the noise is below this share of the variance, loadings decide the scales of variables.
_LITTLE_NOISE = 1e-2
# Up to this variance of the log noise levels, one scale serves as well as units of their own.
_UNEVEN_NOISE = 1.0
# Gaussian noise seldom passes its expected largest value by so many deviations.
_TAIL_MARGIN = 1.0
# No ordinary tail leaves such a ratio between successive distances from the median.
_GAP = 12.0
# Gross errors have lost their weight after so many sweeps.
_TRIAL_SWEEPS = 6
# A trial takes at least so many entries, which hold dozens of gross errors if 1% are such.
_TRIAL_ENTRIES = 8000
# It also takes so many for each variable, to learn its loadings.
_TRIAL_PER_VARIABLE = 60
# At a weight of 1/2 two models are equally good, and gross errors bring it to 0. Left-out errors
# flatter a model that reweights its entries, and real heavy tails then reach about 0.3.
_BEATEN_BELOW = 0.15


class Candidate(NamedTuple):
    setting: Setting
    state: State
    loop: Loop
    left_out: LeftOut

    @classmethod
    def fit(cls, request: Request, likelihood: Likelihood, controls: Controls) -> Candidate:
        setting, loop = Setting.of(request, likelihood), Loop(controls)
        state = iterate(setting, loop)
        return cls(setting, state, loop, leave_one_out(setting, state))


def select(request: Request, noise: str | None, controls: Controls) -> Candidate:
    if noise is not None:
        return _safe_fit(request, LIKELIHOODS[noise](), controls)
    default, *others = (kind() for kind in LIKELIHOODS.values())
    best = _safe_fit(request, default, controls)
    if best.loop.interrupted:
        return best
    heavy_tails = _has_heavy_tails(best)
    if not heavy_tails and not _may_hide_a_gap(best):
        return best
    robust = medians.of_rows(request.entries.T)
    for likelihood in others:
        if robust.gaps.max() > _GAP or (heavy_tails and _wins_trial(best, likelihood, controls)):
            rival = _safe_fit(request, likelihood, controls)
            if _blend_weight(best.left_out, rival.left_out, robust) < _BEATEN_BELOW:
                best = rival
    return best


def _safe_fit(request: Request, likelihood: Likelihood, controls: Controls) -> Candidate:
    """The variables are detected without components, so the fit may show that choice to be wrong."""
    found = Candidate.fit(request, likelihood, controls)
    if request.variables is not None or request.noise_by is not None or found.loop.interrupted:
        return found
    if _is_harmful(found):
        return Candidate.fit(replace(request, variables="columns"), likelihood, controls)
    variables = _other_units(found)
    if variables is None:
        return found
    rival = Candidate.fit(replace(request, variables=variables), likelihood, controls)
    likelier = rival.left_out.log_densities().sum() > found.left_out.log_densities().sum()
    return rival if likelier and not _is_harmful(rival) else found


def _is_harmful(candidate: Candidate) -> bool:
    """Columns in their own units cannot be harmed by the others' sizes, so they are the fallback."""
    setting, state, _, left_out = candidate
    return setting.variables != "columns" and harms_a_column(setting, state, left_out)


def _other_units(candidate: Candidate) -> str | None:
    """A variable that varies little may be in small units, or may hardly load on any component. Only
    its noise tells which, so this names the other reading where the noise levels call for it."""
    setting, state = candidate.setting, candidate.state
    if state.exact:
        return None
    if setting.variables != "shared":
        return "shared" if state.noise < _LITTLE_NOISE else None
    log_variances = -np.log(state.cols.model.noise.precisions)
    uneven = np.cov(log_variances, fweights=state.cols.counts, ddof=0) > _UNEVEN_NOISE
    return setting.noise_by if uneven else None


def _largest_normal(count: int) -> float:
    return math.sqrt(2 * math.log(count + 1)) + _TAIL_MARGIN


def _has_heavy_tails(candidate: Candidate) -> bool:
    """Left-out errors show a gross error that the fit has absorbed, and all residuals a rare one."""
    state, left_out = candidate.state, candidate.left_out
    if state.exact or candidate.setting.request.on_levels:
        return False
    limit = _largest_normal(len(state.entries))
    if np.any(np.abs(left_out.errors) > limit * left_out.deviations):
        return True
    left, right = mean_factors(state.rows.means, state.cols.means)
    largest = state.entries.T.largest_residuals(right, left)
    return bool(np.any(largest**2 * state.cols.model.noise.precisions > limit**2))


def _may_hide_a_gap(candidate: Candidate) -> bool:
    """A value far from all others inflates its variable's scale, or is extreme on the shared one."""
    setting = candidate.setting
    if setting.variables != "shared":
        return True
    summary = setting.request.entries.summary
    farthest = max(summary.high - summary.mean, summary.mean - summary.low)
    return farthest > (_largest_normal(len(setting.entries)) + _TAIL_MARGIN) * summary.deviation


def _wins_trial(best: Candidate, likelihood: Likelihood, controls: Controls) -> bool:
    """A few sweeps on a part of the data say whether a whole fit is worth its time."""
    request, brief = best.setting.request, rough(controls, _TRIAL_SWEEPS, controls.tol)
    wanted = max(_TRIAL_ENTRIES, _TRIAL_PER_VARIABLE * min(request.entries.shape))
    share = wanted / len(request.entries)
    part = request.entries
    if share < 0.5:  # a larger part saves nothing, since both models must be fitted to it
        part = part.thinned(share, np.random.default_rng(0))
    bare = request.bare(part, best.state.rank + 1)
    incumbent = (
        best if part is request.entries else Candidate.fit(bare, best.setting.likelihood, brief)
    )
    rival = Candidate.fit(bare, likelihood, brief)
    weight = _blend_weight(incumbent.left_out, rival.left_out, medians.of_rows(part.T))
    return weight < _BEATEN_BELOW


def _blend_weight(incumbent: LeftOut, rival: LeftOut, robust: Medians) -> float:
    """The incumbent's weight in the blend of the two that predicts left-out entries best.

    Unlike a ratio of errors, it does not depend on the noise that neither can predict. Each column
    counts in its own units. Values beyond a gap are left out: nobody wants them predicted.
    """
    j, n = rival.cols, len(robust.medians)
    distances = np.abs(rival.values - robust.medians.take(j))
    kept = distances < np.where(robust.gaps > _GAP, robust.limits, np.inf).take(j)
    per_unit = kept / np.where(robust.deviations > 0, robust.deviations, np.inf).take(j)
    counts = np.maximum(rival.by_column(kept, n), 1)
    variances = rival.by_column((distances * per_unit) ** 2, n) / counts
    per_unit /= np.sqrt(np.maximum(variances, 1)).take(j)
    errors, differences = rival.errors * per_unit, (rival.errors - incumbent.errors) * per_unit
    # The blend's error is errors - weight * differences.
    size = float(differences @ differences)
    return float(errors @ differences) / size if size > 1e-12 * len(j) else 1.0
