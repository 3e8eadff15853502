"""The range that predictions are clipped to: as the user gives it, or as the values show it."""

import math
from typing import Any

import numpy as np

from rankfill import checks
from rankfill.completion.bayes.request import Request

_PILE = 5  # sampled values that equal an extreme, and so show that none can lie beyond it


def checked_bounds(bounds: Any) -> tuple[float, float]:
    if not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2:
        raise ValueError(f"bounds must be (low, high), not {bounds!r}")
    low, high = checks.reals(
        "bounds",
        [-np.inf if bounds[0] is None else bounds[0], np.inf if bounds[1] is None else bounds[1]],
    )
    if not low <= high:
        raise ValueError(f"bounds must be (low, high) with low <= high, not {bounds!r}")
    return float(low), float(high)


def detect_bounds(request: Request) -> tuple[float, float] | None:
    """An extreme is an end of the scale if values pile up on it, or if all lie on a few levels.

    A finer scale is seldom overshot at an end that few values reach.
    """
    values, summary = request.values, request.entries.summary
    floored = request.on_levels or np.count_nonzero(values == summary.low) >= _PILE
    capped = request.on_levels or np.count_nonzero(values == summary.high) >= _PILE
    if not floored and not capped:
        return None
    return summary.low if floored else -math.inf, summary.high if capped else math.inf
