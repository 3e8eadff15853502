"""The formula that gives every cell of a fitted matrix."""

from typing import Any, NamedTuple

import numpy as np

from rankfill import kernels, limits
from rankfill.checks import Array

# The least and the greatest value: two numbers for all columns, or two vectors.
type Bounds = tuple[float, float] | tuple[Array, Array]


class EmptyRow(NamedTuple):
    """The factor and the bias that a row without entries gets; or the same for a column."""

    factor: Array
    bias: float


class LinearPredictor(NamedTuple):
    """x_ij = clip(mean + row_bias_i + col_bias_j + left_i . right_j, bounds)

    The index -1 is a row or column that the fit does not know, which is predicted as an empty one is.
    """

    left: Array
    right: Array
    mean: float
    row_bias: Array
    col_bias: Array
    bounds: Bounds | None
    empty_row: EmptyRow
    empty_col: EmptyRow

    def bounds_of(self, cols: Array | None) -> Any:
        """None stands for all columns in their order. An unknown one has the widest bounds."""
        if self.bounds is None or cols is None or not isinstance(self.bounds[0], np.ndarray):
            return self.bounds
        low, high = self.bounds
        return np.append(low, np.min(low))[cols], np.append(high, np.max(high))[cols]

    def clip(self, values: Array, cols: Array | None = None) -> Array:
        """Also rounds to the factors' dtype, since the biases are added in float64."""
        if self.bounds is not None:
            np.clip(values, *self.bounds_of(cols), out=values)
        return values.astype(self.left.dtype, copy=False)

    def at(self, rows: Array, cols: Array) -> Array:
        biases = self.mean, self.row_bias, self.col_bias
        values = kernels.predict(rows, cols, self.left, self.right, *biases)
        if min(rows.min(initial=0), cols.min(initial=0)) < 0:
            unknown = np.flatnonzero((rows < 0) | (cols < 0))
            pairs = np.arange(len(unknown), dtype=np.int32)
            part = self.select_rows(rows[unknown]).select_cols(cols[unknown])
            values[unknown] = part.at(pairs, pairs)
        return self.clip(values, cols)

    def select_rows(self, rows: Array) -> LinearPredictor:
        left, bias = _selected(self.left, self.row_bias, self.empty_row, rows)
        return self._replace(left=left, row_bias=bias)

    def select_cols(self, cols: Array) -> LinearPredictor:
        right, bias = _selected(self.right, self.col_bias, self.empty_col, cols)
        return self._replace(right=right, col_bias=bias, bounds=self.bounds_of(cols))

    def corrected(self, corrections: Array | None) -> LinearPredictor:
        """With a matrix added before the clipping. It is one more factor, beside the identity."""
        if corrections is None or not corrections.any():
            return self
        count, dtype = corrections.shape[1], self.left.dtype
        empty_row, empty_col = (
            EmptyRow(np.pad(each.factor, (0, count)), each.bias)
            for each in (self.empty_row, self.empty_col)
        )
        left, right = (
            np.hstack([self.left, corrections], dtype=dtype),
            np.hstack([self.right, np.eye(count)], dtype=dtype),
        )
        return self._replace(left=left, right=right, empty_row=empty_row, empty_col=empty_col)

    def to_dense(self) -> Array:
        left = np.column_stack([self.left, self.mean + self.row_bias, np.ones(len(self.left))])
        right = np.column_stack([self.right, np.ones(len(self.right)), self.col_bias])
        return self.clip(kernels.expand(left, right, self.left.dtype))

    def check_dense_size(self) -> None:
        shape = len(self.left), len(self.right)
        limits.dense_size(shape, self.left.dtype, "use predict or recommend instead")


def _selected(factors: Array, bias: Array, empty: EmptyRow, indices: Array) -> tuple[Array, Array]:
    factors, bias, unknown = factors[indices], bias[indices], indices < 0
    factors[unknown], bias[unknown] = empty
    return factors, bias


def errors(
    csr: kernels.Csr, predictor: LinearPredictor, rows: Array, cols: Array
) -> kernels.Summary:
    """Of the sizes of the errors, on entries whose rows and columns lie at `rows` and `cols`."""
    found = predictor.at(np.repeat(rows, np.diff(csr.offsets)), cols.take(csr.columns))
    gaps = np.subtract(found, csr.values, dtype=np.float64)
    return kernels.summarize(np.abs(gaps, out=gaps), csr.weights)
