"""Whether a table's numbers have a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

import pyarrow.compute as pc

from rankfill.files.cells import Column, distinct, sample
from rankfill.files.grammar import HOLE, NUMBER_PATTERNS, Grammar, is_number, tidy

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # one and a bit, or a thousand and more


def decimal_mark(columns: Iterable[Column], separator: str | None) -> str:
    """The mark under which more cells are numbers, in the columns that hold mostly those.

    A semicolon between cells speaks for a comma.
    """
    samples = [_numbers_in(column) for column in columns]
    votes, doubts = {".": 0, ",": 0}, dict[str, str]()
    for text in sorted(set().union(*samples)):
        marks = [mark for mark, pattern in NUMBER_PATTERNS.items() if pattern.fullmatch(text)]
        if len(marks) == 1:
            votes[marks[0]] += 1
        elif either := _EITHER.fullmatch(text):
            doubts.setdefault(either[1], text)
    if separator == ";" and votes[","]:  # a column such as 01.02 is then one of dates
        return ","
    if votes["."] != votes[","]:
        return max(votes, key=votes.__getitem__)
    usual, other = (",", ".") if separator == ";" else (".", ",")
    grouping = [mark for mark in doubts if any(_groups_thousands(texts, mark) for texts in samples)]
    if usual not in grouping and (other in grouping or other not in doubts):
        return usual if doubts else "."
    raise ValueError(
        f"{doubts[usual if usual in grouping else other]!r} could be a fraction or thousands; name the "
        "decimal mark with --decimal . or --decimal ,"
    )


def _numbers_in(column: Column) -> set[str]:
    """Some cells, with points and commas among them if it has any; none if it is mostly words."""
    texts = [tidy(text) for text in sample(column, 60) if Grammar().read_cell(text)[1] != HOLE]
    if 2 * sum(map(is_number, texts)) + 1 < len(texts):
        return set()
    if len(set(texts)) < 25:  # as with ratings, whose few distinct cells are quick to search
        column, _ = distinct(column)
    marked = (column.filter(pc.match_substring(column, mark)) for mark in ".,")
    return {*texts, *(tidy(text) for cells in marked for text in sample(cells, 60))}


def _groups_thousands(texts: set[str], mark: str) -> bool:
    """As in 850 beside 1,250, 2,007 and 3,400."""
    grouped = sum(mark in text and bool(_EITHER.fullmatch(text)) for text in texts)
    return grouped >= 3 and any(re.fullmatch(r"-?[1-9]\d\d", text) for text in texts)
