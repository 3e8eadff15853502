"""The Gaussian posterior that `complete` learns, and what follows from it for new rows and cells.

On the working scale, y_ij = u_i . v_j + a_i + b_j + noise. The `means` of a side are (u, a) or (v, b).
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels.rows.posterior import pack
from rankfill.model.bayes.features import Regression
from rankfill.model.bayes.units import Units
from rankfill.observations import Entries

LEVELS = np.linspace(0, 1, 201)  # at which `Posterior.quantiles` are taken


@dataclass(eq=False)
class Side:
    """The rows, or the columns."""

    means: Array
    spreads: Array  # packed covariances if `full`, else variances
    full: bool
    precision: Array  # the noise precision of a cell is the product of its row's and its column's
    prior_variances: Array
    centres: Array  # the data is shift + scale * (centres + scales * y)
    scales: Array
    units: Units | None = None
    regression: Regression | None = None
    noise: float = (
        1.0  # the prior of a line's noise variance, which counts as `noise_count` entries
    )
    noise_count: float = np.inf

    @property
    def size(self) -> int:
        return int(self.means.shape[1])

    def variances(self) -> Array:
        return self.spreads[:, pack(np.eye(self.size)) > 0] if self.full else self.spreads

    def infer(
        self, entries: Entries, other: Side, prior_means: Array | None, steps: int, relax: float = 1
    ) -> tuple[Array, float]:
        """Update the means and spreads. Returns each line's loss, and the sum of log det Cov."""
        self.full = other.full
        self.spreads, losses, log_determinant = entries.infer_rows(
            self.means,
            self.precision,
            1 / self.prior_variances,
            prior_means,
            other.means,
            other.spreads,
            other.precision.astype(self.means.dtype),
            0 if self.full else steps,
            relax,
        )
        return losses, log_determinant

    def update_precision(self, losses: Array, counts: Array) -> None:
        if np.isfinite(self.noise_count):
            self.precision = (self.noise_count + counts) / (self.noise_count * self.noise + losses)

    def doubt(self, lines: Array, other: Side, others: Array) -> Array:
        """z' Cov z, for the covariances of `lines` and z = (the other side's factors, 1)."""
        return kernels.predictive_variances(self.spreads, lines, other.means, others, self.full)

    def draw(self, rng: np.random.Generator, inflation: float) -> Array:
        away = np.zeros(self.means.shape)
        kernels.add_normals(away, np.ones(len(away)), np.full(self.size, inflation), _seed(rng))
        if self.full:
            kernels.correlate(np.ascontiguousarray(self.spreads), away)
        else:
            away *= np.sqrt(self.spreads)
        return np.asarray(np.add(away, self.means, out=away))


