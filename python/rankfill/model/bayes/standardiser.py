"""The centres and scales of variables that come in units of their own."""

from dataclasses import dataclass, replace

import numpy as np

from rankfill.checks import Array
from rankfill.observations import Entries

# A priori, the scales of variables in the same units are within about a factor of e.
_LOG_SCALE_VARIANCE = 0.25
# A t interval on n - 1 values, some spent on loadings, has about 1 + 6 / n times the variance.
_INFLATION = 6.0
# After so many halvings, a constant's scale is below the rounding of a typical variable.
_MOST_HALVINGS = 60


@dataclass(frozen=True, eq=False)
class Standardiser:
    """A variable's values are its centre plus its scale times those of the model."""

    centres: Array
    scales: Array
    varies: Array  # one that never varied says nothing about a case, whatever its value there
    empty: Array  # a variable without entries has no known units, and so cannot be filled
    inflation: Array  # of predictive variances, since few entries leave the noise level uncertain
    trust: Array  # the share of the model's value that a prediction takes; the rest is the centre
    typical_centre: float
    typical_scale: float

    @classmethod
    def of(
        cls, counts: Array, means: Array, deviations: Array, typical: tuple[float, float]
    ) -> Standardiser:
        """From each variable's moments, and a typical centre and scale for those with few entries."""
        centre, scale = typical
        varies = deviations > 0
        # Each further equal value halves the scale, so that a constant soon has no noise either.
        scales = scale * 0.5 ** np.clip(counts - 1, 0, _MOST_HALVINGS)
        scales[varies] = _shrunk(counts[varies], deviations[varies], scale)
        inflation, trust = 1 + _INFLATION / np.maximum(counts, 1), np.ones(len(counts))
        return cls(
            np.where(counts > 0, means, centre),
            scales,
            varies,
            counts == 0,
            inflation,
            trust,
            centre,
            scale,
        )

    def for_others(self, counts: Array, means: Array, deviations: Array) -> Standardiser:
        """By the same rule, for new variables."""
        return self.of(counts, means, deviations, (self.typical_centre, self.typical_scale))

    def appended(self, more: Standardiser) -> Standardiser:
        return replace(
            self,
            centres=np.append(self.centres, more.centres),
            scales=np.append(self.scales, more.scales),
            varies=np.append(self.varies, more.varies),
            empty=np.append(self.empty, more.empty),
            inflation=np.append(self.inflation, more.inflation),
            trust=np.append(self.trust, more.trust),
        )

    def apply(self, entries: Entries) -> Entries:
        """For entries whose rows are the variables."""
        return entries.standardized(self.centres, np.where(self.varies, self.scales, np.inf))


def log_scale_variance(counts: Array) -> Array:
    """The sampling variance of the log of a deviation from n values: trigamma((n - 1) / 2) / 4."""
    freedom = np.maximum(counts - 1, 1)
    return np.asarray(0.5 / freedom + 0.5 / freedom**2 + 0.25 / freedom**3)


def _shrunk(counts: Array, deviations: Array, typical: float) -> Array:
    """Under a heavy-tailed prior on the log: a scale far from the typical one is in other units."""
    gaps = np.log(deviations * np.sqrt(counts / (counts - 1))) - np.log(typical)
    prior = _LOG_SCALE_VARIANCE + gaps**2
    return np.asarray(typical * np.exp(gaps * prior / (prior + log_scale_variance(counts))))
