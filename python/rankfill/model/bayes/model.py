"""The model that `complete` has learned, and what follows from it for new rows and cells.

On the working scale, eta_ij = u_i . v_j + a_i + b_j. A value of the data is

    shift + scale * (centre_i + centre_j + scale_i * scale_j * (eta_ij + noise)).
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.model.bayes.axis import AxisModel
from rankfill.model.bayes.fold_in import at_prior, fold_in
from rankfill.model.bayes.likelihoods import Gaussian, Likelihood
from rankfill.model.bayes.posterior import mean_factors
from rankfill.model.bayes.priors.features import SideInformation
from rankfill.model.bayes.spec import ModelSpec
from rankfill.model.linear_predictor import EmptyRow, LinearPredictor
from rankfill.model.protocol import Model
from rankfill.observations import Entries

if TYPE_CHECKING:
    from rankfill.model.fit import Fit

LEVELS = np.linspace(0, 1, 201)  # at which `BayesModel.quantiles` are taken


class Terms(NamedTuple):
    """An axis's part of the fit's formula."""

    factors: Array  # on the working scale
    bias: Array  # in the data's units


@dataclass(frozen=True, eq=False)
class BayesModel(Model):
    rows: AxisModel
    cols: AxisModel
    likelihood: Likelihood
    shift: float
    scale: float
    weight: float  # of a typical entry
    # The formula's factors and biases are measured from these. Moving them changes no prediction.
    row_origin: Array
    col_origin: Array
    quantiles: Array  # of |error| / deviation, on entries that were left out

    @property
    def T(self) -> BayesModel:
        origins = {"row_origin": self.col_origin, "col_origin": self.row_origin}
        return replace(self, rows=self.cols, cols=self.rows, **origins)  # type: ignore[arg-type]

    @property
    def variables(self) -> str:
        if self.cols.standardiser is not None:
            return "columns"
        return "shared" if self.rows.standardiser is None else "rows"

    @property
    def noise_by(self) -> str:
        return "rows" if self.rows.noise.vary else "columns"

    def spec(self, fit: Fit) -> ModelSpec:
        low, high = map(_as_argument, fit.bounds or (math.inf, math.inf))
        regressions = self.rows.prior.regression, self.cols.prior.regression
        pattern = any(each and each.features.basis is not None for each in regressions)
        covariance = "full" if self.rows.posterior.full else "diagonal"
        noise = self.likelihood.name
        return ModelSpec(
            self.variables,
            noise,
            self.noise_by,
            fit.rank,
            (low, high),
            pattern,
            covariance,
            **(fit.table.choices() if fit.table else {}),
        )

    # The fit's formula

    def terms(self, rows: AxisModel) -> Terms:
        """For the fitted rows, or for new ones. A bias holds a row's value in a column at the origin."""
        centred = kernels.plus(-self.row_origin[None], rows.posterior.means)
        bias = centred[:, -1] + np.einsum("ik,k->i", centred[:, :-1], self.col_origin[:-1])
        return Terms(centred[:, :-1], self.scale * (rows.centres + rows.gains * bias))

    def offset(self) -> float:
        """What the terms of the two axes leave out."""
        left, right = mean_factors(self.row_origin[None], self.col_origin[None])
        return self.shift + self.scale * float(np.vdot(left, right))

    def _in_formula(self, rows: AxisModel, v: Array, mean: float) -> tuple[Array, Array]:
        """These rows' coefficients on the fit's v', and their biases beside its `mean`."""
        factors, bias = self.terms(rows)
        onto_v = self.scale * kernels.inner(self.T.terms(self.cols).factors.astype(v.dtype), v)
        if rows.standardiser is not None:
            bias += self.offset() - mean
        return rows.gains[:, None] * (factors @ onto_v), bias

    def for_filling(self, predictor: LinearPredictor) -> LinearPredictor:
        def blanked(axis: AxisModel, bias: Array) -> Array:
            return (
                bias
                if axis.standardiser is None
                else np.where(axis.standardiser.empty, np.nan, bias)
            )

        row_bias, col_bias = predictor.row_bias, predictor.col_bias
        return predictor._replace(
            row_bias=blanked(self.rows, row_bias), col_bias=blanked(self.cols, col_bias)
        )

    # New rows

    def fold_in(self, fit: Fit, entries: Entries, side: SideInformation) -> tuple[Array, Array]:
        regression, entries = self.rows.prior.regression, entries.in_units(self.shift, self.scale)
        if side.width and (regression is None or not len(regression.features.side_centres)):
            raise ValueError("the fit was made without row_features")
        features = None if regression is None else regression.features.of(entries, side)
        rows = at_prior(self.rows, entries.shape[0], features)
        if self.rows.standardiser is not None:
            moments = self.likelihood.row_moments(entries.with_capped_weights)
            rows.standardiser = self.rows.standardiser.for_others(entries.counts(), *moments)
            entries = rows.standardiser.apply(entries)
        if self.cols.standardiser is not None:
            entries = self.cols.standardiser.apply(entries.T).T
        fold_in(rows, self.cols, entries, self.likelihood, self.weight)
        return self._in_formula(rows, fit.vt.T, fit.mean)

    def empty(self, fit: Fit) -> tuple[EmptyRow, EmptyRow]:
        def of(model: BayesModel, v: Array) -> EmptyRow:
            coefficients, bias = model._in_formula(model._empty_row(), v, fit.mean)
            return EmptyRow(coefficients[0] / np.sqrt(fit.s), float(bias[0]))

        return of(self, fit.vt.T), of(self.T, fit.u)

    def _empty_row(self) -> AxisModel:
        regression = self.rows.prior.regression
        row = at_prior(self.rows, 1, None if regression is None else regression.features.of_empty())
        if self.rows.standardiser is not None:
            row.standardiser = self.rows.standardiser.for_others(*np.zeros((3, 1)))
        return row

    @cached_property
    def extended(self) -> BayesModel:
        """With one more row and column, which have no entries. The index -1 finds them."""
        rows, cols = (each.rows.appended(each._empty_row()) for each in (self, self.T))
        return replace(self, rows=rows, cols=cols)

    # Uncertainty

    def noise_scales(self) -> tuple[Array, Array]:
        """In the data's units, the noise of an entry of weight 1 is its row's times its column's."""
        rows, cols = self.rows, self.cols
        col_variances = cols.trust / cols.noise.precisions + (1 - cols.trust) * self.weight
        by_row = self.scale * rows.scales / np.sqrt(rows.noise.precisions)
        return by_row, cols.scales * np.sqrt(col_variances)

    def deviations(self, i: Array, j: Array) -> Array:
        """Of a new measurement of each cell, in the data's units."""
        model = self.extended if min(i.min(initial=0), j.min(initial=0)) < 0 else self
        rows, cols = model.rows, model.cols
        i, j = (i % len(rows)).astype(np.int32), (j % len(cols)).astype(np.int32)
        noise, of_row, of_col = variance_terms(rows, cols, i, j)
        scales = self.scale * rows.error_scales.take(i) * cols.error_scales.take(j)
        # Where the model is not trusted, the error is that of the mean: 1 on the working scale.
        trust = cols.trust.take(j)
        return np.asarray(
            scales * np.sqrt(trust * (noise / self.weight + of_row + of_col) + (1 - trust))
        )

    def multiplier(self, level: float) -> float:
        """The number of deviations that holds the share `level` of new measurements."""
        measured, last = float(np.interp(level, LEVELS, self.quantiles)), LEVELS[-2]
        if level <= last:
            return measured
        # Too few entries lie this far out, so continue as a Gaussian would, or further.
        normal = Gaussian().multiplier
        return max(measured, float(self.quantiles[-2]) * normal(level) / normal(last))

    def draw(self, rng: np.random.Generator) -> Array:
        """One plausible matrix of new measurements, in the data's units."""
        rows, cols = self.rows, self.cols
        inflation = self.multiplier(0.9) / self.likelihood.multiplier(0.9)
        left, right = mean_factors(*(a.posterior.draw(rng, inflation) for a in (rows, cols)))
        left *= self.scale * rows.gains[:, None]
        right *= cols.gains[:, None]
        # Two further coordinates carry the centres.
        left = np.column_stack([left, self.shift + self.scale * rows.centres, np.ones(len(rows))])
        right = np.column_stack([right, np.ones(len(cols)), self.scale * cols.centres])
        cells, (by_row, by_col) = kernels.expand(left, right, np.float64), self.noise_scales()
        self.likelihood.add_noise(cells, by_row * inflation / math.sqrt(self.weight), by_col, rng)
        return cells


def _as_argument(end: Any) -> Any:
    """An end of the bounds."""
    if np.ndim(end):
        return tuple(map(_as_argument, end.tolist()))
    return end if math.isfinite(end) else None


def variance_terms(
    rows: AxisModel, cols: AxisModel, i: Array, j: Array
) -> tuple[Array, Array, Array]:
    """For each cell, on the working scale: the variances due to noise, its row, and its column."""
    noise = 1 / (rows.noise.precisions.take(i) * cols.noise.precisions.take(j))
    of_row = rows.posterior.predictive_variances(i, cols.posterior, j)
    return noise, of_row, cols.posterior.predictive_variances(j, rows.posterior, i)
