"""Which cells are numbers, which are holes, and which are words."""

from __future__ import annotations

import numbers
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankfill.checks import Array

HOLES = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", ".")
_CODE = re.compile(r"\0(0\d+|\+\d{7,})\0")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # one and a bit, or a thousand and more


def _pattern(decimal: str) -> re.Pattern[str]:
    groups = "[ '\u2019" + ",."[decimal == ","] + "]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{groups}\d{{3}})+|\d+)"
    body = rf"(?:{whole}(?:\{decimal}\d*)?|\{decimal}\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[-+]?{body}|\({body}\)|{body}-", re.ASCII)


_NUMBER = {mark: _pattern(mark) for mark in ".,"}


def tidy(text: str) -> str:
    """Without padding, and with the plain forms of wide digits, odd spaces and the minus sign."""
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip()


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(tidy(text)) for pattern in _NUMBER.values())


def has_codes(texts: Iterable[str]) -> bool:
    """Such as postal codes and telephone numbers, which only look like amounts."""
    return bool(_CODE.search("\0".join(["", *texts, ""])))


def decimal_mark(columns: Iterable[list[str]], separator: str | None) -> str:
    """The mark under which more cells are numbers, in the columns that hold mostly those.

    A semicolon between cells speaks for a comma.
    """
    votes, doubts = dict.fromkeys(".,", 0), dict[str, str]()
    for column in columns:
        texts = [text for text in map(tidy, column) if text.lower() not in HOLES]
        fits = {
            mark: [text for text in texts if each.fullmatch(text)] for mark, each in _NUMBER.items()
        }
        if 2 * max(map(len, fits.values())) + 1 >= len(texts):
            doubts |= {either[1]: either[0] for either in map(_EITHER.fullmatch, texts) if either}
            for mark, other in (".,", ",."):
                votes[mark] += len(set(fits[mark]) - set(fits[other]))
    if separator == ";" and votes[","]:  # a column such as 01.02 is then one of dates
        return ","
    if votes["."] != votes[","]:
        return max(votes, key=votes.__getitem__)
    usual, other = ",." if separator == ";" else ".,"
    if other in doubts:
        raise ValueError(
            f"{doubts[other]!r} could be a fraction or thousands; name the decimal mark with "
            "--decimal . or --decimal ,"
        )
    return usual if doubts else "."


@dataclass(frozen=True)
class Grammar:
    decimal: str = "."
    missing: Sequence[str] = ()

    @cached_property
    def _codes(self) -> list[float]:
        return [self._number(tidy(code).replace(".", self.decimal)) for code in self.missing]

    def interpret(self, cells: Any) -> tuple[Array, Array]:
        """The numbers among cells of any types, with NaN for all else; and which are words."""
        if cells.dtype.kind in "iuf":
            values, words = (
                pd.Series(cells).to_numpy(np.float64, na_value=np.nan),
                np.zeros(len(cells), bool),
            )
        else:
            values, words = self._mixed(pd.Series(cells).to_numpy(object))
        single = getattr(cells.dtype, "itemsize", 8) == 4 and cells.dtype.kind == "f"
        return self.without_markers(values, single), words

    def without_markers(self, values: Array, single: bool = False) -> Array:
        """With NaN for the numbers that mark holes. A `single` precision cell holds one only roughly."""
        codes = np.array(self._codes, np.float32 if single else np.float64)
        return np.where(np.isin(values, codes), np.nan, values) if self.missing else values

    def without_codes(self, column: pd.Series[Any]) -> pd.Series[Any]:
        """A numeric column, with NaN for the markers of holes."""
        numeric = column.dtype.kind in "iuf"
        return column.mask(np.isnan(self.interpret(column)[0])) if numeric else column

    def _mixed(self, cells: Array) -> tuple[Array, Array]:
        values, words = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
        holes = {*HOLES, *(tidy(code).lower() for code in self.missing)}
        self._plain(cells.tolist(), values)
        left = np.flatnonzero(np.isnan(values))
        for place, cell in zip(left.tolist(), cells[left].tolist(), strict=True):
            if isinstance(cell, str):
                value = values[place] = self._number(cell)
                if value != value:
                    text = tidy(cell)
                    value = values[place] = self._number(text)
                    words[place] = value != value and text.lower() not in holes
            elif isinstance(cell, numbers.Number) and not isinstance(cell, bool | complex):
                values[place] = cell
            else:
                words[place] = cell is not None and cell is not pd.NA and cell is not pd.NaT
        return values, words

    def _plain(self, cells: list[Any], values: Array) -> None:
        """Reads at once the runs of text that are all plain numbers, and leaves the others."""
        try:
            text = "\0".join(cells)
            if "_" not in text and (self.decimal == "." or "." not in text):
                plain = cells if self.decimal == "." else text.replace(",", ".").split("\0")
                values[:] = np.fromiter(map(float, plain), float)
                return
        except (TypeError, ValueError):
            pass
        step = -(-len(cells) // 16)
        for at in range(0, len(cells), step) if step > 16 else ():
            self._plain(cells[at : at + step], values[at : at + step])

    def _number(self, text: str) -> float:
        if "_" not in text and (self.decimal == "." or "." not in text):
            try:
                return float(text.replace(self.decimal, "."))
            except ValueError:
                pass
        if not _NUMBER[self.decimal].fullmatch(text):
            return np.nan
        negative = text[0] == "(" or text[-1] == "-"
        digits = re.sub(rf"[^-+\deE{self.decimal}]|-$", "", text)
        return float(digits.replace(self.decimal, ".")) * (-1 if negative else 1)
