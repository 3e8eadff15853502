"""Workbooks: calamine reads them, and XlsxWriter writes them."""

import datetime
import importlib
import io
import math
import numbers
import warnings
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from rankfill.checks import Array
from rankfill.files import formats
from rankfill.files.cells import text_column, text_of
from rankfill.files.decimal_mark import decimal_mark
from rankfill.files.formats import Reading
from rankfill.files.grammar import is_number
from rankfill.files.sheet import Sheet

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
_FIRST_DAY = datetime.date(1900, 3, 1).toordinal()  # before it, spreadsheets disagree


class WorkbookSheet(Sheet):
    """The sheet that is named, or else the only one that holds a table of numbers.

    `columns` are its cells as text. `book` has the typed cells of every sheet.
    """

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.book = path, _read_book(path)
        self.title = self._choose(reading.sheet)
        self.values = self.book[self.title]
        if self.values.size == 0:
            raise ValueError(f"{path} is empty")
        columns = self.values.T.tolist()
        # Numbers that were typed as text may have a decimal comma. The others are then spelled alike.
        typed_as_text = (text_column([x for x in cells if isinstance(x, str)]) for cells in columns)
        self.decimal = mark = reading.decimal or decimal_mark(typed_as_text, None)
        self.columns = [text_column([_spelled(cell, mark) for cell in cells]) for cells in columns]

    def _choose(self, name: str | None) -> str:
        titles = [title for title in self.book if name in (None, title)]
        if len(titles) > 1:
            titles = [title for title in titles if _has_numbers(self.book[title])]
        if len(titles) != 1:
            count = f"{len(titles)} sheets with a table of numbers"
            problem = f"no sheet named {name!r}" if name else count
            raise ValueError(
                f"{self.path} has {problem}; choose one with --sheet: {', '.join(self.book)}"
            )
        return titles[0]


def _read_book(path: Path) -> dict[str, Array]:
    importlib.import_module("python_calamine")
    # The warnings are ones that the libraries address to each other.
    with formats.parsing(path, "a workbook"), warnings.catch_warnings(action="ignore"):
        book = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    return {str(title): cells.to_numpy(object) for title, cells in book.items()}


def _spelled(cell: Any, decimal: str) -> str:
    return text_of(cell).replace(".", decimal) if isinstance(cell, float) else text_of(cell)


def _has_numbers(cells: Array) -> bool:
    return sum(is_number(text_of(cell)) for cell in cells[:200, :200].flat) > 2


def check_size(rows: int, columns: int) -> None:
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        raise ValueError(
            f"a workbook holds {_MOST_ROWS:,} x {_MOST_COLUMNS:,} cells, and this is {rows:,} x "
            f"{columns:,}; write .csv or .parquet"
        )


def write_workbook(sheets: Mapping[str, Iterable[Sequence[Any]]], path: Path) -> None:
    """From the rows of each sheet. It is made in memory, so that a full disk is a plain OSError."""
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        forms = {"day": "yyyy-mm-dd", "moment": "yyyy-mm-dd hh:mm:ss", "span": "[hh]:mm:ss"}
        styles = {name: book.add_format({"num_format": form}) for name, form in forms.items()}
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title[:31])
            for i, row in enumerate(rows):
                check_size(i + 1, len(row))
                for j, cell in enumerate(row):
                    _write_cell(sheet, i, j, cell, styles)
    formats.write_bytes(path, [content.getvalue()])


def _write_cell(sheet: Any, i: int, j: int, cell: Any, styles: dict[str, Any]) -> None:
    """By its type, so that no text turns into a formula or a link. What no type holds whole is text."""
    if pd.isna(cell) is True or (isinstance(cell, str) and not cell):
        return
    if isinstance(cell, bool):
        sheet.write_boolean(i, j, cell)
    elif _fits_a_number(cell):
        sheet.write_number(i, j, cell)
    elif style := _date_style(cell):
        sheet.write_datetime(i, j, cell, styles[style])
        sheet.set_column(j, j, 20)
    elif len(text := text_of(cell)) <= _MOST_CHARACTERS:
        sheet.write_string(i, j, text)
    else:
        raise ValueError(f"line {i + 1} has a text that is too long for a workbook's cell")


def _fits_a_number(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return Decimal(f"{cell:.15g}") == cell
    if isinstance(cell, numbers.Integral):
        return abs(int(cell)) < 10**15
    return isinstance(cell, float) and math.isfinite(cell)


def _date_style(cell: Any) -> str | None:
    if getattr(cell, "tzinfo", None) is not None:
        return None
    if isinstance(cell, datetime.time):
        return "span"
    if isinstance(cell, datetime.timedelta):
        return "span" if cell.days >= 0 else None
    if not isinstance(cell, datetime.date) or cell.toordinal() < _FIRST_DAY:
        return None
    has_time = isinstance(cell, datetime.datetime) and cell.time() != datetime.time()
    return "moment" if has_time else "day"
