"""Numbers such as -999, which stand for holes and would spoil a fit as measurements."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from rankfill.checks import Array
from rankfill.files.sheet import listing

_WHOLE = [int(digit * length) for digit in "789" for length in range(2, 10)]
_CENSUS = [-111_111_111 * digit for digit in range(2, 7)]  # of the US Census Bureau
_SURVEYS = [10**length - less for length in range(2, 7) for less in (2, 3)]  # 97, 98, 997, ...
_FRACTIONS = [float("9" * whole + "." + "9" * part) for whole in range(2, 7) for part in (1, 2, 3)]
_SIZES = [*_WHOLE, *_SURVEYS, *_FRACTIONS, 1e20, 1e30, 1e35, 1e36, 9.96921e36]
_CUSTOMARY = frozenset([*_SIZES, *(-size for size in _SIZES), *_CENSUS, -666, -32767, -32768])
_SMALL = frozenset([-0.99, -1, -7, -8, -9, -9.9, -9.99])  # which are codes only if they recur
_FIVE_POINTS_OR_NO_ANSWER = [1, 2, 3, 4, 5, 9]


def hole_code_fault(columns: Sequence[tuple[Any, Array]], keep: Sequence[float]) -> str:
    """What to tell the user, if these named columns hold such numbers."""
    codes = _find_codes(columns, keep)
    if not codes:
        return ""
    names = list(dict.fromkeys(repr(name) for own in codes.values() for name in own))
    texts = [f"{code:.12g}" for code in codes]
    missing, kept = (
        " ".join(f"{option} {text}" for text in texts) for option in ("--missing", "--keep")
    )
    return (
        f"column{'s' * (len(names) > 1)} {listing(names, 100)}: the value {' or '.join(texts)} stands far "
        f"from all others, as a code for holes does; pass {missing} to fill such cells, or {kept} to "
        "keep them as measurements"
    )


def _find_codes(
    columns: Sequence[tuple[Any, Array]], keep: Sequence[float]
) -> dict[float, list[Any]]:
    """Each such number, and the columns in which it stands apart from all the measurements."""
    names, counts = defaultdict(list), Counter[float]()
    for name, values in columns:
        for code, count in _outlying_codes(values):
            names[code].append(name)
            counts[code] += count

    def is_code(value: float) -> bool:
        # Among thousands of columns of counts, some end in 99 by chance. It is then common elsewhere.
        is_special = 5 * counts[value] >= sum(
            np.count_nonzero(cells == value) for _, cells in columns
        )
        return bool(is_special) and (value in _CUSTOMARY | _SMALL or len(names[value]) > 1)

    return {value: own for value, own in names.items() if value not in keep and is_code(value)}


def _outlying_codes(values: Array) -> list[tuple[float, int]]:
    """The suspect numbers that lie far from a column's others, and how often each occurs."""
    # By way of their text, since single precision holds -999.9 only roughly.
    low, high = (float(str(end.reduce(values))) for end in (np.fmin, np.fmax))
    is_round = low <= -100 and low % 100 == 0
    if not (low in _CUSTOMARY or low in _SMALL or is_round or high in _CUSTOMARY or high == 9):
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if distinct.dtype == np.float32:
        distinct = distinct.astype(str).astype(float)
    suspect = np.isin(distinct, list(_CUSTOMARY))
    suspect |= (np.isin(distinct, list(_SMALL)) | (distinct == low) & is_round) & (counts > 1)
    far = suspect & _are_far(distinct, distinct[~suspect])
    if len(distinct) > 3 and np.isin(distinct[~suspect], _FIVE_POINTS_OR_NO_ANSWER).all():
        far |= distinct == 9
    return list(zip(distinct[far].tolist(), counts[far].tolist(), strict=True))


def _are_far(values: Array, others: Array) -> Array:
    if len(others) < 2:  # which show no range, as the 0 of a column of snow does
        return np.asarray((values <= -99) & np.all(others >= 0))
    below = values < 2 * min(others[0], 0)
    below &= (values != -1) | (others[0] > 0)  # -1, 0, 1, 2 is a scale
    return np.asarray(below | (values > 4 * np.abs(others).max()))
