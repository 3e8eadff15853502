"""The range that predictions are clipped to, where the user gives it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rankfill import checks
from rankfill.checks import Array
from rankfill.completion.tables.roles import refuse_unknown
from rankfill.model.linear_predictor import Bounds
from rankfill.observations import Axis


def given_bounds(bounds: Any, axis: Axis) -> Array:
    """A row for each end, with an item for each column. It is NaN where the data is to decide."""
    ends = np.full((2, axis.size), np.nan)
    if isinstance(bounds, Mapping):
        names = axis.names(np.arange(axis.size)).tolist()
        refuse_unknown("bounds", bounds, names)
        for column, name in enumerate(names):
            if name in bounds:
                ends[:, [column]] = _checked(f"the bounds of {name!r}", bounds[name], 1)
    elif bounds is not None:
        ends[:] = _checked("bounds", bounds, axis.size)
    return ends


def _checked(name: str, pair: Any, count: int) -> Array:
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise ValueError(f"{name} must be (low, high), not {pair!r}")
    ends: Array = np.empty((2, count))
    for row, end, open_end in zip(ends, pair, (-np.inf, np.inf), strict=True):
        items = list(end) if np.ndim(end) else [end] * count
        if len(items) != count:
            raise ValueError(
                f"an end of {name} has {len(items)} items, for {count} numeric columns"
            )
        row[:] = checks.reals(name, [open_end if item is None else item for item in items])
    if not np.all(ends[0] <= ends[1]):
        raise ValueError(f"{name} must be (low, high) with low <= high, not {pair!r}")
    return ends


def compact(ends: Array) -> Bounds | None:
    """Two numbers if all columns agree, and None if nothing is clipped."""
    if not np.isfinite(ends).any():
        return None
    if np.all(ends == ends[:, :1]):
        return float(ends[0, 0]), float(ends[1, 0])
    return ends[0], ends[1]
