"""Whether all that a fit leaves of a matrix is the rounding of its cells, as in a text file."""

import numpy as np

from rankfill.checks import Array
from rankfill.decomposition.robust.corrupted import Corrupted


def is_rounding(x: Corrupted, left: Array, right: Array, worst: float) -> bool:
    """Whether the residuals of left right', gross errors aside, lie evenly within half a last digit.

    `worst` is the largest residual that has not been set aside as such an error.
    """
    rows, cols = (slice(None, None, size // 64 + 1) for size in x.cells.shape)
    cells = x.cells[rows, cols].astype(np.float64)
    used = np.abs(cells) > 0
    digits = _last_digits(np.abs(cells[used]) * x.unit, x.precision) if used.sum() >= 64 else None
    if digits is None or np.median(digits) > 0.02 * x.size * x.unit:
        return False
    if worst * x.unit > 2 * min(digits.max(), 100 * np.median(digits)):
        return False
    residuals = np.abs(cells - left[rows] @ right[cols].T)[used] * x.unit
    # Where digits are counted from the first, the fit is only as good as the large cells allow.
    coarse = digits >= np.quantile(digits, 0.75)
    shares = (residuals / digits)[coarse]
    shares = shares[shares < 3]
    if 2 * len(shares) < coarse.sum():
        return False
    low, middle, high = np.quantile(shares, (0.25, 0.5, 0.9))
    return bool(low > 0.07 and 0.18 < middle < 0.3 and high < 2.2 * middle)


def _last_digits(sizes: Array, precision: float) -> Array | None:
    """For cells that were rounded to a number of decimals, or of significant digits."""
    decades = 10 ** np.floor(np.log10(sizes))
    usual = np.quantile(decades, 0.5, method="lower")
    fixed, significant = _grid(sizes / usual, precision), _grid(sizes / decades, precision)
    if significant > fixed:
        return np.asarray(significant * decades)
    return np.full(len(sizes), fixed * usual) if fixed else None


def _grid(values: Array, precision: float) -> float:
    """The coarsest of 0.1, 0.01 and so on of which all values are multiples, or 0."""
    for step in 10.0 ** -np.arange(1, 13):
        counts = values / step
        if np.all(np.abs(counts - np.rint(counts)) <= precision * counts):
            return float(step) if precision * np.median(counts) < 0.1 else 0.0
    return 0.0
