"""A noise level for each row of an axis, drawn towards a common one."""

import math
from dataclasses import dataclass

import numpy as np

from rankfill.checks import Array

# Without a prior of some strength, a variable that one component fits gets no noise at all.
LEAST_STRENGTH = 4.0
_MOST_STRENGTH = 4096.0  # beyond which the levels are alike in any case


@dataclass(frozen=True, eq=False)
class NoiseLevels:
    """tau_i ~ Gamma(nu / 2, nu variance / 2), so the prior counts as nu = `strength` entries.

    The noise precision of a cell is its row's tau times its column's. With an infinite strength, every
    tau is 1 / variance.
    """

    precisions: Array  # E[tau]
    variance: float
    strength: float

    @classmethod
    def alike(cls, count: int, variance: float = 1.0, strength: float = math.inf) -> NoiseLevels:
        return cls(np.full(count, 1 / variance), variance, strength)

    @property
    def vary(self) -> bool:
        return math.isfinite(self.strength)

    def inferred(self, losses: Array, counts: Array) -> NoiseLevels:
        """q(tau_i) = Gamma((nu + n_i) / 2, (nu variance + loss_i) / 2)"""
        if not self.vary:
            return self
        precisions = (self.strength + counts) / (self.strength * self.variance + losses)
        return NoiseLevels(precisions, self.variance, self.strength)

    def learned(self, losses: Array, counts: Array) -> NoiseLevels:
        """The prior's variance is the mean loss. Its strength is found by the method of moments:
        log(loss_i / n_i) scatters by 2 / nu, and by 2 / n_i more."""
        used, total = counts > 0, float(counts.sum())
        variance = float(losses.sum()) / total
        logs = np.log(losses[used] / (counts[used] * variance))
        excess = float(counts[used] @ logs**2 - 2 * len(logs)) / total
        strength = max(LEAST_STRENGTH, 2 / max(excess, 2 / _MOST_STRENGTH))
        return NoiseLevels(self.precisions, variance, strength)

    def bound_term(self, losses: Array, counts: Array) -> float:
        """-log of the integral of p(tau) tau^(n / 2) exp(-tau loss / 2), summed over the rows."""
        shape, rate = self.strength / 2, self.strength * self.variance / 2
        shapes = shape + counts / 2
        terms = shapes * np.log1p(losses / (2 * rate)) - log_gamma(shapes)
        return float(
            terms.sum() + len(counts) * math.lgamma(shape) + counts.sum() / 2 * math.log(rate)
        )


def log_gamma(x: Array) -> Array:
    """By Stirling's series at x + 2, which is right to 1e-5 from x = 1/2."""
    y = x + 2
    series = (y - 0.5) * np.log(y) - y + 1 / (12 * y) - 1 / (360 * y**3)
    return np.asarray(series - np.log(x * (x + 1) / math.sqrt(2 * math.pi)))
