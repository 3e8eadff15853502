"""What `complete` reads off the data before it fits: which side holds the variables, and in what units."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels import scaled
from rankfill.model.bayes.units import Units, line_scales
from rankfill.observations import Entries

_PATTERN_FEATURES = 32


class Survey(NamedTuple):
    rows_are_variables: bool  # each variable has a noise level, and perhaps units, of its own
    units: Units | None
    bounded: tuple[bool, bool]  # whether the least and the greatest value are limits of the scale


class _Lines(NamedTuple):
    """Each line of one side as a Gaussian of its own."""

    evidence: float  # for that model, by the Bayesian information criterion
    counts: Array
    means: Array
    deviations: Array
    scales: Array
    typical: float

    @classmethod
    def of(cls, entries: Entries, overall: float) -> _Lines:
        used = entries.counts() > 0
        counts, (_, means, deviations) = entries.counts()[used], entries.moments()[:, used]
        spread = deviations > 0
        typical = (
            math.exp(np.average(np.log(deviations[spread]), weights=counts[spread]))
            if spread.any()
            else overall
        )
        scales = line_scales(counts, deviations, typical)
        # What a line's entries gain from its own scale, less the cost of naming its mean and scale.
        sizes = np.where(spread | (counts < 2), scales, 0.1 * typical)
        costs = np.log1p(np.abs(means - np.median(means)) / sizes) + np.log1p(
            np.abs(np.log(sizes / typical))
        )
        gains = counts * (math.log(overall) - np.log(sizes)) - costs - np.log(counts)
        return cls(float(gains.sum()), counts, means, deviations, scales, typical)


def survey(entries: Entries, described: Sequence[bool], rng: np.random.Generator) -> Survey:
    """`described` says which sides have features."""
    overall = entries.summary.deviation or 1.0
    sample = entries.sample(2000, rng)[2]
    on_levels = len(np.unique(sample)) <= min(32, len(sample) // 8)
    rows, cols = _Lines.of(entries, overall), _Lines.of(entries.T, overall)
    # Tables have their variables in columns, and rarely far more variables than cases.
    margin = 2.5 * len(entries) if len(rows.counts) > 2 * len(cols.counts) else 5
    flipped = rows.evidence > cols.evidence + margin
    lines = rows if flipped else cols

    # Lines in the same units differ in size too, raters and the lines of any low-rank matrix among
    # them. Standardising those would blur what they share, and what their features predict.
    logs = np.log(lines.scales / lines.typical)
    tolerance = 2 if on_levels or described[not flipped] else 1
    unlike = np.std(logs) > tolerance or np.ptp(logs) > 4.5 * tolerance
    apart = overall > 5 * lines.typical and np.median(lines.counts) >= 3
    dense = len(entries) > 0.2 * math.prod(entries.shape)
    constant_from = math.inf if on_levels and not dense else 10 if on_levels else 2
    constant = np.any((lines.deviations == 0) & (lines.counts >= constant_from))
    # Many values share a few levels on a rating scale, and the lowest level in counts.
    floored = on_levels or np.count_nonzero(sample == sample.min()) >= max(20, 0.05 * len(sample))
    units = Units(float(np.median(lines.means)), lines.typical, constant_from)
    return Survey(
        flipped, units if unlike or apart or constant else None, (bool(floored), on_levels)
    )


def pattern_bases(entries: Entries, rng: np.random.Generator) -> tuple[Array | None, Array | None]:
    """Who rated what is information: bases in which the rows' and the columns' patterns are read.

    They are rough singular vectors of the 0/1 pattern, normalised by its degrees. The first vector
    only repeats the degrees. Nearly full and small patterns have too little to tell.
    """
    if len(entries) > 0.2 * math.prod(entries.shape) or min(entries.shape) < 2 * _PATTERN_FEATURES:
        return None, None
    by_row, by_col = (
        np.maximum(side.counts(), 1).astype(np.float32)[:, None] ** -0.5
        for side in (entries, entries.T)
    )
    pattern = kernels.Callbacks(
        entries.shape,
        lambda x: scaled(entries.pattern_product(scaled(x, by_col)), by_row),
        lambda x: scaled(entries.T.pattern_product(scaled(x, by_row)), by_col),
    )
    operator, seed = kernels.Operator(pattern, np.dtype(np.float32)), int(rng.integers(2**63))
    u, _, v, _, _ = kernels.truncated_svd(operator, _PATTERN_FEATURES, -1, 1e-2, 4, None, seed)
    return scaled(v[:, 1:], by_col), scaled(u[:, 1:], by_row)
