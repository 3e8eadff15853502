"""What the first lines of a table hold, and whether the very first names the columns."""

from __future__ import annotations

import re

import numpy as np

from rankfill.checks import Array
from rankfill.files.sheet import Sheet

_KEY = re.compile(r"(.*[ _])?(name|id|label|sample|subject|country|user|row)", re.IGNORECASE)


class HeaderError(ValueError):
    """The first line could be names or data."""


class Kinds:
    """What the cells of a few lines hold."""

    def __init__(self, sheet: Sheet) -> None:
        cells = sheet.cells.to_numpy(object)
        values, words = sheet.grammar.interpret(cells.ravel())
        self.values, self.words = values.reshape(cells.shape), words.reshape(cells.shape)
        self.texts = sheet.all_texts()
        self.filled, self.numbers = self.texts != "", ~np.isnan(self.values)
        lower = slice(len(cells) // 2, None)
        self.numeric = self.numbers[lower].sum(axis=0) > self.words[lower].sum(axis=0)

    def is_header(self, line: int) -> bool:
        """Whether most columns of numbers have a word here, and none has a number."""
        words, numbers = self.words[line, self.numeric], self.numbers[line, self.numeric]
        return bool(2 * words.sum() >= max(len(words), 1) and not numbers.any())


def has_header(sheet: Sheet, top: Kinds, long: bool) -> bool:
    words, numbers, unnamed = top.words[0], top.numbers[0], not top.filled[0, 0]
    if not numbers.any():
        return bool(np.any(words & (top.numeric | ~top.words[1:].any(axis=0))) or words.all())
    if long:
        return False
    # Numbers can be names too: years, doses, wavelengths.
    names = top.values[0, ~words][int(unnamed) :]
    whole, rising = not np.any(names % 1), len(names) > 1 and bool(np.all(np.diff(names) > 0))
    if np.isnan(names).any() or len(set(names)) < len(names):
        return False
    below = top.values[1:, 0]
    row_names = len(below) > 1 and (top.words[1:, 0].all() or np.all(np.diff(below) == 1))
    keyed = (unnamed and row_names) or _KEY.fullmatch(top.texts[0, 0])
    years = whole and rising and words[0] and 1800 < names[0] < names[-1] < 2200 and _even(names)
    if years or (keyed and (whole or rising)) or (whole and np.any(words & top.numeric)):
        return True
    second = top.values[min(1, len(below)), numbers]
    if whole or (rising and len(names) > 2 and _even(names) and not _even(second)):
        raise HeaderError(
            f"the first line of {sheet.path} could be names or data; say which with --header or --no-header"
        )
    return False


def _even(values: Array) -> bool:
    return bool(np.allclose(np.diff(values), values[1] - values[0]))
