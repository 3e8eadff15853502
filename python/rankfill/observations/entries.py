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
    def _summary(self) -> kernels.Summary:
        return kernels.summarize(self.by_col.values, self.by_col.weights)

    @property
    def total_weight(self) -> float:
        return self._summary.weight

    @property
    def mean_weight(self) -> float:
        return self.total_weight / len(self)

    @property
    def density(self) -> float:
        return self.total_weight / math.prod(self.shape)

    @property
    def energy(self) -> float:
        """sum w y^2"""
        summary = self._summary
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

        def convert(index: Index, lines: Array) -> Index:
            values = (index.y(np.float64) - centres[lines]) / scales[lines]
            return Index(*index[:3], values.astype(index.values.dtype), index.weights)

        return Entries(
            convert(self.by_row, self.by_row.rows()), convert(self.by_col, self.by_col.columns)
        )

    def pattern_product(self, x: Array) -> Array:
        """The product of x with the matrix that is 1 at every entry."""
        return kernels.sparse_product(self.by_row._replace(weights=None), x, pattern=True)

    def matmat(self, x: Array) -> Array:
        """Y x, with zeros in the holes."""
        return kernels.sparse_product(self.by_row, x)

    def curvatures(self, u: Array, v: Array) -> Array:
        """sum w (u_ik v_jl)^2 at (k, l): the loss's second derivative along each u_k v_l'."""
        sums = kernels.inner(u * u, kernels.sparse_product(self.by_row, v * v, pattern=True))
        return np.asarray(sums + np.finfo(u.dtype).eps * self.density)

    def energy_of(self, left: Array, right: Array) -> float:
        """sum w x^2 for x = left right'."""
        return kernels.residuals(self.by_row._replace(scale=math.inf), left, right)  # y = 0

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
    ) -> tuple[float, float]:
        """One half-sweep, in place: see `kernels.solve_rows`."""
        return kernels.solve_rows(
            self.by_row, factors, other, ridge, bias, other_bias, steps, relax
        )
