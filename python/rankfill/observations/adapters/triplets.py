"""Lists of entries as users give them: checked, but not yet sorted."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from rankfill import checks, kernels, limits
from rankfill.checks import Array, Shape
from rankfill.kernels import Csr
from rankfill.observations import steps
from rankfill.observations.adapters import frames
from rankfill.observations.labels import Axis
from rankfill.observations.rows import Rows


class Names(NamedTuple):
    """The columns of a frame that has one observation a line."""

    row: Hashable
    col: Hashable
    value: Hashable
    weights: Hashable | None


class Triplets(NamedTuple):
    row_axis: Axis
    rows: Array
    col_axis: Axis
    cols: Array
    values: Array
    weights: Array | None = None

    @classmethod
    def of_positions(
        cls, rows: object, cols: object, values: object, weights: object, shape: Shape | None
    ) -> Triplets:
        sizes = (None, None) if shape is None else checks.matrix_shape(shape)
        i, m = checks.positions("rows", rows, sizes[0])
        j, n = checks.positions("cols", cols, sizes[1])
        row_axis, col_axis = Axis("row", sizes[0] or m), Axis("column", sizes[1] or n)
        limits.factor_size((row_axis.size, col_axis.size), 0)
        if np.ma.is_masked(values):
            raise ValueError("values has masked elements; leave those entries out")
        y = checks.reals("values", values)
        w = None if weights is None else checked_weights(checks.reals("weights", weights))
        shapes = {"rows": i.shape, "cols": j.shape, "values": y.shape}
        shapes |= {} if w is None else {"weights": w.shape}
        if y.ndim != 1 or len(set(shapes.values())) > 1:
            given = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
            raise ValueError(f"the entries must be flat arrays of one length, but got {given}")
        return cls(row_axis, i, col_axis, j, y, w)

    @classmethod
    def of_frame(cls, frame: Any, names: Names) -> Triplets:
        if not frames.is_frame(frame):
            raise TypeError(
                f"from_frame needs a pandas, Polars or Arrow table, not {type(frame).__name__}"
            )
        if len(set(names[:3])) < 3:
            raise ValueError("row, col and value must name three different columns")
        frame = frames.as_pandas(frame, [*names[:3], *filter(None, names[3:])])
        row, col, value = (frames.column_of(frame, name) for name in names[:3])
        rows, cols = kernels.side_by_side(
            Axis.encode, ("row", "column"), (row, col), size=len(frame)
        )
        w = None if names.weights is None else frames.column_of(frame, names.weights)
        weights = None if w is None else frames.numbers_of(w)
        return cls(*rows, *cols, frames.numbers_of(value), weights).without_holes()

    def without_holes(self) -> Triplets:
        """A line whose value is NaN has added its labels, and is no entry."""
        holes = np.isnan(self.values)
        known = ~holes if holes.any() else slice(None)
        w = None if self.weights is None else checked_weights(self.weights[known])
        return self._replace(
            rows=self.rows[known], cols=self.cols[known], values=self.values[known], weights=w
        )

    def sorted(self) -> tuple[Csr, int]:
        """With the repeats, and their count."""
        w = None if self.weights is None else np.ascontiguousarray(self.weights)
        shape = self.row_axis.size, self.col_axis.size
        return kernels.build_csr(self.rows, self.cols, np.ascontiguousarray(self.values), w, shape)


def checked_weights(weights: Array) -> Array:
    checks.refuse("weights", checks.finite("weights", weights), weights < 0, "which is negative")
    return weights


def finite_summary(rows: Rows, row_axis: Axis, col_axis: Axis) -> kernels.Summary:
    summary = rows.run(steps.summary)
    if not math.isfinite(summary.mean + summary.deviation):
        rows.run(_name_offender, rows.lines, row_axis, col_axis)
        raise ValueError("the values span more than a float64 can hold")
    return summary


def _name_offender(csr: Csr, row_range: range, row_axis: Axis, col_axis: Axis) -> None:
    for e in np.flatnonzero(~np.isfinite(csr.values))[:1]:
        value, row = csr.values[e], row_range[csr.rows()[e]]
        where = f"row {row_axis.name(row)}, column {col_axis.name(csr.columns[e])}"
        advice = "; leave holes out of a list of entries" if np.isnan(value) else ""
        raise ValueError(f"the value at {where} is {value}, not finite{advice}")
