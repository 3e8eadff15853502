"""New samples with holes."""

from collections.abc import Callable

import numpy as np

from rankfill.checks import Array


def fill_incomplete_rows(table: Array, fill: Callable[[Array], Array]) -> Array:
    """A copy in which `fill` has replaced the rows that have a NaN. The others cost no solve."""
    filled, incomplete = table.copy(), np.isnan(table).any(axis=1)
    if incomplete.any():
        filled[incomplete] = fill(table[incomplete])
    return filled
