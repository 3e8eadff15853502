"""New cells in delimited text, with every other byte as it was."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankfill.checks import Array
from rankfill.files.cells import Column, joined
from rankfill.files.delimited import TextSheet
from rankfill.files.output import needs_quotes, quoted

_BATCH = 2**16  # edits that are made at a time, so that their pieces stay in the cache


def spliced(sheet: TextSheet, edits: Sequence[tuple[int, Array, Column]]) -> bytes:
    """The sheet's text, where each edit gives a column's index, some rows, and their new cells.

    Edits come from left to right. A row that ends before the column grows to hold it.
    """
    text, locator = np.frombuffer(sheet.text, np.uint8), _Locator(sheet)
    widths = sheet.widths.copy()
    starts, ends, chunks = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], []
    for index, rows, cells in (edit for edit in edits if len(edit[1])):
        start, end = locator.spans(index, rows)
        was_quoted = (start < end) & (text.take(start, mode="clip") == ord('"'))
        cells = quoted(cells, was_quoted | needs_quotes(cells, sheet.separator))
        lacking = np.maximum(index + 1 - widths[rows], 0)
        if lacking.any():
            widths[rows] += lacking
            cells = joined([pc.binary_repeat(sheet.separator, pa.array(lacking)), cells])
        starts.append(start)
        ends.append(end)
        chunks += cells.cast(pa.large_string()).chunks
    new = pa.chunked_array(chunks, pa.large_string()).combine_chunks()
    return b"".join(_replaced_spans(sheet.text, np.concatenate(starts), np.concatenate(ends), new))


class _Locator:
    """Finds a cell by counting separators, less those that lie within quoted cells."""

    def __init__(self, sheet: TextSheet) -> None:
        self.sheet = sheet
        self.column = 0
        self.passed = np.zeros(len(sheet), np.int64)  # the separators before that column

    def spans(self, index: int, rows: Array) -> tuple[Array, Array]:
        """Where these cells start and end. Those that a row lacks are at its end."""
        row_starts, row_ends = (each[rows] for each in self.sheet.spans)
        present = index < self.sheet.widths[rows]
        if not present.any():
            return row_ends, row_ends
        while self.column < index:
            self.passed += 1 + self._within(self.column)
            self.column += 1
        gap_starts, gap_ends = self._separators
        before = np.searchsorted(gap_starts, row_starts) + self.passed[rows]
        after = before + self._within(index)[rows]
        starts = gap_ends.take(before - 1, mode="clip") if index else row_starts
        ends = np.minimum(gap_starts.take(after, mode="clip"), row_ends)
        return np.where(present, starts, row_ends), np.where(present, ends, row_ends)

    def _within(self, index: int) -> Array:
        sheet = self.sheet
        if not sheet.has_quotes:
            return np.zeros(len(sheet), np.int8)
        if sheet.separator == " ":
            return np.asarray(pc.count_substring_regex(sheet.columns[index], r"[ \t]+"))
        return np.asarray(pc.count_substring(sheet.columns[index], sheet.separator))

    @cached_property
    def _separators(self) -> tuple[Array, Array]:
        """Where each starts and ends. The end of the text counts as a last one."""
        text, mark = self.sheet.text, self.sheet.separator.encode()
        if len(mark) == 1 and mark != b" ":
            starts = np.append(np.flatnonzero(np.frombuffer(text, np.uint8) == mark[0]), len(text))
            return starts, starts + 1
        pattern = rb"(?<=\S)[ \t]+(?=\S)" if mark == b" " else re.escape(mark)
        spans = np.fromiter(
            (each.span() for each in re.finditer(pattern + rb"|\Z", text)), (int, 2)
        )
        return spans[:, 0].copy(), spans[:, 1].copy()


def _replaced_spans(text: Any, starts: Array, ends: Array, new: Any) -> Iterator[Any]:
    """The text in parts. It is cut at both ends of each span, and every second piece gives way."""
    order, done = np.argsort(starts, kind="stable"), 0
    for first in range(0, len(order), _BATCH):
        own = order[first : first + _BATCH]
        cuts = np.append(done, np.column_stack([starts[own], ends[own]]))
        pieces = pa.LargeStringArray.from_buffers(
            len(cuts) - 1, pa.py_buffer(cuts), pa.py_buffer(text)
        )
        kept = pieces.take(np.arange(0, len(pieces), 2))
        result = pc.binary_join_element_wise(kept, new.take(own), pa.scalar("", pa.large_string()))
        yield result.buffers()[2][: pc.sum(pc.binary_length(result)).as_py()]
        done = cuts[-1]
    yield text[done:]
