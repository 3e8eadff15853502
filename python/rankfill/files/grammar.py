"""What a cell holds: a number, a hole, a flagged number, a limit or a word."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankfill.checks import Array
from rankfill.files.cells import Column, by_chunk, distinct, is_numeric, sample, trimmed

# A FLAGGED cell is a number or a hole with a mark after it. A KEPT one, such as <0.5, is neither
# fitted nor filled.
NUMBER, HOLE, FLAGGED, KEPT, WORD = range(5)

_HOLE = re.compile(
    r"|n/?a|n\.a\.?|<na>|nan|null|none|\\n|[?:]|[-\u2013\u2014]+|\.+|\*+|"
    r"#(n/a|div/0!|value!|ref!|name\?|num!|null!)|\(na\)|(?-i:\.[a-z]|\[[cx]\])",
    re.IGNORECASE,
)
# Of those marks, the ones that people also use as a value: no garage, North America, the minus strand.
_MAYBE_LEVEL = re.compile(r"n/?a|n\.a\.?|none|[-\u2013\u2014]+|\*+|\[[cx]\]|\.[a-z]", re.IGNORECASE)
_COMMON_HOLES = ("", "NA", "N/A", "n/a", "null", "NULL", "?", "-", "..")
_FLAGGED = re.compile(r"(.+?)(\s+[bcdefinprsu]{1,3}|\s*(?:\([a-z]\)|\[[a-z]\]|\*{1,3}|[†‡#]))")
_LIMIT = re.compile(
    r"[<>≤≥]=?\s*(-?[\d.,]+(e[-+]?\d+)?|lo[dq]|m?dl)|bdl|n\.?d\.?|:\s+z|\(x\)|\[(z|low)\]",
    re.IGNORECASE,
)


def _number_pattern(decimal: str) -> re.Pattern[str]:
    groups = "[ '\u2019" + ("." if decimal == "," else ",") + "]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{groups}\d{{3}})+|\d+)"
    body = rf"(?:{whole}(?:\{decimal}\d*)?|\{decimal}\d+)(?:[eEdD][-+]\d+|[eE]\d+)?"
    return re.compile(rf"[-+]?{body}|\({body}\)|{body}-", re.ASCII)


NUMBER_PATTERNS = {mark: _number_pattern(mark) for mark in ".,"}


class Contents(NamedTuple):
    """What the cells of a column hold."""

    values: Array  # NaN where there is no number
    kinds: Array

    @property
    def has_numbers(self) -> bool:
        return not np.isnan(self.values).all()

    @property
    def holes(self) -> Array:
        return np.asarray(np.isnan(self.values) & (self.kinds <= FLAGGED))


@dataclass(frozen=True)
class Grammar:
    decimal: str = "."
    missing: Sequence[str] = ()
    keep: Sequence[str] = ()

    def read(self, column: Column) -> Contents:
        if is_numeric(column):
            return self._contents(_typed_values(column))
        repeats = len(column) > 100_000 and len(set(sample(column, 200))) < 50  # as ratings do
        if not repeats and (values := self._plain_values(column)) is not None:
            return self._contents(values)
        texts, codes = distinct(column)
        values, kinds = self._read_distinct(texts)
        return Contents(
            values[codes], kinds[codes] if kinds.any() else np.zeros(len(codes), np.int8)
        )

    def _read_distinct(self, texts: Column) -> Contents:
        if (values := self._plain_values(texts)) is not None:
            return self._contents(values)
        found = np.array([self.read_cell(text) for text in texts.to_pylist()]).reshape(-1, 2)
        return Contents(found[:, 0], found[:, 1].astype(np.int8))

    def _contents(self, values: Array) -> Contents:
        if self.missing:
            values = np.where(np.isin(values, self.missing_numbers), np.nan, values)
        kinds = np.isnan(values).view(np.int8)
        if (infinite := np.isinf(values)).any():
            return Contents(np.where(infinite, np.nan, values), np.where(infinite, WORD, kinds))
        return Contents(values, kinds)

    def read_cell(self, text: str) -> tuple[float, int]:
        text = tidy(text)
        value = self.number(text)
        if math.isfinite(value):
            return (np.nan, HOLE) if value in self.missing_numbers else (value, NUMBER)
        if _HOLE.fullmatch(text) or self.is_named_hole(text):
            return np.nan, KEPT if text in self.keep else HOLE
        if _LIMIT.fullmatch(text) or text in self.keep:
            return np.nan, KEPT
        if re.fullmatch(r":\s+\S{1,4}", text):  # Eurostat's hole, and the reason for it
            return np.nan, FLAGGED
        if flagged := _FLAGGED.fullmatch(text):
            value, kind = self.read_cell(flagged[1])
            if kind == NUMBER:
                return value, FLAGGED
        return np.nan, WORD

    def is_named_hole(self, text: str) -> bool:
        """By `--missing`."""
        return tidy(text).lower() in self._missing_words

    def number(self, text: str) -> float:
        """NaN for anything else."""
        if "_" not in text and (self.decimal == "." or "." not in text):
            with suppress(ValueError):
                return float(text.replace(self.decimal, "."))
        if not NUMBER_PATTERNS[self.decimal].fullmatch(text):
            return np.nan
        sign = -1 if text[0] == "(" or text[-1] == "-" else 1
        digits = re.sub(rf"[^-+\de{self.decimal}]|-$", "", text.lower().replace("d", "e"))
        return sign * float(digits.replace(self.decimal, "."))

    def numbers_among(self, options: Sequence[str]) -> list[float]:
        """On the command line a point is a decimal mark, whichever the file has."""
        return [self.number(tidy(text).replace(".", self.decimal)) for text in options]

    @cached_property
    def missing_numbers(self) -> list[float]:
        return self.numbers_among(self.missing)

    @cached_property
    def _missing_words(self) -> set[str]:
        return {tidy(text).lower() for text in self.missing}

    def _plain_values(self, column: Column) -> Array | None:
        """All at once, if the column has only plain numbers and the commonest holes."""
        if self.decimal == ",":
            if pc.any(pc.match_substring(column, ".")).as_py():
                return None
            column = pc.replace_substring(column, ",", ".")
        holes = self._common_holes
        with suppress(pa.ArrowInvalid):
            return by_chunk(lambda chunk: _as_floats(chunk, holes), column, float)
        with suppress(pa.ArrowInvalid):
            return by_chunk(lambda chunk: _as_floats(chunk, holes), trimmed(column), float)
        return None

    @cached_property
    def _common_holes(self) -> Any:
        return pa.array([hole for hole in (*_COMMON_HOLES, *self.missing) if hole not in self.keep])


def _as_floats(texts: Any, holes: Any) -> Any:
    return pc.if_else(pc.is_in(texts, holes), None, texts).cast(pa.float64())


def _typed_values(column: Column) -> Array:
    """By way of their text, decimals and single floats become the numbers that their owner sees."""
    if column.type == pa.float32() or pa.types.is_decimal(column.type):
        column = column.cast(pa.string())
    return np.asarray(column.cast(pa.float64(), safe=False))


def tidy(text: str) -> str:
    """Without padding, and with the plain forms of wide digits, odd spaces and the minus sign."""
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip().rstrip("\0")


def is_number(text: str) -> bool:
    """Under either decimal mark."""
    text = tidy(text)
    return any(pattern.fullmatch(text) for pattern in NUMBER_PATTERNS.values())


def may_be_a_level(mark: str) -> bool:
    """For what is a hole among numbers."""
    return bool(_MAYBE_LEVEL.fullmatch(tidy(mark)))


def flag_of(text: str) -> str:
    """Of a FLAGGED cell, with the space before it."""
    text = tidy(text)
    flagged = _FLAGGED.fullmatch(text)
    return flagged[2] if flagged else text.removeprefix(":")
