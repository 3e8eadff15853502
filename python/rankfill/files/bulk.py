"""The quick way through a long text file with one observation a line.

Labels must stay text until all are known, since 007 is not 7. They are read as fixed-width bytes, which
costs no more than reading integers.
"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankfill import kernels
from rankfill.checks import Array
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
        "dtype": dict.fromkeys(range(width), "S1") | {row: labels, col: labels, value: np.float64},
        "keep_default_na": False,
        "na_values": {value: sorted(holes)},
        "decimal": head.grammar.decimal,
        "encoding": file.encoding,
    }
    if doubled == 2:
        options["sep"] = ":"

    try:
        lines = pd.read_csv(file.path, skiprows=first - 1, **options)
    except (ValueError, EOFError, OSError):
        return None
    between = range(1, width, 2) if doubled == 2 else ()
    if lines.shape[1] != width or any(
        np.asarray(lines[place], "S1").view(np.uint8).any() for place in between
    ):
        return None
    with ThreadPoolExecutor(kernels.thread_count()) as pool:
        rows, cols = pool.map(_encode, (np.asarray(lines[place], labels) for place in (row, col)))
    if rows is None or cols is None or np.isinf(lines[value].to_numpy()).any():
        return None
    cells = pd.DataFrame({0: rows, 1: cols, 2: lines[value]}, copy=False)
    cells.index += first
    return replace(head, cells=cells, coded=True)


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
