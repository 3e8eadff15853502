"""The state that `complete` starts from: read off the data, or carried over from an earlier fit."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

import numpy as np

from rankfill.checks import Array
from rankfill.completion.bayes.lines import Lines
from rankfill.completion.bayes.survey import pattern_bases, survey
from rankfill.completion.bayes.variational import PINNED, Variational
from rankfill.completion.problem import Problem, warn_of_empty_lines
from rankfill.kernels.rows.posterior import pack
from rankfill.linalg import LowRank
from rankfill.model import Fit
from rankfill.model.bayes.features import Regression, side_information
from rankfill.model.bayes.posterior import Posterior, Side
from rankfill.model.bayes.units import Units
from rankfill.observations import Axis, Entries


class Start(NamedTuple):
    state: Variational
    rows_are_variables: bool
    shift: float
    scale: float
    bounded: tuple[bool, bool]
    warm: bool


def begin(problem: Problem, row_features: Any, col_features: Any, max_rank: int) -> Start:
    data = problem.data.without_zero_weights()
    axes = data.row_axis, data.col_axis
    given = [
        side_information("row_features", row_features, axes[0]),
        side_information("col_features", col_features, axes[1]),
    ]
    entries = data.entries(data.dtype)
    described = [part.shape[1] > 0 for part in given]
    warn_of_empty_lines(data, entries, [not each for each in described])
    found = survey(entries.with_capped_weights, described, problem.rng)
    flipped, units = found.rows_are_variables, found.units
    summary = entries.with_capped_weights.summary
    shift, scale = (summary.mean, summary.deviation or 1.0) if units is None else (0.0, 1.0)

    init = problem.init
    earlier = init.fold_in if init is not None and isinstance(init.fold_in, Posterior) else None
    if (
        earlier is not None
        and earlier.rows.size <= max_rank + 1
        and abs(shift - earlier.shift) + abs(scale - earlier.scale) < 0.5 * scale
        and _carries_over(earlier, flipped, units, given)
    ):
        shift, scale = earlier.shift, earlier.scale
    else:
        earlier = None

    # Until the noise proves to be tiny, float32's rounding is lost in it.
    dtype = np.dtype(np.float32) if len(data) > 5e4 else problem.dtype
    sides = [_blank_side(axis.size, dtype) for axis in axes]
    variables = sides[not flipped]
    entries = entries.in_units(shift, scale)
    if units is not None:
        own = entries if flipped else entries.T
        variables.units, (variables.centres, variables.scales) = units, units.of(own)
        own = own.standardized(variables.centres, variables.scales)
        entries = own if flipped else own.T
    views, biased = (entries, entries.T), [units is None or side is variables for side in sides]

    if init is not None and earlier is not None:
        features = _carry_over(init, earlier, axes, sides, views, given)
    else:
        features = _start_cold(
            sides,
            (entries.with_capped_weights, entries.with_capped_weights.T),
            given,
            biased,
            variables,
            problem.rng,
        )
    rows, cols = map(Lines, sides, views, features, biased)
    floor = 1e-12 if problem.dtype == np.float32 else 1e-19
    state = Variational(
        *((cols, rows) if flipped else (rows, cols)),
        floor * entries.with_capped_weights.mean_weight,
    )
    if init is not None and earlier is None:
        x = problem.start().low_rank.leading(max_rank)
        left, right = (
            f * np.sqrt(problem.scale / scale) / side.scales[:, None]
            for f, side in zip(x.factors(), sides, strict=True)
        )
        state.add(LowRank.of_product(*((right, left) if flipped else (left, right))))
    return Start(state, flipped, shift, scale, found.bounded, earlier is not None)


def _blank_side(count: int, dtype: np.dtype[np.floating]) -> Side:
    means, spreads = np.zeros((count, 1), dtype), np.zeros((count, 1), dtype)
    return Side(
        means, spreads, False, np.ones(count), np.array([PINNED]), np.zeros(count), np.ones(count)
    )


def _start_cold(
    sides: list[Side],
    views: tuple[Entries, Entries],
    given: list[Array],
    biased: list[bool],
    variables: Side,
    rng: np.random.Generator,
) -> list[Array | None]:
    """Rank 0, with damped means for biases. Returns each side's features."""
    features: list[Array | None] = [None, None]
    bases, weight = pattern_bases(views[0], rng), views[0].mean_weight
    for own in (1, 0) if variables is sides[0] else (0, 1):  # the variables last
        side, other, entries = sides[own], sides[1 - own], views[own]
        ridge = np.full(len(side.means), 3 * weight if biased[own] else 1 / PINNED)
        loss, _ = entries.solve_rows(
            side.means[:, :0],
            other.means[:, :0],
            ridge,
            side.means[:, 0],
            other.means[:, 0],
            cg_steps=1,
        )
        if biased[own]:
            side.prior_variances[0] = max(np.mean(side.means**2, dtype=np.float64), 0.01)
        if bases[own] is not None or given[own].shape[1]:
            side.regression, features[own] = Regression.plan(entries, bases[own], given[own])
            width = len(side.regression.coefficients)
            side.regression.coefficients = np.zeros((width, 1))
            side.regression.variances = 0.3 * side.prior_variances / width
    variables.noise = max(loss / len(views[0]), 1e-6 * weight)
    variables.precision /= variables.noise
    return features


def _carries_over(
    earlier: Posterior, flipped: bool, units: Units | None, given: list[Array]
) -> bool:
    """Whether the data still has the form of the model that was fitted."""
    sides = earlier.rows, earlier.cols
    widths = [
        0 if side.regression is None else len(side.regression.given_centres) for side in sides
    ]
    variables = sides[not flipped]
    same_units = (variables.units is None) == (units is None)
    return (
        bool(np.isfinite(variables.noise_count))
        and same_units
        and widths == [g.shape[1] for g in given]
    )


def _carry_over(
    init: Fit,
    earlier: Posterior,
    axes: tuple[Axis, Axis],
    sides: list[Side],
    views: tuple[Entries, Entries],
    given: list[Array],
) -> list[Array | None]:
    """Known lines keep their posteriors, and new ones start from the prior."""
    features: list[Array | None] = [None, None]
    sources = init.row_axis, init.col_axis
    for own, old in enumerate((earlier.rows, earlier.cols)):
        side, axis, source = sides[own], axes[own], sources[own]
        dtype, new = side.means.dtype, ~axis.carry(source, np.ones(source.size, bool))
        side.means = axis.carry(source, old.means).astype(dtype)
        side.spreads = axis.carry(source, old.spreads).astype(dtype)
        side.spreads[new] = pack(np.diag(old.prior_variances)) if old.full else old.prior_variances
        side.precision = np.where(new, 1 / old.noise, axis.carry(source, old.precision))
        side.full, side.prior_variances = old.full, old.prior_variances.copy()
        side.noise, side.noise_count = old.noise, old.noise_count
        if old.regression is not None:
            side.regression = regression = copy.deepcopy(old.regression)
            if regression.basis is not None:
                regression.basis = axes[1 - own].carry(sources[1 - own], regression.basis)
            features[own] = regression.features(views[own], given[own])
    return features
