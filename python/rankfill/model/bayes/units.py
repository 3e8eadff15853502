"""Lines, such as a table's columns, that each come in units of their own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankfill.checks import Array
from rankfill.observations import Entries


@dataclass(frozen=True, eq=False)
class Units:
    """The rule that gives a line its centre and scale, from its own entries."""

    centre: float  # for a line without entries
    scale: float  # for a line without spread; the others are drawn to it as by one more entry
    constant_from: float  # so many equal entries, and no other, make a line a constant

    def of(self, entries: Entries) -> tuple[Array, Array]:
        _, means, deviations = entries.with_capped_weights.moments()
        counts = entries.counts()
        scales = line_scales(counts, deviations, self.scale)
        # Not quite zero, so that a constant line still ranks the others' lines.
        constant = (deviations == 0) & (counts >= self.constant_from)
        scales[constant] = 1e-12 * np.where(means == 0, scales.min(), np.abs(means))[constant]
        return np.where(counts > 0, means, self.centre), scales


def line_scales(counts: Array, deviations: Array, typical: float) -> Array:
    spread = deviations > 0
    own = deviations[spread] * np.sqrt(counts[spread] / (counts[spread] - 1))
    scales = np.full(len(counts), typical)
    scales[spread] = own * np.exp((np.log(typical) - np.log(own)) / counts[spread])
    return scales
