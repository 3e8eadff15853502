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
    """x_ij = clip(mean + row_bias_i + col_bias_j + left_i . right_j + correction_ij, bounds)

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
    corrections: Array | None = None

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
        if self.corrections is not None:
            values += self.corrections[rows, cols]
        if min(rows.min(initial=0), cols.min(initial=0)) < 0:
            unknown = np.flatnonzero((rows < 0) | (cols < 0))
            pairs = np.arange(len(unknown), dtype=np.int32)
            part = self.select_rows(rows[unknown]).select_cols(cols[unknown])
            values[unknown] = part.at(pairs, pairs)
        return self.clip(values, cols)

    def select_rows(self, rows: Array) -> LinearPredictor:
        left, bias = _selected(self.left, self.row_bias, self.empty_row, rows)
        corrections = (
            None if self.corrections is None else self.corrections[rows] * (rows >= 0)[:, None]
        )
        return self._replace(left=left, row_bias=bias, corrections=corrections)

    def select_cols(self, cols: Array) -> LinearPredictor:
        right, bias = _selected(self.right, self.col_bias, self.empty_col, cols)
        corrections = None if self.corrections is None else self.corrections[:, cols] * (cols >= 0)
        bounds = self.bounds_of(cols)
        return self._replace(right=right, col_bias=bias, bounds=bounds, corrections=corrections)

    def factors(self) -> tuple[Array, Array]:
        """Two whose product is all that depends on the column. Corrections stand beside the identity."""
        dtype = self.left.dtype
        left = [self.left, np.ones(len(self.left), dtype)]
        right = [self.right, self.col_bias.astype(dtype)]
        if self.corrections is not None:
            left, right = [*left, self.corrections], [*right, np.eye(len(self.right), dtype=dtype)]
        return np.column_stack(left), np.column_stack(right)

    def to_dense(self) -> Array:
        left = np.column_stack([self.left, self.mean + self.row_bias, np.ones(len(self.left))])
        right = np.column_stack([self.right, np.ones(len(self.right)), self.col_bias])
        values = kernels.expand(left, right, self.left.dtype)
        if self.corrections is not None:
            values += self.corrections
        return self.clip(values)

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
