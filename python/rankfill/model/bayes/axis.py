"""All that the model holds for its rows, or for its columns; and the half-sweep that updates it."""

from dataclasses import dataclass, replace

import numpy as np

from rankfill.checks import Array
from rankfill.model.bayes.posterior import FactorPosterior
from rankfill.model.bayes.priors import NoiseLevels, Prior
from rankfill.model.bayes.standardiser import Standardiser
from rankfill.observations import Entries


@dataclass(eq=False)
class AxisModel:
    posterior: FactorPosterior
    prior: Prior
    noise: NoiseLevels
    standardiser: Standardiser | None = None  # if this axis holds variables with units of their own

    def __len__(self) -> int:
        return len(self.posterior.means)

    @property
    def centres(self) -> Array:
        return np.zeros(len(self)) if self.standardiser is None else self.standardiser.centres

    @property
    def scales(self) -> Array:
        return np.ones(len(self)) if self.standardiser is None else self.standardiser.scales

    @property
    def error_scales(self) -> Array:
        """What multiplies the model's deviations in an interval."""
        units = self.standardiser
        return self.scales if units is None else units.scales * np.sqrt(units.inflation)

    @property
    def trust(self) -> Array:
        return np.ones(len(self)) if self.standardiser is None else self.standardiser.trust

    @property
    def gains(self) -> Array:
        """What multiplies the model's value in a prediction."""
        return np.asarray(self.scales * self.trust)

    def appended(self, more: AxisModel) -> AxisModel:
        precisions = np.append(self.noise.precisions, more.noise.precisions)
        own, added = self.standardiser, more.standardiser
        return AxisModel(
            self.posterior.appended(more.posterior),
            self.prior,
            replace(self.noise, precisions=precisions),
            None if own is None or added is None else own.appended(added),
        )

    def infer(
        self,
        targets: Entries,
        other: AxisModel,
        prior_means: Array | None,
        *,
        cg_steps: int,
        relaxation: float = 1.0,
        temperature: float = 1.0,
    ) -> tuple[Array, float]:
        """Update q(x_i) for each row of `targets`, given the other axis. The means change in place.

        The covariances take the other's form, and only diagonal ones need `cg_steps`. `temperature`
        multiplies the noise variance. Returns each row's loss sum_j w_ij tau_j E[r_ij^2], and
        sum_i log det Cov x_i.
        """
        means, full = self.posterior.means, other.posterior.full
        covariances, losses, log_determinant = targets.infer_rows(
            means,
            self.noise.precisions / temperature,
            1 / self.prior.variances,
            prior_means,
            other.posterior.means,
            other.posterior.covariances,
            other.noise.precisions.astype(means.dtype),
            0 if full else cg_steps,
            relaxation,
        )
        self.posterior = FactorPosterior(means, covariances, full)
        return losses, log_determinant
