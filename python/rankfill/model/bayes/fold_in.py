"""Rows that the fit never saw: the same sweep, with the columns frozen."""

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.model.bayes.axis import AxisModel
from rankfill.model.bayes.likelihoods import Likelihood
from rankfill.model.bayes.posterior import FactorPosterior
from rankfill.model.bayes.priors import NoiseLevels
from rankfill.observations import Entries

_ROUNDS = 10  # for the rows' noise levels and the likelihood's weights to settle
_CG_STEPS = 30  # over all rounds: a new row starts from its prior, far from its solution
# Where entries are too few the prior decides, but rounding hides it beside a tiny noise. So a row is
# first inferred under these noise variances, as far as they are above the true one.
_ANNEALING = (1e-3, 1e-6, 1e-9)
_ANNEALING_STEPS = 10  # of CG at each level, which only has to bring a row near


def at_prior(like: AxisModel, count: int, features: Array | None) -> AxisModel:
    """So many rows that have no entries yet, under the priors of `like`."""
    prior, dtype = like.prior, like.posterior.means.dtype
    means = np.zeros((count, len(prior.variances)), dtype)
    if features is not None and prior.regression is not None:
        means = kernels.multiply(features.astype(dtype), prior.regression.coefficients)
    variances = np.tile(prior.variances.astype(dtype), (count, 1))
    posterior = FactorPosterior(means, variances, False).in_form(like.posterior.full)
    noise = NoiseLevels.alike(count, like.noise.variance, like.noise.strength)
    return AxisModel(posterior, prior, noise)


def fold_in(
    rows: AxisModel, cols: AxisModel, entries: Entries, likelihood: Likelihood, weight: float
) -> None:
    """Move `rows` from their prior to their posterior. `weight` is that of a typical entry."""
    prior_means = rows.posterior.means.copy()
    targets = likelihood.targets(entries, rows, cols, learn=False).entries
    noise = rows.noise.variance * cols.noise.variance / weight
    for level in _ANNEALING:
        if level > noise:
            rows.infer(
                targets, cols, prior_means, cg_steps=_ANNEALING_STEPS, temperature=level / noise
            )
    rounds = _ROUNDS if rows.noise.vary or targets is not entries else 2
    for _ in range(rounds):
        losses, _ = rows.infer(targets, cols, prior_means, cg_steps=_CG_STEPS // rounds)
        rows.noise = rows.noise.inferred(losses, entries.counts())
        targets = likelihood.targets(entries, rows, cols, learn=False).entries
