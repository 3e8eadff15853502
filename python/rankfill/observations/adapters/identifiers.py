"""Columns of numbers that measure nothing: row counters, identifiers and times.

This one rule serves frames and files.
"""

import re
from collections.abc import Sequence

import numpy as np

from rankfill.checks import Array

COUNTER, YEARS, IDENTIFIER, TIME = "row counter", "years", "identifier", "time"

_FEWEST_ROWS = 8  # fewer may count up, or look like dates, by chance
_THINGS = (
    "case|customer|gene|household|item|movie|order|participant|patient|person|product|record|"
    "respondent|row|sample|serial|site|station|subject|user"
)
_IDENTIFIER = re.compile(
    r"(.* )?(id|uid|identifier|code|zip|zipcode|postcode|fips|isbn|phone)|id .*|unnamed 0|rownames|"
    rf"({_THINGS}) ?(id|key|no|nr|num|number)|participant|patient|respondent|station|subject"
)
_DATE = re.compile(r"(.* )?(date|datetime|timestamp)")
_MAYBE_TIME = re.compile(r"(.* )?(time|ts|epoch|at|created|updated)")


def find_identifiers(names: Sequence[object], columns: Sequence[Array]) -> dict[int, str]:
    """Which of these columns, of floats with NaN holes, are no measurements; and what each is."""
    kinds = map(identifier_kind, names, columns, strict=True)
    found = {index: kind for index, kind in enumerate(kinds) if kind}
    if (
        len(columns) - len(found) < 2
    ):  # 1, 2, 3 is then all that the other column can be filled from
        return {index: kind for index, kind in found.items() if kind not in (COUNTER, YEARS)}
    return found


def is_date_name(name: object) -> bool:
    return bool(_DATE.fullmatch(_words(name)))


def is_identifier_name(name: object) -> bool:
    return bool(_IDENTIFIER.fullmatch(_words(name)))


def are_unix_times(values: Array) -> bool:
    """Whether all lie between 1990 and 2040, as seconds since 1970 or as thousandths of a unit."""
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return False
    low, high = known.min(), known.max()
    return any(6.3e8 * unit < low and high < 2.2e9 * unit for unit in (1, 1e3, 1e6, 1e9))


def identifier_kind(name: object, values: Array) -> str | None:
    words = _words(name)
    if _DATE.fullmatch(words) or (_MAYBE_TIME.fullmatch(words) and are_unix_times(values)):
        return TIME
    if _are_packed_dates(values):
        return TIME
    if _IDENTIFIER.fullmatch(words) and not np.any(values > np.floor(values)):
        return IDENTIFIER
    if not _counts_rows(values):
        return None
    return YEARS if values[0] > 1700 and values[-1] < 2200 else COUNTER


def _are_packed_dates(values: Array) -> bool:
    """Such as 20240131, perhaps with the hour and the minute after it."""
    if len(values) < _FEWEST_ROWS or not 19e6 < values[0] < 21e10:
        return False
    days = values // 100 ** ((len(str(int(values[0]))) - 8) // 2)
    year, month, day = days // 10_000, days // 100 % 100, days % 100
    valid = (year > 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool(valid.all() and not np.any(values % 1))


def _counts_rows(values: Array) -> bool:
    """Whole numbers that go up by one. A column with a hole never does."""
    if len(values) < _FEWEST_ROWS or values[-1] != values[0] + len(values) - 1:
        return False
    return float(values[0]).is_integer() and bool(np.all(values[1:] == values[:-1] + 1))


def _words(name: object) -> str:
    """PassengerId and passenger_id are both "passenger id"."""
    if not isinstance(name, str):
        return ""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
