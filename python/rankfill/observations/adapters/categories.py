"""The columns of a frame that hold no measurements: which are categories, and why the others are not."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill.checks import Array
from rankfill.observations.adapters.identifiers import (
    IDENTIFIER,
    TIME,
    is_date_name,
    is_identifier_name,
)

if TYPE_CHECKING:
    import pandas as pd

TEXT, ONE_VALUE, NO_VALUE, MANY_LEVELS = "text", "one value", "no value", "too many levels"
MOST_LEVELS = 1000

# The share of the cells whose value is in no other. It is the chance that a hole has a level never seen.
_MOST_SINGLE_SHARE = 1 / 3
# A dtype that declares up to so many levels is believed, however few cells show them.
_DECLARED_LEVELS = 20
# The mean number of words, above which cells are prose.
_MOST_WORDS = 8
_DATE = re.compile(
    r"\d{4}[-/]\d\d?([-/]\d\d?([ T].*)?)?|\d\d?[-/.](\d\d?|[A-Za-z]{3})[-/.]\d{2,4}( .*)?"
)
_FLAGS = {"true", "false", "yes", "no", "y", "n"}
_TIME_TYPES = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period")


def levels_of(column: pd.Series[Any]) -> tuple[pd.Index[Any], Array]:
    """The values that occur, in the order of their dtype or else sorted; and how often each does."""
    import pandas as pd

    codes, levels = column.factorize(sort=True)
    return pd.Index(levels.tolist(), tupleize_cols=False), np.bincount(codes[codes >= 0])


def codes_of(column: pd.Series[Any], levels: pd.Index[Any]) -> Array:
    """Each cell's place among `levels`, as a float. It is NaN for a hole, and for any other value."""
    codes, own = column.factorize()
    places = {level: place for place, level in enumerate(levels.tolist())}
    return np.array([*(places.get(value, np.nan) for value in own.tolist()), np.nan])[codes]


def is_ordered(column: pd.Series[Any]) -> bool:
    return bool(getattr(column.dtype, "ordered", False))


def why_no_category(column: pd.Series[Any]) -> str | None:
    """What else the column is, if its holes should not be filled with its other values."""
    if column.dtype.kind in "mM":
        return TIME
    try:
        levels, counts = levels_of(column)
    except TypeError, NotImplementedError:  # lists and the like, which cannot be compared
        return TEXT
    texts = list(map(str, levels[:MOST_LEVELS].tolist()))
    is_flag = {text.lower() for text in texts} <= _FLAGS
    if not is_flag and (reason := _by_name(str(column.name))):
        return reason
    if len(levels) == 0:
        return NO_VALUE
    # A lone "yes" or "x", or a value that few rows have, marks those rows and says nothing of the rest.
    if len(levels) == 1 and (is_flag or len(texts[0]) < 2 or 2 * counts[0] <= len(column)):
        return ONE_VALUE
    if levels.inferred_type in _TIME_TYPES or all(map(_DATE.fullmatch, texts)):
        return TIME
    declared = column.dtype == "category" and len(levels) <= _DECLARED_LEVELS
    if declared or levels.inferred_type == "boolean":
        return None
    if np.count_nonzero(counts == 1) > _MOST_SINGLE_SHARE * counts.sum():
        return TEXT
    if len(levels) > MOST_LEVELS:
        return MANY_LEVELS
    is_prose = np.mean([len(text.split()) for text in texts]) > _MOST_WORDS
    return TEXT if is_prose and len(levels) > _DECLARED_LEVELS else None


def _by_name(name: str) -> str | None:
    """A code in text, such as a country's, is a level like any other."""
    if is_date_name(name):
        return TIME
    if is_identifier_name(name) and not re.search(r"(?i)..code$", name):
        return IDENTIFIER
    return TEXT if re.search(r"(?i)(\b|_)(comments?|notes|remarks?)$", name) else None
