"""Writing a table back with new cells in it, and with all else that its file had."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankfill import kernels
from rankfill.checks import Array
from rankfill.files import formats, output, parquet, workbook
from rankfill.files.cells import (
    Column,
    as_texts,
    column_of,
    numbers_as_texts,
    replaced,
    text_column,
    text_of,
    whole_as_integers,
)
from rankfill.files.delimited import TextSheet
from rankfill.files.dialect import REMARK
from rankfill.files.grammar import NUMBER, Grammar
from rankfill.files.parquet import TypedSheet
from rankfill.files.sheet import Table
from rankfill.files.splice import ColumnEdit, spliced
from rankfill.files.workbook import WorkbookSheet

_PART = 2**16  # numbers that are spelled at a time


class Edit(NamedTuple):
    """New cells for some rows of a column, as they are to be written."""

    rows: Array  # in rising order
    texts: Column
    originals: Array | None = None  # if they are no numbers: the rows of the cells that they copy


@dataclass(frozen=True)
class Filled:
    """A table with an edit for each of its modelled columns, and for each that is `added` to it."""

    table: Table
    edits: Mapping[int, Edit]
    added: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [*self.table.names, *self.added]

    def write(self, path: Path | None) -> None:
        kind = formats.kind(path)
        if path is None or kind == "text":
            self._write_text(path)
        elif kind == "workbook":
            self._write_workbook(path)
        elif kind == "parquet":
            self._write_parquet(path)
        else:
            output.write_numbers(list(map(self._numbers, self.edits)), len(self.names), path)

    def _write_text(self, path: Path | None) -> None:
        sheet = self.table.sheet
        separator = output.separator_for(path, sheet.separator, formats.ending(sheet.path))
        encoding = sheet.encoding if isinstance(sheet, TextSheet) else "utf-8"
        if isinstance(sheet, TextSheet) and separator == sheet.separator:
            output.write_text(spliced(sheet, self._edits_in_sheet(sheet)), path, encoding)
            return
        guard = path is not None and not isinstance(sheet, TextSheet)  # or it came in as a formula
        margin = separator * self.table.indices[0]
        body = output.lines_of(
            [self._texts(index) for index in range(len(self.names))], separator, guard
        )
        lines = [
            row if isinstance(row, str) else output.line_of(row, separator, guard)
            for row in self._among_other_rows([margin + line for line in body])
            if not (isinstance(row, str) and row == f"sep={sheet.separator}")
        ]
        output.write_lines(lines, path, encoding)

    def _edits_in_sheet(self, sheet: TextSheet) -> list[ColumnEdit]:
        table, left = self.table, self.table.indices[0]
        edits = [
            (left + index, table.rows if len(rows) == len(table) else table.rows[rows], texts)
            for index, (rows, texts, _) in self.edits.items()
        ]
        if table.header_row is not None:
            end = min(left + len(table.names), int(sheet.widths[table.header_row]))
            header = np.array([table.header_row])
            edits += [(end + k, header, text_column([name])) for k, name in enumerate(self.added)]
        return sorted(edits, key=lambda edit: edit[0])

    def _write_workbook(self, path: Path) -> None:
        sheet, margin = self.table.sheet, [None] * self.table.indices[0]
        typed = map(self._typed, range(len(self.names)))
        columns = (each if isinstance(each, list) else each.to_pylist() for each in typed)
        body = [margin + list(row) for row in zip(*columns, strict=True)]
        rows = [[row] if isinstance(row, str) else row for row in self._among_other_rows(body)]
        book, title = (
            (sheet.book, sheet.title) if isinstance(sheet, WorkbookSheet) else ({}, "Sheet1")
        )
        workbook.write_workbook({**book, title: rows}, path)

    def _write_parquet(self, path: Path) -> None:
        sheet, typed = self.table.sheet, map(self._typed, range(len(self.names)))
        columns = [_of_one_type(each) if isinstance(each, list) else each for each in typed]
        if isinstance(sheet, TypedSheet):
            parquet.write_parquet(sheet.with_columns(columns, self.names), path)
            return
        rows = map(self._other_row, self.table.remarks)
        remarks = [row if isinstance(row, str) else [text_of(cell) for cell in row] for row in rows]
        metadata = {"remarks": json.dumps(remarks)} if remarks else None
        parquet.write_parquet(pa.table(columns, self.names, metadata=metadata), path)

    def _among_other_rows(self, body: Sequence[Any]) -> list[Any]:
        """The rows of `body`, with the header and the remarks where they were."""
        table, rows = self.table, iter(body)
        whole = [
            next(rows) if own else self._other_row(at) for at, own in enumerate(table.body.tolist())
        ]
        header = [""] * table.indices[0] + self.names
        if table.header_row is not None:
            if isinstance(table.sheet, WorkbookSheet):  # in which a name may be a year or a date
                header[: table.indices[-1] + 1] = whole[table.header_row][: table.indices[-1] + 1]
            whole[table.header_row] = header
        elif table.header:
            whole.insert(table.rows[0], header)
        return whole

    def _other_row(self, row: int) -> str | list[Any]:
        """A row outside the table: its cells, or its whole line if it is not made of cells."""
        sheet = self.table.sheet
        if isinstance(sheet, WorkbookSheet):
            return list(sheet.values[row])
        if not isinstance(sheet, TextSheet):
            return sheet.cells(row)
        line = sheet.written(row)
        is_in_table = (self.table.header_row or 0) < row <= self.table.rows[-1] + 1
        is_prose = sheet.separator == " " and not (is_in_table and sheet.widths[row] == sheet.width)
        if row < sheet.first_row or is_prose or REMARK.match(line) or not line.strip():
            return line
        return sheet.cells(row)[: sheet.widths[row]]

    def _texts(self, index: int) -> Column:
        if index >= len(self.table.columns):
            return self.edits[index].texts
        texts = as_texts(self.table.columns[index])
        edit = self.edits.get(index)
        return replaced(texts, edit.rows, edit.texts) if edit else texts

    def _numbers(self, index: int) -> Array:
        return Grammar(self.table.grammar.decimal).read(self._texts(index)).values

    def _typed(self, index: int) -> Column | list[Any]:
        """For a format that has types. It is a list where they may differ from cell to cell."""
        table, sheet = self.table, self.table.sheet
        if index >= len(table.columns):
            return column_of(self._numbers(index))
        column, edit, order = table.columns[index], self.edits.get(index), np.arange(len(table))
        if edit and edit.originals is not None:
            order[edit.rows] = edit.originals
            column = column.take(order)
        elif edit and sheet.typed:
            return parquet.with_numbers(column, edit.rows, edit.texts)
        elif edit:
            return _measurements(self._texts(index), table.grammar.decimal)
        if isinstance(sheet, WorkbookSheet):
            return list(sheet.values[table.rows[order], table.indices[index]])
        return column if sheet.typed else _numbers_if_exact(column)


def with_added_columns(table: Table, columns: Mapping[str, Array]) -> Filled:
    """These numbers, which are not rounded, to the right of the table."""
    mark, rows, edits = table.grammar.decimal, np.arange(len(table)), {}
    for index, values in enumerate(columns.values(), len(table.names)):
        texts = _in_full(values)
        edits[index] = Edit(rows, texts if mark == "." else pc.replace_substring(texts, ".", mark))
    return Filled(table, edits, list(columns))


def _in_full(values: Array) -> Column:
    """Numbers as text. Finding their shortest digits is slow, so the threads share it."""
    numbers = whole_as_integers(column_of(values))
    parts = [numbers[start : start + _PART] for start in range(0, len(numbers), _PART)]
    texts = kernels.side_by_side(numbers_as_texts, parts, size=len(numbers))
    return pa.chunked_array([chunk for part in texts for chunk in part.chunks], pa.string())


def _measurements(texts: Column, decimal: str) -> Column | list[Any]:
    """Numbers, but for the cells that have more to say, as a flag or a limit does."""
    values, kinds = Grammar(decimal).read(texts)
    if np.any(kinds != NUMBER):
        return list(np.where(kinds == NUMBER, values.astype(object), np.asarray(texts)))
    if np.any(values % 1):
        return column_of(values)
    if np.abs(values).max() < 2**53:
        return column_of(values.astype(np.int64))
    are_long_integers = pc.all(pc.utf8_is_digit(texts)).as_py()
    return _numbers_if_exact(texts) if are_long_integers else column_of(values)


def _numbers_if_exact(texts: Column) -> Column:
    """Text that passes through becomes numbers only if they would be written just so again."""
    cells = pc.if_else(pc.equal(texts, ""), None, texts)
    spelled = pc.replace_substring_regex(cells, r"\.0$", "")
    for number_type in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            numbers = cells.cast(number_type)
            again = pc.equal(numbers.cast(pa.string()), spelled)
            if pc.all(pc.and_(again, pc.is_finite(numbers))).as_py():
                return numbers
    return texts


def _of_one_type(cells: list[Any]) -> Column:
    return column_of([None if isinstance(cell, str) and not cell else cell for cell in cells])
