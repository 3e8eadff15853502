"""Writing an estimate as precisely as the rest of its column is written."""

import math
import re
from collections.abc import Iterable

import numpy as np

from rankfill.checks import Array


def decimals_of(values: Array) -> int | None:
    """The fewest decimal places that hold every value; None if they use all the digits of a float."""
    values = np.abs(values[~np.isnan(values)])
    if not values.any():
        return 0
    magnitude = math.floor(math.log10(values.max()))
    for decimals in range(max(0, -magnitude), min(max(1, 14 - magnitude), 300)):
        scaled = values * 10.0**decimals
        values = values[np.abs(scaled - np.rint(scaled)) > 1e-15 * scaled]  # as 0.1 + 0.2 is off
        if len(values) == 0:
            return decimals
    return None


def written_decimals(texts: Iterable[str], mark: str) -> int:
    """The decimal places that all these numbers are written with, idle zeros included."""
    fractions = (re.search(rf"\{mark}(\d+)$", text) for text in texts)
    return min((len(found[1]) if found else 0 for found in fractions), default=0)


def spelled(values: Array, decimals: int | None, mark: str, padding: int = 0) -> list[str]:
    """Rounded to `decimals`, or else to 12 digits; and with at least `padding` decimal places."""
    if decimals is None:
        texts = [f"{value:.12g}" for value in values.tolist()]
    elif decimals > 15:
        texts = [f"{round(value, decimals):.15g}" for value in values.tolist()]
    else:
        places = max(decimals, padding)
        texts = [f"{round(value, decimals):z.{places}f}" for value in values.tolist()]
    return texts if mark == "." else [text.replace(".", mark) for text in texts]
