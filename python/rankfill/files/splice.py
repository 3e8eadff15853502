"""New cells in delimited text, with every other byte as it was."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankfill import kernels
from rankfill.checks import Array
from rankfill.files.cells import Column, bytes_of
from rankfill.files.delimited import TextSheet
from rankfill.files.output import needs_quotes, quoted

type ColumnEdit = tuple[int, Array, Column]  # a column's index, rising rows, and their new cells

_BLOCK_CELLS = 2**16  # that are edited at a time, so that their pieces stay in the cache
_FEWEST_BLOCK_ROWS = 2**13  # since each edit has a fixed cost in each block
_BLOCKS_AT_ONCE = 16  # so that the whole result is never in memory


def spliced(sheet: TextSheet, edits: Sequence[ColumnEdit]) -> Iterator[Any]:
    """The sheet's text with the edits made, in parts.

    Edits come from left to right. A row that ends before the column grows to hold it.
    """
    height = max(_BLOCK_CELLS // max(len(edits), 1), _FEWEST_BLOCK_ROWS)
    spans = sheet.spans

    def edited_block(first: int) -> Any:
        return _Block(sheet, spans, slice(first, first + height)).edited(edits)

    for firsts in itertools.batched(range(0, len(sheet), height), _BLOCKS_AT_ONCE, strict=False):
        yield from kernels.side_by_side(edited_block, firsts, size=len(sheet))


class _Replacements(NamedTuple):
    """Spans of text, each of which gives way to a cell, after any separators that its row lacks."""

    starts: Array
    ends: Array
    lacking: Array
    cells: Column


class _Block:
    """Some adjacent rows of a sheet. Rows and places in the text count from the block's start.

    A cell is found by counting separators, less those that lie within quoted cells.
    """

    def __init__(self, sheet: TextSheet, spans: tuple[Array, Array], rows: slice) -> None:
        self.sheet, self.rows = sheet, rows
        starts, ends = spans
        start = starts[rows.start]
        end = starts[rows.stop] if rows.stop < len(sheet) else len(sheet.text)
        self.text = np.frombuffer(sheet.text, np.uint8)[start:end]
        self.row_starts, self.row_ends = starts[rows] - start, ends[rows] - start
        self.widths = sheet.widths[rows].copy()  # which grow with the edits
        self.column = 0
        self.passed = np.zeros(len(self.widths), np.int64)  # the separators before that column

    def edited(self, edits: Sequence[ColumnEdit]) -> Any:
        """The block's text, with those of the sheet's edits that fall within it."""
        replacements = []
        for index, rows, cells in edits:
            first, last = np.searchsorted(rows, [self.rows.start, self.rows.stop]).tolist()
            if first < last:
                own_rows = rows[first:last] - self.rows.start
                replacements.append(self._replacements(index, own_rows, cells[first:last]))
        if not replacements:
            return self.text.data
        return _replaced(self.text, replacements, self.sheet.separator.encode())

    def _replacements(self, index: int, rows: Array, cells: Column) -> _Replacements:
        widths = self.widths[rows]
        starts, ends = self._spans(index, rows, present=index < widths)
        was_quoted = (starts < ends) & (self.text.take(starts, mode="clip") == ord('"'))
        cells = quoted(cells, was_quoted | needs_quotes(cells, self.sheet.separator))
        lacking = np.maximum(index + 1 - widths, 0)
        self.widths[rows] = widths + lacking
        return _Replacements(starts, ends, lacking, cells)

    def _spans(self, index: int, rows: Array, present: Array) -> tuple[Array, Array]:
        """Where these cells start and end. Those that a row lacks are at its end."""
        row_starts, row_ends = self.row_starts[rows], self.row_ends[rows]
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
            return np.zeros(len(self.widths), np.int8)
        cells = sheet.columns[index][self.rows]
        if sheet.separator == " ":
            return np.asarray(pc.count_substring_regex(cells, r"[ \t]+"))
        return np.asarray(pc.count_substring(cells, sheet.separator))

    @cached_property
    def _separators(self) -> tuple[Array, Array]:
        """Where each starts and ends. The end of the text counts as a last one."""
        text, mark = self.text, self.sheet.separator.encode()
        if len(mark) == 1 and mark != b" ":
            starts = np.append(np.flatnonzero(text == mark[0]), len(text))
            return starts, starts + 1
        pattern = rb"(?<=\S)[ \t]+(?=\S)" if mark == b" " else re.escape(mark)
        spans = np.fromiter(
            (each.span() for each in re.finditer(pattern + rb"|\Z", text.data)), (int, 2)
        )
        return spans[:, 0].copy(), spans[:, 1].copy()


def _replaced(text: Array, replacements: Sequence[_Replacements], separator: bytes) -> Any:
    """The text is cut at both ends of each span, and every second piece gives way."""
    starts = np.concatenate([each.starts for each in replacements])
    ends = np.concatenate([each.ends for each in replacements])
    lacking = np.concatenate([each.lacking for each in replacements])
    order = np.argsort(starts, kind="stable")

    cuts = np.concatenate([[0], _interleaved(starts[order], ends[order]), [len(text)]])
    old = _cut(text, cuts)
    paddings = pa.array([separator * count for count in range(lacking.max() + 1)], old.type)
    new = [chunk for each in replacements for chunk in each.cells.cast(old.type).chunks]
    pieces = pa.concat_arrays([old, paddings, *new])

    kept_at = np.arange(0, len(old), 2)
    padding_at = len(old) + lacking[order]
    new_at = len(old) + len(paddings) + order
    sequence = np.append(_interleaved(kept_at[:-1], padding_at, new_at), kept_at[-1])
    return bytes_of(pieces.take(sequence))


def _cut(text: Array, cuts: Array) -> Any:
    """The pieces between the cuts, which share the text's memory."""
    buffers = [None, pa.py_buffer(cuts), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.large_binary(), len(cuts) - 1, buffers)


def _interleaved(*arrays: Array) -> Array:
    return np.column_stack(arrays).ravel()
