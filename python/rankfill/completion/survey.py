"""What `complete` reads off the data before it fits: which side holds the variables, and in what units."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.model.units import Units, line_scales
from rankfill.observations import Entries

_PATTERN_FEATURES = 32


class Survey(NamedTuple):
    rows_are_variables: bool  # each variable has a noise level, and perhaps units, of its own
    units: Units | None
    on_levels: bool  # many values share a few levels, as on a rating scale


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
        # The first two entries of a line only set its mean and scale; the rest gain from them.
        sizes = np.where(spread, scales, 0.1 * typical)
        gains = np.maximum(counts - 2, 0) * (math.log(overall) - np.log(sizes)) - np.log(counts)
        return cls(float(gains.sum()), counts, means, deviations, scales, typical)


def survey(
    entries: Entries, overall: float, described: Sequence[bool], rng: np.random.Generator
) -> Survey:
    """`overall` is the deviation of all values, or 1. `described` says which sides have features."""
    sample = entries.sample(2000, rng)[2]
    on_levels = len(np.unique(sample)) <= min(32, len(sample) // 8)
    rows, cols = _Lines.of(entries, overall), _Lines.of(entries.T, overall)
    # Tables have their variables in columns, unless the evidence is plain.
    flipped = rows.evidence > cols.evidence + 5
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
    units = Units(float(np.median(lines.means)), lines.typical, constant_from)
    return Survey(flipped, units if unlike or apart or constant else None, on_levels)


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
        lambda x: by_row * entries.pattern_product(by_col * x),
        lambda x: by_col * entries.T.pattern_product(by_row * x),
    )
    operator, seed = kernels.Operator(pattern, np.dtype(np.float32)), int(rng.integers(2**63))
    u, _, v, _, _ = kernels.truncated_svd(operator, _PATTERN_FEATURES, -1, 1e-2, 4, None, seed)
    return by_col * v[:, 1:], by_row * u[:, 1:]
