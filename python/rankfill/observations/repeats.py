"""The rule for a position that is given more than once."""

import numpy as np

from rankfill.kernels import Csr
from rankfill.observations.labels import Axis

RULES = ("error", "mean", "last")


class RepeatError(ValueError):
    """A position has different values. The argument says which."""

    def __str__(self) -> str:
        return f'{self.args[0]}; build Observations with duplicates="mean" or duplicates="last"'


def merge_repeats(csr: Csr, rule: str, row_axis: Axis, col_axis: Axis, first_row: int = 0) -> Csr:
    """Leave one entry at each position. Repeats lie side by side, in the order they were given.

    "mean" is weighted, and the merged entry takes the mean of the weights, so that an entry that is
    given twice counts once under every rule.
    """
    rows, values, weights = csr.rows(), csr.values, csr.weights
    new = np.r_[True, (np.diff(rows) != 0) | (np.diff(csr.columns) != 0)]
    starts = np.flatnonzero(new)
    counts = np.diff(starts, append=len(values))
    if rule == "error":
        clashes = ~new[1:] & (values[1:] != values[:-1])
        if clashes.any():
            e = clashes.argmax()
            row, col = row_axis.name(first_row + rows[e]), col_axis.name(csr.columns[e])
            raise RepeatError(
                f"position ({row}, {col}) is given as both {values[e]} and {values[e + 1]}"
            )
    if rule == "last":
        last = starts + counts - 1
        merged, weights = values[last], None if weights is None else weights[last]
    else:
        w = csr.w(np.float64)
        total = np.add.reduceat(w, starts)
        # Averaging the differences from the first keeps equal values exactly as they are.
        first = values[starts].astype(np.float64)
        centred = np.add.reduceat(w * (values - np.repeat(first, counts)), starts)
        merged = (first + centred / np.where(total > 0, total, 1)).astype(values.dtype)
        weights = None if weights is None else (total / counts).astype(values.dtype)
    offsets = np.searchsorted(starts, csr.offsets).astype(np.int64)
    return Csr(csr.shape, offsets, csr.columns[starts], merged, weights)
