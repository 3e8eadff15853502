"""The whole-pass operations. Solvers reach observed entries through these alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankfill import kernels
from rankfill.checks import Array, Shape
from rankfill.kernels import Csr
from rankfill.observations import steps
from rankfill.observations.rows import InOut, PerRow, Rows
from rankfill.observations.split import HashSplit


@dataclass(frozen=True, eq=False)
class Entries:
    """Values y and weights w on a pattern, in both orders. Arithmetic follows the factors' dtype."""

    by_row: Rows
    by_col: Rows

    @classmethod
    def of(cls, index: Csr, dtype: DTypeLike) -> Entries:
        return cls(Rows(index), Rows(kernels.transpose(index, dtype)[0]))

    @property
    def shape(self) -> Shape:
        return self.by_row.shape

    def __len__(self) -> int:
        return len(self.by_row)

    @cached_property
    def T(self) -> Entries:
        return Entries(self.by_col, self.by_row)

    # Statistics

    def counts(self) -> Array:
        """The number of entries in each row."""
        return self.by_row.counts

    @cached_property
    def summary(self) -> kernels.Summary:
        """Of the stored values, before any shift and scale."""
        return self.by_col.run(steps.summary)

    @property
    def total_weight(self) -> float:
        return self.summary.weight if self.by_row.weighted else float(len(self))

    @property
    def mean_weight(self) -> float:
        return self.total_weight / len(self)

    @property
    def density(self) -> float:
        return self.total_weight / math.prod(self.shape)

    @property
    def energy(self) -> float:
        """sum w y^2"""
        summary, stored = self.summary, self.by_col.header
        mean = (summary.mean - stored.shift) / stored.scale
        return summary.weight * (mean**2 + (summary.deviation / stored.scale) ** 2)

    @cached_property
    def largest_weight(self) -> float:
        return float(self.by_row.run(steps.weight_range).max()) if self.by_row.weighted else 1.0

    def moments(self) -> Array:
        """The total weight, the mean and the deviation of each row."""
        return self.by_row.run(steps.moments).T

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Array, Array, Array, Array]:
        """The rows, columns, y and w of so many random entries, or of all."""
        offsets = self.by_row.header.offsets
        chosen = np.sort(rng.choice(len(self), min(size, len(self)), replace=False))
        rows = (np.searchsorted(offsets, chosen, "right") - 1).astype(np.int32)
        return rows, *self.by_row.run(steps.picked, PerRow(offsets), chosen)

    def rounding(self, dtype: Any) -> float:
        """The half loss that rounding alone leaves."""
        return 8 * float(np.finfo(dtype).eps) ** 2 * self.energy

    def median_size(self) -> float:
        """About the median of |y|, or 1 if that is zero."""
        return float(np.median(np.abs(self.sample(10_000, np.random.default_rng(0))[2]))) or 1.0

    # Other entries

    def _each(self, step: Callable[..., Any], *arguments: Any) -> Entries:
        return Entries(*(rows.derive(step, *arguments)[0] for rows in (self.by_row, self.by_col)))

    def in_units(self, shift: float, scale: float) -> Entries:
        """The entries (y - shift) / scale, without a copy."""
        return Entries(self.by_row.in_units(shift, scale), self.by_col.in_units(shift, scale))

    def blank(self) -> Entries:
        """The same pattern and weights, with y = 0."""
        return self.in_units(0.0, math.inf)

    def standardized(self, centres: Array, scales: Array) -> Entries:
        """The entries (y - centres_i) / scales_i."""
        (by_row,) = self.by_row.derive(steps.standardized, PerRow(centres), PerRow(scales), False)
        return Entries(by_row, *self.by_col.derive(steps.standardized, centres, scales, True))

    @cached_property
    def _capped(self) -> Entries:
        weights = self.sample(10_000, np.random.default_rng(0))[3]
        usual = np.median(weights[weights > 0]) if weights.any() else self.largest_weight
        return self._each(steps.capped_weights, 3 * float(usual))

    @property
    def with_capped_weights(self) -> Entries:
        """With no weight far above the usual, for rough work that one entry must not decide."""
        return self._capped if self.by_row.weighted else self

    def clipped(self, limit: float, dtype: DTypeLike) -> Entries:
        """A copy in `dtype`, with |y| at most `limit`."""
        return self._each(steps.clipped, limit, dtype)

    def plus(self, other: Entries, factor: float) -> Entries:
        """y + factor * the other's y, on the same pattern."""
        (by_row,) = self.by_row.derive(steps.plus, other.by_row, factor)
        return Entries(by_row, *self.by_col.derive(steps.plus, other.by_col, factor))

    def minus(self, left: Array, right: Array) -> Entries:
        """The entries y - left right', with their weights."""
        (by_row,) = self.by_row.derive(steps.minus, PerRow(left), right, None, None)
        return Entries(by_row, *self.by_col.derive(steps.minus, PerRow(right), left, None, None))

    def residual(
        self,
        left: Array,
        right: Array,
        row_bias: Array | None = None,
        col_bias: Array | None = None,
    ) -> tuple[Entries, float]:
        """The entries w r, without weights of their own, and the loss."""
        if left.size == 0 and row_bias is None and col_bias is None and not self.by_row.weighted:
            return self, self.energy
        by_row, loss = self.by_row.derive(
            steps.residual, PerRow(left), right, PerRow(row_bias), col_bias
        )
        by_col, _ = self.by_col.derive(
            steps.residual, PerRow(right), left, PerRow(col_bias), row_bias
        )
        return Entries(by_row, by_col), loss

    def split(self, fraction: float, rng: np.random.Generator) -> tuple[Entries, Entries]:
        """As `Observations.split`."""
        hashes = HashSplit.draw(self.by_row, fraction, rng)
        train, test = map(
            Entries, hashes.split(self.by_row), hashes.T.split(self.by_col), strict=True
        )
        return train, test

    def thinned(self, share: float, rng: np.random.Generator) -> Entries:
        """About this share of the rows, or of the columns if they are more, held in this process."""
        if self.shape[0] < self.shape[1]:
            return self.T.thinned(share, rng).T
        used = self.counts() > 0
        chosen = used & (rng.random(len(used)) < share)
        chosen[used.argmax()] = True
        columns, y, w = self.by_row.run(steps.of_rows, PerRow(chosen))
        offsets = np.append(0, np.cumsum(self.counts()[chosen]))
        shape = len(offsets) - 1, self.shape[1]
        return Entries.of(
            Csr(shape, offsets, columns, y, w if self.by_row.weighted else None), float
        )

    # Products

    def matmat(self, x: Array) -> Array:
        """Y x, with zeros in the holes."""
        return self.by_row.run(kernels.sparse_product, x)

    def pattern_product(self, x: Array) -> Array:
        """The product of x with the matrix that is 1 at every entry."""
        return self.by_row.run(steps.pattern_product, x)

    def weight_product(self, x: Array) -> Array:
        """W x"""
        return self.by_row.run(kernels.sparse_product, x, True)

    def residual_product(self, left: Array, right: Array, x: Array) -> Array:
        """R x, for R = w (y - left right') on the entries."""
        return self.by_row.run(steps.residual_product, PerRow(left), right, x)

    def operator(
        self, dtype: DTypeLike, left: Array | None = None, right: Array | None = None
    ) -> kernels.Operator:
        """Y + left right', with zeros in the holes of Y."""
        base = self.by_row.operator(self.by_col)
        return kernels.Operator(base, np.dtype(dtype), left, right)

    def dot(self, other: Entries) -> float:
        """sum y * the other's y, on the same pattern."""
        return self.by_row.run(kernels.combine_values, other.by_row, 0.0, None)

    def curvatures(self, u: Array, v: Array) -> Array:
        """sum w (u_ik v_jl)^2 at (k, l): the loss's second derivative along each u_k v_l'."""
        if len(u) > len(v):  # so that the product is the smaller one
            return self.T.curvatures(v, u).T
        sums = kernels.inner(kernels.scaled(u, u), self.weight_product(kernels.scaled(v, v)))
        return np.asarray(sums + np.finfo(u.dtype).eps * self.density)

    def reduced_hessian(self, left: Array, right: Array, inverses: Array) -> Array:
        return kernels.reduced_hessian(self.by_row.csr, self.by_col.csr, left, right, inverses)

    # Losses, and half-sweeps

    def loss(
        self,
        left: Array,
        right: Array,
        row_bias: Array | None = None,
        col_bias: Array | None = None,
    ) -> float:
        """sum w r^2, for r = y - left right' - biases."""
        return self.by_row.run(kernels.residuals, PerRow(left), right, PerRow(row_bias), col_bias)

    def absolute_loss(
        self,
        left: Array,
        right: Array,
        row_bias: Array | None = None,
        col_bias: Array | None = None,
    ) -> float:
        """sum w |r|"""
        return self.by_row.run(steps.absolute_loss, PerRow(left), right, PerRow(row_bias), col_bias)

    def largest_residuals(self, left: Array, right: Array) -> Array:
        """The largest |y - left right'| sqrt(w) in each row."""
        return self.by_row.run(steps.largest_residuals, PerRow(left), right)

    def squares_of(self, left: Array, right: Array) -> Array:
        """The sum of x^2 over the entries of each row, without weights, for x = left right'."""
        return self.blank().by_row.run(steps.squares, PerRow(left), right)

    def energy_of(self, left: Array, right: Array) -> float:
        """sum w x^2 for x = left right'."""
        return self.blank().loss(left, right)

    def infer_rows(
        self,
        means: Array,
        precision: Array,
        prior_precision: Array,
        prior_means: Array | None,
        *others: Any,
    ) -> tuple[Array, Array, float]:
        """One variational half-sweep: see `kernels.infer_rows`."""
        own = InOut(means), PerRow(precision), prior_precision, PerRow(prior_means)
        return self.by_row.run(kernels.infer_rows, *own, *others)

    def solve_rows(
        self,
        factors: Array,
        other: Array,
        ridge: Array,
        bias: Array | None = None,
        other_bias: Array | None = None,
        *,
        cg_steps: int = 0,
        relax: float = 1.0,
        smoothing: float | None = None,
    ) -> tuple[float, float]:
        """One half-sweep, in place: see `kernels.solve_rows`.

        With `smoothing`, the weights are divided by max(|r|, smoothing): a step on sum w |r|.
        """
        given = InOut(factors), other, PerRow(ridge), InOut(bias), other_bias
        return self.by_row.run(steps.solve_rows, *given, cg_steps, relax, smoothing)
