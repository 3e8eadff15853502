"""Delimited text as a sheet. Arrow does the parsing, once, and every cell stays the text that it was."""

import codecs
import mmap
import re
import sys
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rankfill import kernels
from rankfill.checks import Array
from rankfill.files import formats
from rankfill.files.cells import Column
from rankfill.files.dialect import QUOTED, find_dialect, gct_annotations
from rankfill.files.formats import Reading
from rankfill.files.sheet import Sheet

_STAND_IN = b"\x1f"  # for a separator that Arrow cannot take


class TextSheet(Sheet):
    """Every line is a row, except that a quoted cell may hold line breaks."""

    separator: str  # pyrefly: ignore[bad-override]
    widths: Array  # how many cells each row has in the file; a blank line counts as a full one

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path = path
        self.text, self.encoding = _read_as_utf8(path, reading.encoding)
        self.has_quotes = self._holds(b'"')
        self.separator, self.width, preamble, self.names = find_dialect(
            self.text, formats.ending(path), reading
        )
        self.first_row = len(preamble)
        self.annotations = gct_annotations(self.text)
        start = len("".join(preamble).encode())
        if start == len(self.text):
            raise ValueError(f"{path} is empty")
        with formats.parsing(path, "one table"):
            columns, widths = _parse_ragged(*self._for_arrow(start), self.width, self.has_quotes)
        above = pa.repeat("", self.first_row)
        self.columns = [pa.chunked_array([above, *column.chunks]) for column in columns]
        self.widths = np.pad(widths, (self.first_row, 0)) if preamble else widths
        if self.separator == "," and not self.has_quotes:  # so that no cell holds a comma
            self.decimal = "."
        if self._has_line_breaks_in_cells:
            self._refuse_open_quotes()

    @cached_property
    def lines(self) -> Array:
        if not self._has_line_breaks_in_cells:
            return np.arange(1, len(self) + 1)
        heights = np.ones(len(self), np.int64)
        for column in self.columns:
            heights += np.asarray(pc.count_substring_regex(column, r"\r\n?|\n"))
        return np.asarray(np.cumsum(heights) - heights + 1)

    @cached_property
    def spans(self) -> tuple[Array, Array]:
        """Where each row starts in `text`, and where it ends, before its line end."""
        text, has_returns = np.frombuffer(self.text, np.uint8), self._holds(b"\r")
        starts = _line_starts(text, has_returns)
        starts = starts[self.lines - 1] if self._has_line_breaks_in_cells else starts[: len(self)]
        ends = np.append(starts[1:], len(text))
        for character in b"\n\r" if has_returns else b"\n":
            ends -= (text[ends - 1] == character) & (ends > starts)
        return starts, ends

    def written(self, row: int | np.integer[Any]) -> str:
        """A row just as the file has it."""
        starts, ends = self.spans
        return str(self.text[starts[row] : ends[row]], "utf-8")

    def _for_arrow(self, start: int) -> tuple[Any, str]:
        """The text with one character between cells and nothing before a quote; and that character."""
        mark = self.separator.encode()
        has_padded_quotes = self.has_quotes and any(self._holds(x + b' "') for x in (mark, b" "))
        if len(mark) == 1 and mark != b" " and not has_padded_quotes:
            return memoryview(self.text)[start:], self.separator
        text = self.text[start:]
        if mark == b" ":
            return _with_single_spaces(text), " "
        if self.has_quotes:
            text = _replace_unquoted(re.escape(mark) + rb'(?: +(?="))?', _STAND_IN, text)
        else:
            text = text.replace(mark, _STAND_IN)
        return text, _STAND_IN.decode()

    def _holds(self, part: bytes) -> bool:
        return bool(self.text.find(part) >= 0)

    @cached_property
    def _has_line_breaks_in_cells(self) -> bool:
        if not self.has_quotes:
            return False
        text = bytes(self.text)
        count = text.count(b"\n") + (not text.endswith((b"\n", b"\r")))
        if b"\r" in text:
            count += text.count(b"\r") - text.count(b"\r\n")
        return count > len(self)

    def _refuse_open_quotes(self) -> None:
        """A quote that is not closed at the end of a cell swallows the lines below it."""
        mark = re.escape(self.separator)
        cell = rf'(?:[ \t]*+(?:"[^"]*+")++[ \t]*?|(?![ \t]*")(?:(?!{mark})[^\r\n])*+)'
        sound = re.compile(rf"{cell}(?:{mark}{cell})*")
        for row in [*np.flatnonzero(np.diff(self.lines) > 1).tolist(), len(self) - 1]:
            if re.search(r"[\r\n]", text := self.written(row)) and not sound.fullmatch(text):
                raise ValueError(
                    f'{self.path}, line {self.lines[row]}: a cell starts with a " that does not '
                    "end it; close the quote, or remove it"
                )


