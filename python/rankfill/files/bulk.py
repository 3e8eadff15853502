"""The quick way through a long text file with one observation a line.

Labels must stay text until all are known, since 007 is not 7. They are read as fixed-width bytes; or
as integers, if the file has no number that would lose anything by that.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankfill import kernels
from rankfill.checks import Array
from rankfill.files import formats
from rankfill.files.delimited import TextFile
from rankfill.files.grammar import HOLES
from rankfill.files.sheet import Sheet, plain_index


def read_rest(file: TextFile, head: Sheet, places: Sequence[int], first: int) -> Sheet | None:
    """The row, column and value of every line from the one numbered `first`, whose cells are at `places`.

    None if a line is not as plain as those of `head`; the slow way then reads it, or names its fault.
    """
    doubled = 2 if file.separator == "::" else 1  # which is an empty cell between two colons
    width, (row, col, value) = (
        doubled * (max(file.widths[first - 1 :]) - 1) + 1,
        (doubled * p for p in places),
    )
    longest = max(len(str(cell).encode()) for cell in head.cells[[0, 1]].to_numpy().ravel())
    labels = f"S{longest // 8 * 8 + 8 + 8 * (longest % 8 > 5)}"
    holes = {form(hole) for hole in HOLES for form in (str, str.upper, str.title)} | {
        "NaN",
        *head.grammar.missing,
    }
    options: dict[str, Any] = file.splitting() | {
        "header": None,
        "keep_default_na": False,
        "na_values": {value: sorted(holes)},
        "decimal": head.grammar.decimal,
        "encoding": file.encoding,
    }
    if doubled == 2:
        options["sep"] = ":"

    def parse(dtypes: dict[int, Any] | None) -> pd.DataFrame | None:
        """Without dtypes, pandas also joins its threads' parts on those threads."""
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                lines: pd.DataFrame = pd.read_csv(
                    file.path, skiprows=first - 1, dtype=dtypes, **options
                )
        except (ValueError, EOFError, OSError):
            return None
        numeric = lines.shape[1] == width and lines[value].dtype.kind in "if"
        return lines if numeric and not np.isinf(lines[value].to_numpy()).any() else None

    sides: list[Any] = [None]
    if doubled == 1 and _may_be_integers(file, head) and (lines := parse(None)) is not None:
        sides = [_short_integers(lines[place]) for place in (row, col)]
    if any(side is None for side in sides):
        lines = parse(dict.fromkeys(range(width), "S1") | {row: labels, col: labels, value: float})
        between = range(1, width, 2) if doubled == 2 else ()
        if lines is None or any(np.asarray(lines[at], "S1").view(np.uint8).any() for at in between):
            return None
        texts = (np.asarray(lines[place], labels) for place in (row, col))
        sides = kernels.side_by_side(_encode, texts, size=len(lines))
    if lines is None or any(side is None for side in sides):
        return None
    cells = pd.DataFrame({0: sides[0], 1: sides[1], 2: lines[value]}, copy=False)
    cells.index += first
    return replace(head, cells=cells, coded=True)


def _may_be_integers(file: TextFile, head: Sheet) -> bool:
    plain = file.encoding == "utf-8" and not formats.is_compressed(file.path)
    plain = plain and file.separator != head.grammar.decimal  # or ,007 would pass for a fraction
    if not (plain and all(text.isdigit() for place in (0, 1) for text in head.texts(place)[0])):
        return False
    text = np.memmap(file.path, np.uint8, "r")
    return not kernels.has_padded_number(text, ord(head.grammar.decimal))


def _short_integers(column: pd.Series[Any]) -> pd.Series[Any] | None:
    """Of at most 18 digits, and not negative."""
    fits = column.dtype == np.int64 and column.to_numpy().view(np.uint64).max() < 10**18
    return column if fits else None


def _encode(labels: Array) -> pd.Categorical | None:
    """As integers, if each is written just as its number would be. None if one is empty, or cut short."""
    first, codes = kernels.encode_keys(
        np.ascontiguousarray(labels).view(np.uint64).reshape(len(labels), -1)
    )
    texts = labels[first]
    lengths = np.strings.str_len(texts)
    if lengths.max() == labels.itemsize or not np.strings.str_len(np.strings.strip(texts)).all():
        return None
    digits = texts.view(np.uint8).reshape(len(texts), -1).astype(np.int64) - ord("0")
    inside = np.arange(labels.itemsize) < lengths[:, None]
    plain = np.all(~inside | (digits >= 0) & (digits <= 9)) and np.all(
        (digits[:, 0] > 0) | (lengths == 1)
    )
    if plain and lengths.max() <= 18:
        powers = 10 ** np.maximum(lengths[:, None] - 1 - np.arange(labels.itemsize), 0)
        categories: pd.Index[Any] = pd.Index((digits * inside * powers).sum(axis=1))
    else:
        try:
            categories = plain_index([text.decode() for text in texts.tolist()])
        except UnicodeDecodeError:
            return None
    return pd.Categorical.from_codes(codes, categories, validate=False)
