"""Changing the components of a fit in progress: their basis, and their number."""

import math
from dataclasses import replace

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.bayes.axis_state import AxisState
from rankfill.completion.bayes.sweep import State
from rankfill.completion.spectral import new_directions
from rankfill.linalg import LowRank
from rankfill.model.bayes.posterior import FactorPosterior
from rankfill.model.bayes.priors import Prior
from rankfill.observations import Entries

# Variational Bayes prunes weak components too early, so new ones get one sweep under less noise.
ANNEALING = 0.1
# A fitted residual lacks some directions, which concentrates its noise in the others by up to this.
_BEYOND_NOISE = 1.1
# Features start with this share of a new component's variance, from which it can soon grow or fade.
EXPLAINED_BY_FEATURES = 0.3
# A component that lives on some of so many rows is no spike, however many more rows there are.
_MANY_ROWS = 300


def change_basis(
    state: State, axis: AxisState, matrix: Array, variances: Array, shift: Array | None = None
) -> None:
    """x becomes x @ matrix + shift, under a prior with these variances."""
    posterior, regression = axis.model.posterior, axis.model.prior.regression
    if axis is state.cols:
        posterior = posterior.transformed(matrix)
    else:  # the next sweep replaces the covariances before it needs them
        means = kernels.multiply(posterior.means, matrix)
        posterior = FactorPosterior(means, means[:, :0], posterior.full)
    if shift is not None and shift.any():
        posterior = replace(posterior, means=kernels.plus(shift[None], posterior.means))
    axis.model.posterior = posterior
    axis.model.prior = Prior(variances, regression and regression.transformed(matrix))
    axis.refresh_prior_means()


def participation(state: State) -> Array:
    """For each component, the share of the rows, or of the columns, on which it lives."""
    shares = []
    for axis in (state.rows, state.cols):
        squares = np.square(axis.means[:, :-1], dtype=np.float64)
        ratios = squares.sum(axis=0) ** 2 / np.einsum("ij,ij->j", squares, squares)
        shares.append(ratios / min(len(squares), _MANY_ROWS))
    return np.asarray(np.minimum(*shares))


def drop_components(state: State, unwanted: Array) -> None:
    keep = np.append(~unwanted, True)
    for axis in (state.rows, state.cols):
        change_basis(state, axis, np.eye(len(keep))[:, keep], axis.model.prior.variances[keep])
    state.snr = state.snr[~unwanted]


def _residual(state: State) -> tuple[Entries, Entries]:
    """The entries that rough work sees, and their weighted residuals."""
    x, z = state.rows.means, state.cols.means
    biases = np.ascontiguousarray(x[:, -1]), np.ascontiguousarray(z[:, -1])
    entries = state.targets.entries.with_capped_weights
    return entries, entries.residual(x[:, :-1], z[:, :-1], *biases)[0]


def residual_has_signal(state: State, rng: np.random.Generator) -> bool:
    """Whether its largest singular value passes that of noise, sqrt(energy) (1 / sqrt(m) + 1 / sqrt(n))."""
    (m, n), residual = state.entries.shape, _residual(state)[1]
    operator, seed = residual.operator(state.rows.means.dtype), int(rng.integers(2**63))
    largest = kernels.truncated_svd(operator, 1, tol=1e-2, seed=seed).s[0]
    return bool(largest > _BEYOND_NOISE * math.sqrt(residual.energy) * (m**-0.5 + n**-0.5))


def add_from_residual(state: State, count: int, rng: np.random.Generator) -> None:
    """Add so many leading directions of the residual, for the priors to keep or to prune."""
    entries, residual = _residual(state)
    add_components(state, new_directions(entries, residual, count, state.rows.means.dtype, rng))
    state.temperature = ANNEALING


def add_components(state: State, directions: LowRank) -> None:
    """The rows' factors get a variance of 1, as after a rotation, and the columns' the rest."""
    directions = directions.leading(int(np.count_nonzero(directions.s)))
    root = math.sqrt(directions.shape[0])
    sizes = np.maximum(directions.s, 1e-6 * directions.s.max(initial=0) + 1e-12)
    state.cols.model.posterior = state.cols.model.posterior.in_form(full=False)
    _add_to_axis(state, state.rows, directions.u, np.full(directions.rank, root))
    _add_to_axis(state, state.cols, directions.v, sizes / root)
    state.bound, state.snr = math.inf, np.zeros(0)


def _add_to_axis(state: State, axis: AxisState, vectors: Array, lengths: Array) -> None:
    """The new coordinates go before the bias."""
    size, count = axis.model.posterior.size, len(lengths)
    new, added = np.arange(size - 1, size - 1 + count), lengths**2 / len(vectors)
    identity = np.eye(size + count)
    variances = np.insert(axis.model.prior.variances, size - 1, added)
    change_basis(state, axis, np.delete(identity, new, axis=0), variances)
    vectors = vectors.astype(axis.means.dtype, copy=False)
    means = kernels.plus(axis.means, kernels.multiply(vectors, identity[new] * lengths[:, None]))
    axis.model.posterior = replace(axis.model.posterior, means=means)
    if regression := axis.model.prior.regression:
        regression.variances[new] = EXPLAINED_BY_FEATURES * added / len(regression.coefficients)
