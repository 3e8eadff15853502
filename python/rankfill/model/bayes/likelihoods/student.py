"""Student-t noise, under which a gross error loses its weight.

It is a Gaussian whose precision is multiplied by lambda_ij ~ Gamma(nu / 2, nu / 2). With
z_ij^2 = w_ij tau_i tau_j E[r_ij^2], the posterior mean of lambda_ij is (nu + 1) / (nu + z_ij^2), and that
multiplies the entry's weight in the next sweep.
"""

import math
from dataclasses import dataclass

import numpy as np

from rankfill.checks import Array
from rankfill.kernels import Csr
from rankfill.model.bayes.axis import AxisModel
from rankfill.model.bayes.likelihoods.base import Likelihood, Targets
from rankfill.model.bayes.posterior import mean_factors, variance_factors
from rankfill.observations import Entries, medians, steps
from rankfill.observations.rows import PerRow, Rows

# Heavier tails than these fit a few gross errors better, but waste much of the good cells.
_LEAST_FREEDOM = 4.0
_MOST_FREEDOM = 256.0  # as good as a Gaussian
# The bound is flat in nu, so finer steps gain nothing; and these cross its range in 12 sweeps.
_FREEDOM_STEP = 2**0.5
_MAD_TO_DEVIATION = 1.4826  # for a Gaussian
_MEDIAN_SAMPLE = 10_000  # values, which fix a median to about 1% of their deviation


@dataclass(frozen=True)
class Student(Likelihood):
    """y_ij ~ t(nu, eta_ij, 1 / (w_ij tau_i tau_j)), with nu = `freedom`."""

    name = "student"
    freedom: float = _LEAST_FREEDOM

    def overall_moments(self, entries: Entries) -> tuple[float, float]:
        values = entries.sample(_MEDIAN_SAMPLE, np.random.default_rng(0))[2]
        found = medians.of_values(values)
        return float(found.medians[0]), _MAD_TO_DEVIATION * float(found.deviations[0])

    def row_moments(self, entries: Entries) -> tuple[Array, Array]:
        found = medians.of_rows(entries)
        return found.medians, _MAD_TO_DEVIATION * found.deviations

    def targets(self, entries: Entries, rows: AxisModel, cols: AxisModel, learn: bool) -> Targets:
        means = mean_factors(rows.posterior.means, cols.posterior.means)
        variances = variance_factors(rows.posterior, cols.posterior)
        precisions = rows.noise.precisions, cols.noise.precisions

        def squares_of(order: Rows, own: int) -> Rows:
            pairs = means, variances, precisions
            given = [PerRow(pair[own]) for pair in pairs] + [pair[1 - own] for pair in pairs]
            squares: Rows = order.derive(_expected_squares, *given)[0]
            return squares

        by_row = squares_of(entries.by_row, 0)
        nu = self._best_freedom(by_row) if learn else self.freedom
        weighted_rows, term = entries.by_row.derive(_weighted, by_row, nu, True)
        weighted_cols, _ = entries.by_col.derive(
            _weighted, squares_of(entries.by_col, 1), nu, False
        )
        term += len(entries) * (_log_normaliser(nu) - 0.5 * math.log(2 * math.pi))
        return Targets(Entries(weighted_rows, weighted_cols), term, Student(nu))

    def _best_freedom(self, squares: Rows) -> float:
        """The best of nu and its two neighbours, with lambda integrated out."""
        nearby = self.freedom * np.array([1 / _FREEDOM_STEP, 1, _FREEDOM_STEP])
        candidates = np.unique(nearby.clip(_LEAST_FREEDOM, _MOST_FREEDOM)).tolist()
        sums = squares.run(_log_kernels, candidates).sum(axis=0)
        costs = sums + len(squares) * np.array(list(map(_log_normaliser, candidates)))
        return float(candidates[int(costs.argmin())])

    def multiplier(self, level: float) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, (1 + level) / 2))

    def add_noise(
        self, cells: Array, row_scales: Array, col_scales: Array, rng: np.random.Generator
    ) -> None:
        cells += rng.standard_t(self.freedom, cells.shape) * row_scales[:, None] * col_scales


def _log_normaliser(nu: float) -> float:
    """-log t(z) = this + (nu + 1) / 2 log(1 + z^2 / nu)"""
    return math.lgamma(nu / 2) - math.lgamma((nu + 1) / 2) + 0.5 * math.log(nu * math.pi)


# What the passes do to one block of rows


def _expected_squares(
    csr: Csr,
    left: Array,
    left_variance: Array,
    precisions: Array,
    right: Array,
    right_variance: Array,
    other_precisions: Array,
) -> tuple[Csr]:
    """z^2 = w tau_i tau_j (r^2 + Var eta) on each entry."""
    dtype, blank = left.dtype, csr._replace(scale=math.inf)
    squares = np.square(steps.minus(csr, left, right, None, None)[0].values)
    minus_variances = steps.minus(blank, left_variance, right_variance, None, None)[0].values
    squares -= np.minimum(minus_variances, 0)
    squares *= precisions.astype(dtype).repeat(np.diff(csr.offsets))
    squares *= other_precisions.astype(dtype).take(csr.columns)
    if csr.weights is not None:
        squares *= csr.weights
    return (Csr(csr.shape, csr.offsets, csr.columns, squares),)


def _log_kernels(squares: Csr, candidates: list[float]) -> Array:
    """sum (nu + 1) / 2 log(1 + z^2 / nu) for each nu, as one row."""
    sums = [(nu + 1) / 2 * np.log1p(squares.values / nu).sum(dtype=float) for nu in candidates]
    return np.array([sums])


def _weighted(csr: Csr, squares: Csr, nu: float, with_term: bool) -> tuple[Csr, float]:
    """The entries with their weights times lambda; and the sum of (nu + 1) / 2 log(1 + z^2 / nu)
    - lambda z^2 / 2, which is KL(q(lambda) || p) - E[log lambda] / 2 but for a constant."""
    lambdas, term = (nu + 1) / (nu + squares.values), 0.0
    if with_term:
        weighted_squares = (lambdas * squares.values).sum(dtype=float)
        term = _log_kernels(squares, [nu]).item() - 0.5 * weighted_squares
    return csr._replace(weights=lambdas if csr.weights is None else lambdas * csr.weights), term