@dataclass(eq=False)
class Posterior:
    rows: Side
    cols: Side
    shift: float
    scale: float
    weight: float  # of a typical entry
    row_origin: Array  # the means of an average entry's row, or zeros
    col_origin: Array
    quantiles: Array  # of |error| / deviation, on entries that were left out

    def parts(self, side: Side, origin: Array, other_origin: Array) -> tuple[Array, Array]:
        """A side's factors and, in the data's units, its biases, both measured from the origins.

        Moving the origins changes no prediction. It puts all of a line's average effect in its
        bias, which is then the best guess for its cell in a line that the fit does not know.
        """
        away = kernels.plus(-origin[None], side.means)
        bias = away[:, -1] + np.einsum("ik,k->i", away[:, :-1], other_origin[:-1])
        return away[:, :-1], self.scale * (side.centres + side.scales * bias)

    def offset(self) -> float:
        """What the two sides' `parts` leave out."""
        at_origin = self.row_origin[:-1] @ self.col_origin[:-1]
        return float(
            self.shift + self.scale * (at_origin + self.row_origin[-1] + self.col_origin[-1])
        )

    def fold_in(self, entries: Entries, given: Array, v: Array) -> tuple[Array, Array]:
        """New rows' coefficients on the fit's v', and their biases, in the data's units."""
        new = self._infer_new_rows(entries, given)
        left, bias = self.parts(new, self.row_origin, self.col_origin)
        right, _ = self.parts(self.cols, self.col_origin, self.row_origin)
        onto_v = self.scale * kernels.inner(right.astype(v.dtype), v)
        return new.scales[:, None] * (left @ onto_v), bias

    def _infer_new_rows(self, entries: Entries, given: Array) -> Side:
        rows, count = self.rows, entries.shape[0]
        entries = entries.in_units(self.shift, self.scale)
        centres, scales = np.zeros(count), np.ones(count)
        if rows.units is not None:
            centres, scales = rows.units.of(entries)
            entries = entries.standardized(centres, scales)
        if self.cols.units is not None:
            entries = entries.T.standardized(self.cols.centres, self.cols.scales).T
        prior_means = None
        if rows.regression is not None:
            features = rows.regression.features(entries, given).astype(rows.means.dtype)
            prior_means = kernels.multiply(features, rows.regression.coefficients)
        elif given.shape[1]:
            raise ValueError("the fit was made without row_features")
        means = np.zeros((count, rows.size), rows.means.dtype)
        new = replace(
            rows,
            means=means,
            precision=np.full(count, 1 / rows.noise),
            centres=centres,
            scales=scales,
        )
        # Where entries are too few the prior decides, which it can only while the noise is not tiny.
        precision, noise = new.precision, rows.noise * self.cols.noise / self.weight
        for level in (1e-3, 1e-6, 1e-9):
            if noise < level:
                new.precision = precision * (noise / level)
                new.infer(entries, self.cols, prior_means, steps=10)
        new.precision = precision
        for _ in range(10 if np.isfinite(rows.noise_count) else 2):
            losses, _ = new.infer(entries, self.cols, prior_means, steps=10)
            new.update_precision(losses, entries.counts())
        return new

    def variance_terms(self, i: Array, j: Array) -> tuple[Array, Array, Array]:
        """For each cell, on the working scale: its noise, and the variances of its row and column."""
        noise = (1 / self.rows.precision).take(i) * (1 / self.cols.precision).take(j)
        return noise, self.rows.doubt(i, self.cols, j), self.cols.doubt(j, self.rows, i)

    def deviations(self, rows: Array, cols: Array) -> Array:
        """Of a new measurement, in the data's units. The position -1 is a line that is not known."""
        posterior, rows, cols = (
            self,
            *(np.ascontiguousarray(side, np.int32) for side in (rows, cols)),
        )
        if np.any(rows < 0) or np.any(cols < 0):
            posterior = replace(
                self,
                rows=_with_stranger(self.rows, self.row_origin),
                cols=_with_stranger(self.cols, self.col_origin),
            )
            rows, cols = rows % len(posterior.rows.means), cols % len(posterior.cols.means)
        noise, row_doubt, col_doubt = posterior.variance_terms(rows, cols)
        scales = self.scale * posterior.rows.scales.take(rows) * posterior.cols.scales.take(cols)
        return np.asarray(scales * np.sqrt(noise / self.weight + row_doubt + col_doubt))

    def multiplier(self, level: float) -> float:
        """The number of deviations that holds the share `level` of new measurements."""
        from scipy.special import ndtri

        last = LEVELS[-2]
        if level <= last:
            return float(np.interp(level, LEVELS, self.quantiles))
        # Too few entries lie this far out, so continue as a Gaussian would, or further.
        gaussian = self.quantiles[-2] * ndtri((1 + level) / 2) / ndtri((1 + last) / 2)
        return float(max(gaussian, np.interp(level, LEVELS, self.quantiles)))

    def draw(self, rng: np.random.Generator) -> Array:
        """One plausible matrix of new measurements, in the data's units."""
        rows, cols, inflation = self.rows, self.cols, self.multiplier(0.9) / 1.6449
        x, z = rows.draw(rng, inflation), cols.draw(rng, inflation)
        # y = (u, a, 1) . (v, 1, b), and two further coordinates carry the centres.
        left, right = np.ones((len(x), rows.size + 3)), np.ones((len(z), rows.size + 3))
        left[:, :-3], right[:, :-4], right[:, -3] = x, z[:, :-1], z[:, -1]
        left[:, :-2] *= self.scale * rows.scales[:, None]
        right[:, :-2] *= cols.scales[:, None]
        left[:, -2], right[:, -1] = (
            self.shift + self.scale * rows.centres,
            self.scale * cols.centres,
        )
        cells = kernels.expand(left, right, np.float64)
        by_row = self.scale * inflation * rows.scales / np.sqrt(self.weight * rows.precision)
        kernels.add_normals(cells, by_row, cols.scales / np.sqrt(cols.precision), _seed(rng))
        return cells


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def _with_stranger(side: Side, origin: Array) -> Side:
    """`side` with one more line, as uncertain as the lines are varied."""
    variances = np.mean((side.means - origin) ** 2 + side.variances(), axis=0)
    return replace(
        side,
        means=np.vstack([side.means, origin]),
        spreads=np.vstack([side.spreads, pack(np.diag(variances)) if side.full else variances]),
        precision=np.append(side.precision, 1 / side.noise),
        scales=np.append(
            side.scales, np.hypot(np.std(side.centres), np.sqrt(np.mean(side.scales**2)))
        ),
    )
