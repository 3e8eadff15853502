"""The quick ways through a long text file, whose first lines have shown its layout.

Labels and codes must stay text until all are known, since 007 is not 7. They are read as numbers only
if the file has no number that would lose anything by that.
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
from rankfill.files.grammar import HOLES, has_codes, is_number
from rankfill.files.header import Kinds
from rankfill.files.sheet import Sheet, plain_index

# Before 3.1, the default parser of pandas loses the last digits.
_EXACT = (
    {}
    if tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    else {"float_precision": "round_trip"}
)


def read_table(file: TextFile, head: Sheet, numbers: bool) -> Sheet | None:
    """Every line from the first of `head`. With `numbers`, columns that hold nothing else get that type.

    None if a line is not as plain as those of `head`; the slow way then reads it, or names its fault.
    """
    if file.separator == "::":
        return None
    width, typed = head.cells.shape[1], _numeric_places(file, head) if numbers else []
    others = sorted(set(range(width)) - set(typed))
    lines = _parse(
        file,
        head,
        width,
        typed,
        dtype=dict.fromkeys(others, object) or None,
        skip_blank_lines=False,
    )
    if lines is None:
        return None
    values = lines.iloc[:, typed].to_numpy(np.float64)
    if np.isinf(values).any():
        return None
    if typed and others:  # as one block, which is quick to take parts of
        block = pd.DataFrame(values, lines.index, typed, copy=False)
        lines = pd.concat([lines.iloc[:, others], block], axis=1).sort_index(axis=1)
    sheet = replace(head, cells=lines, all_cells=file.cells if typed else None)
    # A line with no number and under two words may be a note, or only keep others apart.
    lacking = 2 * np.isnan(values).all(axis=1).astype(np.int32)
    for place in others:
        if lacking.max() > 0:
            texts, codes = sheet.texts(place)
            lacking -= (texts != "")[codes]
    return None if lacking.max() > 0 else sheet


def read_entries(file: TextFile, head: Sheet, places: Sequence[int]) -> Sheet | None:
    """The row, column and value of every line from the first of `head`. Their cells are at `places`.

    None if a line is not as plain as those of `head`; the slow way then reads it, or names its fault.
    """
    first = head.cells.index[0]
    doubled = 2 if file.separator == "::" else 1  # which is an empty cell between two colons
    width, (row, col, value) = (
        doubled * (max(file.widths[first - 1 :]) - 1) + 1,
        (doubled * p for p in places),
    )
    longest = max(len(str(cell).encode()) for cell in head.cells[[0, 1]].to_numpy().ravel())
    labels = f"S{longest // 8 * 8 + 8 + 8 * (longest % 8 > 5)}"
    options: dict[str, Any] = {"sep": ":"} if doubled == 2 else {}

    def parse(dtypes: dict[int, Any] | None) -> pd.DataFrame | None:
        lines = _parse(file, head, width, [value], dtype=dtypes, **options)
        if lines is None or np.isinf(values := lines[value].to_numpy()).any():
            return None
        return None if values.dtype.kind == "f" and _mark_is_open(file, head.parse(2)[0]) else lines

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
    cells = pd.DataFrame({0: sides[0], 1: sides[1], 2: lines[value]}, lines.index, copy=False)
    return replace(head, cells=cells, coded=True)


def _parse(
    file: TextFile, head: Sheet, width: int, numeric: list[int], **options: Any
) -> pd.DataFrame | None:
    """None unless the columns at `numeric` hold only numbers and holes.

    Without dtypes, pandas also joins its threads' parts on those threads.
    """
    holes = {form(hole) for hole in HOLES for form in (str, str.upper, str.title)}
    first, markers = head.cells.index[0], sorted(holes | {"NaN", *head.grammar.missing})
    options = (
        file.splitting()
        | options
        | _EXACT
        | {
            "header": None,
            "skiprows": first - 1,
            "keep_default_na": False,
            "na_values": dict.fromkeys(numeric, markers) if len(numeric) < width else markers,
            "decimal": head.grammar.decimal,
            "encoding": file.encoding,
        }
    )
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            lines: pd.DataFrame = pd.read_csv(file.path, **options)
    except (ValueError, EOFError, OSError):
        return None
    if lines.shape[1] != width or any(each.kind not in "if" for each in lines.dtypes.iloc[numeric]):
        return None
    if file.separator == " ":  # where an empty cell leaves no trace but a short line
        last = np.asarray(lines[width - 1])
        if pd.isna(last).any() or (last.dtype.kind in "OS" and not last.astype(bool).all()):
            return None
    lines.index += first
    return lines


def _numeric_places(file: TextFile, head: Sheet) -> list[int]:
    """The first column may name the rows if it alone has a name or none, and whole numbers may be codes."""
    top = Kinds(head)
    if _mark_is_open(file, top.values):
        return []
    plain = np.asarray(~top.words.any(axis=0))
    if not _is_unpadded(file, head):
        plain &= _has_fractions(top.values) & [not has_codes(texts) for texts in top.texts.T]
    plain[0] &= head.header is None or bool(head.names[0] and not is_number(head.names[-1]))
    return np.flatnonzero(plain).tolist()


def _has_fractions(values: Array) -> Array:
    return np.asarray(np.any(np.nan_to_num(values, posinf=0, neginf=0) % 1, axis=0))


def _mark_is_open(file: TextFile, values: Array) -> bool:
    """Between semicolons, and after whole numbers alone, 1.250 could mean either."""
    return file.separator == ";" and not _has_fractions(values).any()


def _may_be_integers(file: TextFile, head: Sheet) -> bool:
    digits = all(text.isdigit() for place in (0, 1) for text in head.texts(place)[0])
    return digits and _is_unpadded(file, head)


def _is_unpadded(file: TextFile, head: Sheet) -> bool:
    """Whether no number in the file has a plus or an idle zero in front."""
    plain = file.encoding == "utf-8" and not formats.is_compressed(file.path)
    plain = plain and file.separator != head.grammar.decimal  # or ,007 would pass for a fraction
    return plain and not kernels.has_padded_number(
        np.memmap(file.path, np.uint8, "r"), ord(head.grammar.decimal)
    )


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
