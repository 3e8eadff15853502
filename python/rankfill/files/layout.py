"""Where the table is among a sheet's cells: below any title, above any notes, within empty margins."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankfill.checks import Array
from rankfill.files.formats import Reading
from rankfill.files.sheet import Sheet, text_of

_TOP = 100  # lines
_NOTE = re.compile(r"```|#|(source|notes?)\b.*:", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt)\b", re.IGNORECASE)


class HeaderError(ValueError):
    """The first line could be names or data."""


class _Kinds:
    """What the cells of a few lines hold."""

    def __init__(self, sheet: Sheet) -> None:
        cells = sheet.cells.to_numpy(object)
        values, words = sheet.grammar.interpret(cells.ravel())
        self.values, self.words = values.reshape(cells.shape), words.reshape(cells.shape)
        self.texts = np.frompyfunc(text_of, 1, 1)(cells)
        self.filled, self.numbers = self.texts != "", ~np.isnan(self.values)
        lower = slice(len(cells) // 2, None)
        self.numeric = self.numbers[lower].sum(axis=0) > self.words[lower].sum(axis=0)

    def is_header(self, line: int) -> bool:
        """Whether most columns of numbers have a word here, and none has a number."""
        words, numbers = self.words[line, self.numeric], self.numbers[line, self.numeric]
        return bool(2 * words.sum() >= max(len(words), 1) and not numbers.any())


def find_table(sheet: Sheet, reading: Reading, long: bool, widths: Sequence[int] = ()) -> Sheet:
    """`widths` are the numbers of cells that the first lines of a text really have."""
    lines, filled = sheet.cells.index.to_numpy(), sheet.filled()
    asked = np.zeros(len(lines), bool)
    for span in reading.skip:
        asked |= (lines >= span.start) & (lines < span.stop)
    # A line of bare separators may be a row of holes. A blank one is not.
    blank = np.zeros(len(lines), bool)
    blank[: len(widths)] = np.array(widths[: len(lines)]) <= 1
    used = np.flatnonzero(filled.any(axis=1) & ~asked)
    if len(used) == 0:
        raise ValueError(f"{sheet.path} is empty")
    rows = np.setdiff1d(np.arange(used[0], used[-1] + 1), np.flatnonzero(asked), assume_unique=True)
    cols = _columns(filled[rows], long)
    rows = rows[_title_lines(_Kinds(sheet.part(rows[:_TOP], cols))) :]
    rows = rows[: len(rows) - _note_lines(_Kinds(sheet.part(rows[-_TOP:], cols)))]
    cols = _columns(filled[rows], long)
    top, empty = _Kinds(sheet.part(rows[:_TOP], cols)), ~filled[rows].any(axis=1)
    # Where rows have names or dates, a row with nothing at all only keeps others apart.
    named = (top.words[1:].sum(axis=0) > top.numbers[1:].sum(axis=0)).any()
    spacers = np.asarray(empty & (long or named or (blank[rows] & (filled.shape[1] > 1))))
    # So does a line of dashes below the header, where a table would have its units.
    if (
        (long or named)
        and len(rows) > 2
        and not (top.words[1] | top.numbers[1] | top.filled[1, 0]).any()
    ):
        spacers[1] = True
    if spacers.any():
        rows = rows[~spacers]
        top = _Kinds(sheet.part(rows[:_TOP], cols))
    skipped = np.setdiff1d(np.flatnonzero(filled.any(axis=1) & ~asked), rows, assume_unique=True)
    sheet = replace(sheet, skipped=tuple(lines[skipped].tolist()))
    if not (_has_header(sheet, top, long) if reading.header is None else reading.header):
        return sheet.part(rows, cols)
    header = sheet.cells.iloc[rows[0], cols].tolist()
    if len(rows) > 2 and top.is_header(1):
        raise ValueError(
            f"{sheet.path}, line {lines[rows[1]]}: there are words, such as "
            f"{top.texts[1, top.words[1] & top.numeric][0]!r}, below the header and above the numbers; "
            f"leave out one of the two, as with --skip {lines[rows[1]]}, or name a hole with --missing"
        )
    if (
        len(rows) > 1
        and rows[1] < len(widths)
        and widths[rows[0]] == len(cols) - 1 == widths[rows[1]] - 1
    ):
        header = ["", *header[:-1]]  # R gives its column of row names no cell in the header
    return replace(sheet.part(rows[1:], cols), header=header)


def without_total(sheet: Sheet, places: Sequence[int]) -> Sheet:
    """Less a last line that is called a total, and holds the sum of one of the columns at `places`."""
    if len(sheet.cells) < 3 or not any(
        _TOTAL.match(text_of(cell)) for cell in sheet.cells.iloc[-1]
    ):
        return sheet
    columns = (sheet.parse(place)[0] for place in places)
    if not any(
        np.isclose(np.nansum(values[:-1]), values[-1], rtol=0.01, atol=0) for values in columns
    ):
        return sheet
    return replace(sheet.part(slice(-1)), skipped=(*sheet.skipped, sheet.cells.index[-1]))


def _columns(filled: Array, long: bool) -> Array:
    """An empty column within a wide table is one of holes."""
    used = np.flatnonzero(filled.any(axis=0))
    return used if long else np.arange(used[0], used[-1] + 1)


def _title_lines(top: _Kinds) -> int:
    counts, first = top.filled.sum(axis=1), top.filled.argmax(axis=1)
    lines, width = (
        np.arange(len(counts)),
        np.count_nonzero(top.filled[len(counts) // 2 :].any(axis=0)),
    )
    keyed = np.array([text.endswith(":") for text in top.texts[lines, first]])
    short = (counts == 1) & (width > 1) | (counts < 0.75 * width) | keyed
    loose = (counts == 0) | (top.words[lines, first] & short)
    lead = int(np.argmin(loose))
    if lead and top.is_header(lead):
        return lead
    # The lines that follow may be data with many holes, so only what is plainly apart from them goes.
    alone = int(np.argmin(loose & (counts <= 1) & (first == 0)))
    return max(alone, int((lines[:lead] + 1)[counts[:lead] == 0].max(initial=0)))


def _note_lines(bottom: _Kinds) -> int:
    counts, end = bottom.filled.sum(axis=1), len(bottom.filled)
    if counts.max() < 2:
        return 0
    while end > 2 and (counts[end - 1] == 0 or (counts[end - 1] == 1 and bottom.words[end - 1, 0])):
        end -= 1
    # Up to the first sign of a note, a line with one word is a named row of holes.
    while (
        end < len(counts)
        and counts[end]
        and not (bottom.numeric[0] or _NOTE.match(bottom.texts[end, 0]))
    ):
        end += 1
    return len(counts) - end


def _has_header(sheet: Sheet, top: _Kinds, long: bool) -> bool:
    values, words, unnamed = top.values[0], top.words[0], not top.filled[0, 0]
    if np.any(words & (top.numeric | ~top.words[1:].any(axis=0))) or words.all():
        return True  # a word above numbers
    named = values[~words][int(unnamed) :]
    if long or np.isnan(named).any() or np.any(named % 1) or len(set(named)) < len(named):
        return False
    if (unnamed and top.words[1:, 0].any()) or (
        words.any() and len(named) > 1 and np.all(np.diff(named) > 0) and named[0] > 1000
    ):
        return True  # such as years
    if unnamed and np.array_equal(named, np.arange(len(named))):
        return True  # as pandas numbers its columns
    raise HeaderError(
        f"the first line of {sheet.path} could be names or data; say which with --header or --no-header"
    )
