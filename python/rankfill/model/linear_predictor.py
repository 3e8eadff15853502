"""The formula that gives every cell of a fitted matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rankfill import kernels, limits
from rankfill.checks import Array


class LinearPredictor(NamedTuple):
    """x_ij = clip(mean + row_bias_i + col_bias_j + left_i . right_j, bounds)

    The position -1 is a line that is not known, whose bias and factors are zero.
    """

    left: Array
    right: Array
    mean: float
    row_bias: Array
    col_bias: Array
    bounds: tuple[float, float] | None

    def clip(self, values: Array) -> Array:
        """Also rounds to the factors' dtype, since the biases are added in float64."""
        if self.bounds is not None:
            np.clip(values, *self.bounds, out=values)
        return values.astype(self.left.dtype, copy=False)

    def at(self, rows: Array, cols: Array) -> Array:
        biases = self.mean, self.row_bias, self.col_bias
        return self.clip(kernels.predict(rows, cols, self.left, self.right, *biases))

    def select_rows(self, rows: Array) -> LinearPredictor:
        known = rows >= 0
        return self._replace(
            left=self.left[rows] * known[:, None], row_bias=self.row_bias[rows] * known
        )

    def select_cols(self, cols: Array) -> LinearPredictor:
        known = cols >= 0
        return self._replace(
            right=self.right[cols] * known[:, None], col_bias=self.col_bias[cols] * known
        )

    def to_dense(self) -> Array:
        left = np.column_stack([self.left, self.mean + self.row_bias, np.ones(len(self.left))])
        right = np.column_stack([self.right, np.ones(len(self.right)), self.col_bias])
        return self.clip(kernels.expand(left, right, self.left.dtype))

    def check_dense_size(self) -> None:
        shape = len(self.left), len(self.right)
        limits.dense_size(shape, self.left.dtype, "use predict or recommend instead")


def errors(
    csr: kernels.Csr, predictor: LinearPredictor, rows: Array, cols: Array
) -> kernels.Summary:
    """Of the sizes of the errors, on entries whose lines lie at `rows` and `cols`."""
    found = predictor.at(np.repeat(rows, np.diff(csr.offsets)), cols.take(csr.columns))
    gaps = np.subtract(found, csr.values, dtype=np.float64)
    return kernels.summarize(np.abs(gaps, out=gaps), csr.weights)
