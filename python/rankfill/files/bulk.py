"""The quick way through a long text file with one observation a line.

Labels must stay text until all are known, since 007 is not 7. They are read as fixed-width bytes, which
costs no more than reading integers, and pieces of the file are read side by side.
"""

from __future__ import annotations

import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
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

_PIECE = 2**24  # bytes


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

    def read(span: tuple[int, int] | None) -> tuple[Any, ...]:
        source: Any = file.path
        if span is not None:
            with open(file.path, "rb") as raw:
                raw.seek(span[0])
                source = io.BytesIO(raw.read(span[1] - span[0]))
        piece = pd.read_csv(source, skiprows=0 if span and span[0] else first - 1, **options)
        if piece.shape[1] != width or (
            doubled == 2 and any(piece[p].to_numpy().any() for p in range(1, width, 2))
        ):
            raise ValueError("the lines differ")
        return (
            *_encode(np.asarray(piece[row], labels)),
            *_encode(np.asarray(piece[col], labels)),
            piece[value].to_numpy(),
        )

    try:
        with ThreadPoolExecutor(kernels.thread_count()) as pool:
            try:
                pieces = list(zip(*pool.map(read, _spans(file)), strict=True))
                rows, cols = pool.map(_joined, pieces[0:4:2], pieces[1:4:2])
            finally:
                pool.shutdown(cancel_futures=True)
    except (ValueError, EOFError, OSError):
        return None
    if any("" in side.categories.str.strip() for side in (rows, cols)):
        return None
    cells = pd.DataFrame({0: rows, 1: cols, 2: np.concatenate(pieces[4])}, copy=False)
    if np.isinf(cells[2].to_numpy()).any():
        return None
    return replace(head, cells=cells.set_axis(pd.RangeIndex(first, first + len(cells))))


def _spans(file: TextFile) -> list[tuple[int, int] | None]:
    """Whole lines. A cut within quotes leaves them open at the end of a piece, which is an error."""
    if formats.is_compressed(file.path) or file.encoding != "utf-8":
        return [None]
    size, edges = file.path.stat().st_size, [0]
    with open(file.path, "rb") as raw:
        while edges[-1] < size:
            raw.seek(edges[-1] + _PIECE)
            raw.readline()
            edges.append(size if raw.tell() + _PIECE // 8 > size else raw.tell())
    return list(zip(edges, edges[1:], strict=False))


def _encode(labels: Array) -> tuple[Array, Array]:
    """The distinct labels, and which of them each line has."""
    words = np.ascontiguousarray(labels).view(np.uint64).reshape(len(labels), -1)
    codes, first = pd.factorize(words[:, 0])
    distinct = np.asarray(first)[:, None]
    for column in words.T[1:]:
        more, second = pd.factorize(column)
        codes, pairs = pd.factorize(codes * len(second) + more)
        distinct = np.column_stack([distinct[pairs // len(second)], second[pairs % len(second)]])
    texts = np.ascontiguousarray(distinct).view(labels.dtype).ravel()
    if np.strings.str_len(texts).max() == labels.itemsize:
        raise ValueError("a label may have been cut short")
    return texts, codes.astype(np.int32)


def _joined(labels: Sequence[Array], codes: Sequence[Array]) -> pd.Categorical:
    texts, places = _encode(np.concatenate(labels))
    maps = np.split(places, np.cumsum([len(each) for each in labels])[:-1])
    joined = np.concatenate([own.take(each) for own, each in zip(maps, codes, strict=True)])
    categories = plain_index([text.decode() for text in texts.tolist()])
    return pd.Categorical.from_codes(joined, categories, validate=False)