def _read_as_utf8(path: Path, encoding: str) -> tuple[Any, str]:
    """The text without its byte-order mark, and the encoding that writes it as it was."""
    if path.exists() and not path.is_file():
        advice = "; for a folder of Parquet files, see --scheduler" * path.is_dir()
        raise ValueError(f"{path} is not a regular file{advice}")
    with formats.parsing(path, "text"):
        content = _bytes_of(path)
    if encoding == "utf-8" and content[:3] == codecs.BOM_UTF8:
        encoding = "utf-8-sig"
    try:
        is_ascii = encoding == "utf-8" and np.frombuffer(content, np.uint8).max(initial=0) < 128
        text = content if is_ascii else str(content, encoding).encode()
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding.upper()} text; name its encoding, as with --encoding cp1252 or "
            "--encoding utf-16"
        ) from None
    if b"\0" in text[:2]:
        raise ValueError(f"{path} is not text; if it is UTF-16, pass --encoding utf-16")
    return text, encoding


def _bytes_of(path: Path) -> Any:
    """Mapped into memory, where that can be. Windows could not then replace the file."""
    if formats.is_compressed(path) or sys.platform == "win32":
        return formats.read_bytes(path)
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _line_starts(text: Array, has_returns: bool) -> Array:
    starts_line = np.ones(len(text) + 1, bool)
    ends_line = np.equal(text, ord("\n"), out=starts_line[1:])
    if has_returns:
        ends_line |= (text == ord("\r")) & ~np.append(ends_line[1:], False)
    return np.flatnonzero(starts_line)


def _with_single_spaces(text: bytes) -> bytes:
    if b"  " in text or b"\t" in text:
        text = _replace_unquoted(rb"[ \t]+", b" ", text)
    for end in (b"\n", b"\r"):
        text = text.replace(end + b" ", end).replace(b" " + end, end)
    return text.strip(b" ")


def _replace_unquoted(pattern: bytes, new: bytes, text: bytes) -> bytes:
    if b'"' not in text:
        return re.sub(pattern, new, text)
    return re.sub(b"(%b)|%b" % (QUOTED.encode(), pattern), lambda found: found[1] or new, text)


def _parse_ragged(text: Any, mark: str, width: int, quotes: bool) -> tuple[list[Column], Array]:
    """The columns, with short rows filled up by empty cells; and each row's width.

    Arrow takes one width at a time, so the rows that it sets aside are parsed by their own.
    """
    odd: list[Any] = []
    usual = _parse(text, mark, width, quotes, odd, threaded=kernels.thread_count() > 1)
    if odd and odd[0].number is None:  # which Arrow knows only on one thread
        usual = _parse(text, mark, width, quotes, odd := [])
    if not odd:
        return usual.columns, np.broadcast_to(np.int32(width), len(usual))
    widths = np.full(len(usual) + len(odd), width, np.int32)
    by_width = defaultdict(list)
    for row in odd:
        widths[row.number - 1] = row.actual_columns
        by_width[row.actual_columns].append(row.text)
    parts = [
        _parse("\n".join(rows).encode(), mark, own, quotes, []) for own, rows in by_width.items()
    ]
    rows = np.concatenate([np.flatnonzero(widths == own) for own in (width, *by_width)])
    table = pa.concat_tables([usual, *parts], promote_options="default").take(np.argsort(rows))
    return [column.fill_null("") for column in table.columns], widths


def _parse(
    text: Any, mark: str, width: int, quotes: bool, odd: list[Any], threaded: bool = False
) -> pa.Table:
    """The rows that have `width` cells. The others are appended to `odd`."""

    def set_aside(row: Any) -> str:
        odd.append(row)
        return "skip"

    names = [str(index) for index in range(width)]
    block_size = min(max(2**20, 4000 * width), 2**30)
    return csv.read_csv(
        pa.BufferReader(pa.py_buffer(text)),
        csv.ReadOptions(column_names=names, use_threads=threaded, block_size=block_size),
        csv.ParseOptions(
            delimiter=mark,
            quote_char='"' if quotes else False,
            newlines_in_values=quotes,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        pa.system_memory_pool(),  # from which the fit can have the memory back
    )
