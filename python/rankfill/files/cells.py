"""Columns of cells, which are Arrow arrays: of text, or typed if they come from Parquet."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from rankfill import kernels
from rankfill.checks import Array

type Column = Any  # pyarrow.ChunkedArray, which is not typed

_NUMERIC = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null
# These keep the first 0 to 8 bytes of a word.
_MASKS = np.frombuffer(b"".join(b"\xff" * kept + bytes(8 - kept) for kept in range(9)), np.uint64)


def column_of(values: Any) -> Column:
    """With their common type, or as text if they have none that Arrow knows. NaN is a null."""
    if getattr(values, "dtype", np.dtype(float)).kind == "O":
        values = list(values)
    try:
        return pa.chunked_array([pa.array(values, from_pandas=True)])
    except pa.ArrowException, OverflowError:
        return text_column([text_of(value) or None for value in values])


def text_column(texts: Any) -> Column:
    return pa.chunked_array([texts], pa.string())


def is_numeric(column: Column) -> bool:
    return any(is_kind(column.type) for is_kind in _NUMERIC)


def text_of(cell: Any) -> str:
    """A typed cell as text. A spreadsheet holds 7 as 7.0, and a day as its midnight."""
    if isinstance(cell, str):
        return cell
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    return str(cell).removesuffix(" 00:00:00")


def as_texts(column: Column) -> Column:
    """A null is an empty text."""
    if column.type == pa.string() and not column.null_count:
        return column
    if is_numeric(column):
        return numbers_as_texts(whole_as_integers(column))
    if column.type in (pa.string(), pa.large_string()):
        return column.cast(pa.string()).fill_null("")
    return text_column([text_of(cell) for cell in column.to_pylist()])


def whole_as_integers(numbers: Column) -> Column:
    """Floats become integers if all of them are whole. NaN becomes a null."""
    if not pa.types.is_floating(numbers.type):
        return numbers
    values = np.asarray(numbers)
    if _are_whole(values[:100]) and _are_whole(values):  # the first few mostly settle it
        return column_of(values).cast(pa.int64(), safe=False)
    return column_of(values)


def _are_whole(values: Array) -> bool:
    whole = (values == np.floor(values)) & (np.abs(values) < 1e18)
    return bool((whole | np.isnan(values)).all())


def numbers_as_texts(numbers: Column) -> Column:
    return numbers.cast(pa.string()).fill_null("")


def trimmed(column: Column) -> Column:
    return pc.utf8_trim(as_texts(column), " \t\r\n\0\x1a\u00a0\u3000")


def distinct(column: Column) -> tuple[Column, Array]:
    """A column's distinct cells, and which of them each row has. Each is then interpreted once."""
    if pa.types.is_dictionary(column.type) or pa.types.is_nested(column.type):
        column = as_texts(column)
    if len(column) > 100_000 and column.type == pa.string() and not column.null_count:
        longest = max(pc.max(pc.binary_length(chunk)).as_py() or 0 for chunk in column.chunks)
        if longest <= 32:
            return _distinct_short_texts(column, 8 * max(1, math.ceil(longest / 8)))
    encoded = column.dictionary_encode("encode")
    codes = by_chunk(lambda chunk: chunk.indices, encoded, np.int32)
    return pa.chunked_array([chunk.dictionary for chunk in encoded.chunks[-1:]], column.type), codes


def _distinct_short_texts(texts: Column, size: int) -> tuple[Column, Array]:
    """Padded to `size` bytes they are keys for the kernel, which takes a third of Arrow's time."""
    keys = by_chunk(lambda chunk: _padded(chunk, size), texts, f"S{size}")
    first, codes = kernels.encode_keys(keys.view(np.uint64).reshape(len(keys), -1))
    return pa.chunked_array([pa.array(keys[first].tolist(), pa.binary())]).cast(pa.string()), codes


def _padded(chunk: Any, size: int) -> Array:
    if size == 8:
        return _as_words(chunk).view("S8")
    return np.frombuffer(pc.ascii_rpad(chunk, size, "\0").buffers()[2], f"S{size}", len(chunk))


def _as_words(chunk: Any) -> Array:
    """The 8 bytes from each text's start, with zeros beyond its end: twice as quick as padding it."""
    offsets, text = _offsets(chunk), b"".join([bytes_of(chunk), bytes(8)])
    word_at = np.ndarray(len(text) - 7, np.uint64, text, strides=(1,))
    words = word_at.take(offsets[:-1] - offsets[0], mode="clip")
    return words & _MASKS.take(np.diff(offsets), mode="clip")


def first_bytes(texts: Column) -> Array:
    """Of each text, or 0 if it is empty: a quick way to the few cells that need a closer look."""

    def of_chunk(chunk: Any) -> Array:
        starts = _offsets(chunk)
        if starts[0] == starts[-1]:
            return np.zeros(len(chunk), np.uint8)
        has_text = starts[1:] > starts[:-1]
        return np.frombuffer(chunk.buffers()[2], np.uint8).take(starts[:-1], mode="clip") * has_text

    return by_chunk(of_chunk, texts, np.uint8)


def holds_any(texts: Column, characters: str) -> bool:
    """A quick look at all the texts at once, which may spare a search of each."""
    wholes = (bytes(bytes_of(chunk)) for chunk in texts.chunks if len(chunk))
    return any(character.encode() in whole for whole in wholes for character in characters)


def bytes_of(chunk: Any) -> memoryview:
    """A chunk's texts, end to end, as Arrow holds them."""
    offsets = _offsets(chunk)
    return memoryview(chunk.buffers()[2] or b"")[offsets[0] : offsets[-1]]


def _offsets(chunk: Any) -> Array:
    """Where each text starts in the chunk's last buffer, and where the last one ends."""
    is_large = chunk.type in (pa.large_string(), pa.large_binary())
    offsets = np.frombuffer(
        chunk.buffers()[1], np.int64 if is_large else np.int32, chunk.offset + len(chunk) + 1
    )
    return offsets[chunk.offset :]


def by_chunk(convert: Callable[[Any], Any], column: Column, dtype: DTypeLike) -> Array:
    """One array from each chunk's conversion. What a chunk needs on the way stays in the cache."""
    result, start = np.empty(len(column), dtype), 0
    for chunk in filter(len, column.chunks):
        result[start : start + len(chunk)] = convert(chunk)
        start += len(chunk)
    return result


def sample(column: Column, count: int) -> list[Any]:
    """At most so many cells, evenly spread."""
    if len(column) <= count:
        return list(column.to_pylist())
    rows = np.linspace(0, len(column) - 1, count, dtype=int)
    return [column[row].as_py() for row in rows.tolist()]


def matches(texts: Column, pattern: str) -> Array:
    """Which texts are matched whole."""
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$"), bool)


def joined(parts: list[Any], separator: str = "") -> Column:
    """Row by row. A part may be one text for all rows."""
    return pc.binary_join_element_wise(*parts, separator)


def replaced(column: Column, rows: Array, cells: Column) -> Column:
    order = np.arange(len(column))
    order[rows] = len(column) + np.arange(len(rows))
    return pa.chunked_array([*column.chunks, *cells.chunks], column.type).take(order)
