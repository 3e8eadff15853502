"""What a few rows of a sheet hold, and which of them names the columns."""

import functools
import re

import numpy as np

from rankfill.checks import Array
from rankfill.files.delimited import TextSheet
from rankfill.files.dialect import REMARK
from rankfill.files.formats import Reading
from rankfill.files.grammar import WORD, Grammar
from rankfill.files.sheet import Sheet

_KEY = re.compile(
    r"(.*[ _])?(name|id|label|sample|subject|country|state|region|gene|site|user|row)",
    re.IGNORECASE,
)
_MOST_COLUMNS = 300


class HeaderError(ValueError):
    """The first line could be names or data."""


class Excerpt:
    """Some rows of a sheet, in its first columns. The decimal mark is not known yet, so either counts."""

    def __init__(self, sheet: Sheet, rows: Array, reading: Reading) -> None:
        grammars = [
            Grammar(mark, reading.missing, reading.keep) for mark in reading.decimal or ".,"
        ]

        @functools.cache
        def read(text: str) -> tuple[float, bool]:
            """The number in a cell, and whether it is a word."""
            for grammar in grammars:
                value, kind = grammar.read_cell(text)
                if kind != WORD:
                    break
            return value, kind == WORD

        span = slice(rows[0], rows[-1] + 1)
        cells = [
            column[span].take(rows - rows[0]).to_pylist()
            for column in sheet.columns[:_MOST_COLUMNS]
        ]
        self.rows = rows
        self.texts = np.frompyfunc(str.strip, 1, 1)(np.array(cells, object).T)
        values, words = np.frompyfunc(read, 1, 2)(self.texts)
        self.values, self.words = values.astype(float), words.astype(bool)
        self.filled, self.numbers = self.texts != "", ~np.isnan(self.values)
        self.counts = self.filled.sum(axis=1)
        self.first_texts = self.texts[np.arange(len(rows)), self.filled.argmax(axis=1)]
        self.marked = np.array([bool(REMARK.match(text)) for text in self.first_texts])
        self.keyed = np.array([text.endswith(":") for text in self.first_texts])
        self.fits = np.ones(len(rows), bool)  # in its count of cells, of which R's header lacks one
        if isinstance(sheet, TextSheet):
            self.fits = np.isin(sheet.widths[rows], (sheet.width - 1, sheet.width))
        # The columns are judged by the rows that have about as many numbers as most do.
        amounts = self.numbers.sum(axis=1)
        typical = (amounts > 0) & (2 * amounts >= np.median(amounts[len(rows) // 2 :]))
        if sheet.separator == " ":  # where a sentence with a year in it has many cells
            typical &= self.fits
        self.numeric = self.numbers[typical].sum(axis=0) > self.words[typical].sum(axis=0)
        # Each row's counts, in the columns where numbers belong.
        numbers, words = (each[:, self.numeric].sum(axis=1) for each in (self.numbers, self.words))
        self.has_data = numbers > words
        self.is_wordy = (numbers == 0) & (2 * words >= max(self.numeric.sum(), 1))
        self.used = self.filled[typical].any(axis=0) if typical.any() else self.filled.any(axis=0)
        self.left = int(self.used.argmax())  # the table's first column

    def __len__(self) -> int:
        return len(self.rows)

    @functools.cached_property
    def is_plainly_data(self) -> Array:
        """The rows that cannot be a title such as "Rows: 30": full ones, or any after twenty others."""
        like_data = self.has_data & self.fits & ~self.keyed
        full = 2 * self.filled[:, self.used].sum(axis=1) > self.used.sum()
        return np.asarray(like_data & (full | (np.cumsum(like_data) > 20)))

    def lists_years(self, at: int) -> bool:
        """Years in order, which are evenly spaced or else unlike the numbers below them."""
        years = self.values[at, self.numbers[at]]
        below = self.values[at + 1 :][self.numbers[at + 1 :]]
        if len(years) < (2 if self.words[at].any() else 3) or not _are_years(years).all():
            return False
        ordered = abs(np.sign(np.diff(years)).sum()) == len(years) - 1
        return bool(ordered and (_is_even(years) or 2 * _are_years(below).sum() < len(below)))


def find_header(top: Excerpt) -> int | None:
    """A row that plainly names the columns: the last such above the data, with any units below it."""
    width, counts = top.used.sum(), top.filled[:, top.used].sum(axis=1)
    is_names = top.is_wordy & (counts >= min(0.75 * width, width - 1))
    candidates = []
    for at in range(len(top)):
        if is_names[at] or top.lists_years(at):
            candidates.append(at)
        elif top.is_plainly_data[at]:
            # One line of details, such as a station's place, may stand apart above the table.
            names_follow = not top.counts[at + 1 : at + 2].any() and is_names[at + 2 : at + 3].any()
            if not (names_follow and top.is_plainly_data[at + 3 :].any()):
                break
    for preferred in (top.fits, ~top.marked):
        candidates = [at for at in candidates if preferred[at]] or candidates
    if not candidates:
        return None
    adjacent = [at for rank, at in enumerate(candidates[::-1]) if at == candidates[-1] - rank]
    fullest = max(reversed(adjacent), key=lambda at: counts[at])
    # A header may be repeated further down.
    return int((top.texts == top.texts[fullest]).all(axis=1).argmax())


def starts_with_header(top: Excerpt, long: bool) -> bool:
    """For a first row that is not plainly one. Raises HeaderError if it could be either."""
    words = top.words[0]
    if not top.numbers[0].any():
        stands_out = words & (top.numeric | ~top.words[1:].any(axis=0))
        return bool(stands_out.any() or words[top.used].all())
    return not long and _numbers_are_names(top)


def _numbers_are_names(top: Excerpt) -> bool:
    """As doses, wavelengths or items are."""
    corner, columns = top.texts[0, top.left], top.used & ~top.words[0]
    columns[top.left] &= bool(corner)
    names, below = top.values[0, columns], top.values[1:, columns]
    if np.isnan(names).any() or len(set(names)) < len(names):
        return False
    whole = all(re.fullmatch(r"-?\d+", text) for text in top.texts[0, columns])
    rising = len(names) > 1 and bool(np.all(np.diff(names) > 0))
    climbing = rising and len(names) > 2
    scale = climbing and _is_even(names) and not (len(below) and _is_even(below[0]))
    fractions_below = bool(np.any(below % 1 > 0))
    if (_KEY.fullmatch(corner) if corner else _has_row_names(top)) and (whole or rising):
        return True
    word_above_numbers = np.any(top.words[0] & top.numeric)
    if whole and (word_above_numbers or (scale and len(names) > 3 and fractions_below)):
        return True
    like_the_rest = not (fractions_below or climbing) and _lies_among(names, below)
    if scale or (whole and not like_the_rest):
        raise HeaderError("could be names or data; say which with --header or --no-header")
    return False


def _has_row_names(top: Excerpt) -> bool:
    counts_up = np.all(np.diff(top.values[1:, top.left]) == 1)
    return len(top) > 2 and bool(top.words[1:, top.left].all() or counts_up)


def _lies_among(row: Array, below: Array) -> bool:
    """Whether each number is within the range of its column, give or take a half."""
    if len(below) < 5:
        return False
    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    return bool(np.all(np.abs(row - (low + high) / 2) <= high - low))


def _are_years(values: Array) -> Array:
    return np.asarray((values > 1700) & (values < 2200) & (values % 1 == 0))


def _is_even(values: Array) -> bool:
    return bool(np.allclose(np.diff(values), values[1] - values[0]))
