"""The whole-pass operations. Solvers reach observed entries through these alone."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankfill import kernels
from rankfill.checks import Array, Shape
from rankfill.kernels import Index


@dataclass(frozen=True, eq=False)
class Entries:
    """Values y and weights w on a pattern, in both orders. Arithmetic follows the factors' dtype."""

    by_row: Index
    by_col: Index

    @classmethod
    def of(cls, index: Index, dtype: DTypeLike) -> Entries:
        return cls(index, kernels.transpose(index, dtype)[0])

    @property
    def shape(self) -> Shape:
        return self.by_row.shape

    def __len__(self) -> int:
        return len(self.by_row.columns)

    @property
    def T(self) -> Entries:
        return Entries(self.by_col, self.by_row)

    def counts(self) -> Array:
        """The number of entries in each row."""
        return np.diff(self.by_row.offsets)

    @cached_property
    def summary(self) -> kernels.Summary:
        """Of the stored values, before any shift and scale."""
        return kernels.summarize(self.by_col.values, self.by_col.weights)

    @property
    def total_weight(self) -> float:
        return self.summary.weight

    @property
    def mean_weight(self) -> float:
        return self.total_weight / len(self)

    @property
    def density(self) -> float:
        return self.total_weight / math.prod(self.shape)

    @property
    def energy(self) -> float:
        """sum w y^2"""
        summary = self.summary
        mean = (summary.mean - self.by_col.shift) / self.by_col.scale
        return summary.weight * (mean**2 + (summary.deviation / self.by_col.scale) ** 2)

    @cached_property
    def largest_weight(self) -> float:
        return 1.0 if self.by_row.weights is None else float(self.by_row.weights.max())

    def moments(self) -> Array:
        """The total weight, the mean and the deviation of each row."""
        return kernels.summarize_rows(self.by_row)

    def sample(self, size: int, rng: np.random.Generator) -> tuple[Array, Array, Array, Array]:
        """The rows, columns, y and w of so many random entries, or of all."""
        index = self.by_row
        chosen = np.sort(rng.choice(len(self), min(size, len(self)), replace=False))
        weights = None if index.weights is None else index.weights[chosen]
        part = index._replace(
            columns=index.columns[chosen], values=index.values[chosen], weights=weights
        )
        rows = (np.searchsorted(index.offsets, chosen, "right") - 1).astype(np.int32)
        return rows, part.columns, part.y(np.float64), part.w(np.float64)

    def in_units(self, shift: float, scale: float) -> Entries:
        """The entries (y - shift) / scale, without a copy."""
        by_row, by_col = (
            index._replace(shift=index.shift + shift * index.scale, scale=index.scale * scale)
            for index in (self.by_row, self.by_col)
        )
        return Entries(by_row, by_col)

    def standardized(self, centres: Array, scales: Array) -> Entries:
        """The entries (y - centres_i) / scales_i."""

        def convert(index: Index, lines: Array) -> Array:
            values = (index.y(np.float64) - centres[lines]) / scales[lines]
            return np.asarray(values, index.values.dtype)

        row, col = self.by_row, self.by_col
        return self._with_values(convert(row, row.rows()), convert(col, col.columns))

    def pattern_product(self, x: Array) -> Array:
        """The product of x with the matrix that is 1 at every entry."""
        return kernels.sparse_product(self.by_row._replace(weights=None), x, pattern=True)

    def weight_product(self, x: Array) -> Array:
        """W x"""
        return kernels.sparse_product(self.by_row, x, pattern=True)

    def rounding(self, dtype: Any) -> float:
        """The half loss that rounding alone leaves."""
        return 8 * float(np.finfo(dtype).eps) ** 2 * self.energy

    def median_size(self) -> float:
        """About the median of |y|, or 1 if that is zero."""
        return float(np.median(np.abs(self.sample(10_000, np.random.default_rng(0))[2]))) or 1.0

    def _with_values(self, by_row: Array, by_col: Array) -> Entries:
        """The same pattern and weights, with new values in each order."""
        row, col = self.by_row, self.by_col
        return Entries(Index(*row[:3], by_row, row.weights), Index(*col[:3], by_col, col.weights))

    @cached_property
    def tempered(self) -> Entries:
        """With no weight far above the usual, for rough work that one entry must not decide."""
        if self.by_row.weights is None:
            return self
        weights = self.by_row.weights
        limit = 3 * np.median(weights[weights > 0])
        return Entries(
            *(
                each._replace(weights=each.w(weights.dtype).clip(0, limit))
                for each in (self.by_row, self.by_col)
            )
        )

    def blank(self) -> Entries:
        """The same pattern and weights, with y = 0."""
        return Entries(self.by_row._replace(scale=math.inf), self.by_col._replace(scale=math.inf))

    def clipped(self, limit: float, dtype: DTypeLike) -> Entries:
        """A copy in `dtype`, with |y| at most `limit`."""
        orders = self.by_row, self.by_col
        return self._with_values(*(index.y(dtype).clip(-limit, limit) for index in orders))

    def plus(self, other: Entries, factor: float) -> Entries:
        """y + factor * the other's y, on the same pattern."""

        def combine(own: Index, added: Index) -> Array:
            result = added.y(own.values.dtype) * factor
            result += own.y(result.dtype)
            return result

        return self._with_values(
            combine(self.by_row, other.by_row), combine(self.by_col, other.by_col)
        )

    def dot(self, other: Entries) -> float:
        """sum y * the other's y, on the same pattern."""
        a, b = (each.by_row.y(self.by_row.values.dtype) for each in (self, other))
        return float(np.sum(a * b, dtype=np.float64))

    def with_random_signs(self, rng: np.random.Generator) -> Entries:
        values = self.by_row.y(np.float32)
        values *= rng.integers(0, 2, len(values), np.int8) * 2 - 1
        return Entries.of(Index(*self.by_row[:3], values), np.float32)

    def matmat(self, x: Array) -> Array:
        """Y x, with zeros in the holes."""
        return kernels.sparse_product(self.by_row, x)

    def curvatures(self, u: Array, v: Array) -> Array:
        """sum w (u_ik v_jl)^2 at (k, l): the loss's second derivative along each u_k v_l'."""
        sums = kernels.inner(u * u, self.weight_product(v * v))
        return np.asarray(sums + np.finfo(u.dtype).eps * self.density)

    def energy_of(self, left: Array, right: Array) -> float:
        """sum w x^2 for x = left right'."""
        return self.blank().loss(left, right)

    def operator(
        self, dtype: DTypeLike, left: Array | None = None, right: Array | None = None
    ) -> kernels.Operator:
        """Y + left right', with zeros in the holes of Y."""
        sparse = kernels.Sparse(self.shape, self.by_row, self.by_col)
        return kernels.Operator(sparse, np.dtype(dtype), left, right)

    def loss(
        self,
        left: Array,
        right: Array,
        row_bias: Array | None = None,
        col_bias: Array | None = None,
    ) -> float:
        """sum w r^2, for r = y - left right' - biases."""
        return kernels.residuals(self.by_row, left, right, row_bias, col_bias)

    def residual(
        self,
        left: Array,
        right: Array,
        row_bias: Array | None = None,
        col_bias: Array | None = None,
    ) -> tuple[Entries, float]:
        """The entries w r, without weights of their own, and the loss."""
        if left.size == 0 and row_bias is None and col_bias is None and self.by_row.weights is None:
            return self, self.energy
        by_row, by_col = (np.empty(len(self), left.dtype) for _ in range(2))
        loss = kernels.residuals(self.by_row, left, right, row_bias, col_bias, by_row)
        kernels.residuals(self.by_col, right, left, col_bias, row_bias, by_col)
        return Entries(Index(*self.by_row[:3], by_row), Index(*self.by_col[:3], by_col)), loss

    def _residuals(self, left: Array, right: Array, *biases: Array | None) -> Array:
        """r, without weights, in the order of the rows."""
        out = np.empty(len(self), left.dtype)
        row_bias, col_bias = biases or (None, None)
        kernels.residuals(self.by_row._replace(weights=None), left, right, row_bias, col_bias, out)
        return out

    def minus(self, left: Array, right: Array) -> Entries:
        """The entries y - left right', with their weights."""
        return self._with_values(self._residuals(left, right), self.T._residuals(right, left))

    def absolute_loss(self, left: Array, right: Array, *biases: Array | None) -> float:
        """sum w |r|"""
        sizes = np.abs(self._residuals(left, right, *biases))
        return float(np.sum(sizes * self.by_row.w(sizes.dtype), dtype=np.float64))

    def residual_product(self, left: Array, right: Array, x: Array) -> Array:
        """R x, for R = w (y - left right') on the entries."""
        values = np.empty(len(self), left.dtype)
        kernels.residuals(self.by_row, left, right, None, None, values)
        return kernels.sparse_product(Index(*self.by_row[:3], values), x)

    def reduced_hessian(self, left: Array, right: Array, inverses: Array) -> Array:
        return kernels.reduced_hessian(self.by_row, self.by_col, left, right, inverses)

    def grid(self) -> tuple[Array, Array]:
        """Blocks of about equal entry counts for `sgd_epoch`: its row edges, and its splits."""
        blocks = int(
            np.clip(min(math.sqrt(len(self) / 3e4), len(self) / self.shape[0] / 12), 1, 64)
        )
        blocks = 1 << (blocks.bit_length() - 1)  # which the usual thread counts divide
        row_edges, col_edges = (
            np.append(
                np.searchsorted(index.offsets, len(self) * np.arange(blocks) // blocks),
                index.shape[0],
            )
            for index in (self.by_row, self.by_col)
        )
        return row_edges, kernels.split_rows(self.by_row, col_edges)

    def sgd_epoch(self, grid: tuple[Array, Array], rng: np.random.Generator, *sides: Any) -> None:
        """One epoch, in place: see `kernels.sgd_epoch`."""
        kernels.sgd_epoch(self.by_row, *grid, rng.permutation(len(grid[0]) - 1), *sides)

    def infer_rows(self, *arguments: Any) -> tuple[Array, Array, float]:
        """One variational half-sweep: see `kernels.infer_rows`."""
        return kernels.infer_rows(self.by_row, *arguments)

    def solve_rows(
        self,
        factors: Array,
        other: Array,
        ridge: Array,
        bias: Array | None = None,
        other_bias: Array | None = None,
        *,
        steps: int = 0,
        relax: float = 1.0,
        smoothing: float | None = None,
    ) -> tuple[float, float]:
        """One half-sweep, in place: see `kernels.solve_rows`.

        With `smoothing`, the weights are divided by max(|r|, smoothing): a step on sum w |r|.
        """
        index = self.by_row
        if smoothing is not None:
            sizes = np.maximum(np.abs(self._residuals(factors, other, bias, other_bias)), smoothing)
            index = index._replace(weights=index.w(sizes.dtype) / sizes)
        return kernels.solve_rows(index, factors, other, ridge, bias, other_bias, steps, relax)
