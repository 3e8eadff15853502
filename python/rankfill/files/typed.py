"""Files whose cells have types: workbooks and Parquet."""

from __future__ import annotations

import datetime
import importlib
import numbers
from pathlib import Path
from typing import Any

import pandas as pd

from rankfill.files import formats
from rankfill.files.grammar import is_number

_MOST_ROWS, _MOST_COLS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767


def read_workbook(path: Path, name: str | None) -> pd.DataFrame:
    """The cells of the named sheet, or else of the only one that holds a table of numbers."""
    importlib.import_module("python_calamine")
    with formats.parsing(path, "a workbook"), pd.ExcelFile(path, engine="calamine") as book:
        titles = [str(title) for title in book.sheet_names]
        sheets = {
            title: pd.read_excel(book, title, header=None, dtype=object, na_filter=False)
            for title in titles
            if name in (None, title)
        }
    if len(sheets) > 1:
        sheets = {title: cells for title, cells in sheets.items() if _has_numbers(cells)}
    if len(sheets) != 1:
        problem = (
            f"no sheet named {name!r}" if name else f"{len(sheets)} sheets with a table of numbers"
        )
        raise ValueError(f"{path} has {problem}; choose one with --sheet: {', '.join(titles)}")
    (cells,) = sheets.values()
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))


def _has_numbers(cells: pd.DataFrame) -> bool:
    def numeric(cell: Any) -> bool:
        return is_number(cell) if isinstance(cell, str) else isinstance(cell, numbers.Number)

    return int(cells.iloc[:200, :200].map(numeric).to_numpy().sum()) > 2


def read_parquet(path: Path) -> pd.DataFrame:
    """An index that says anything becomes the first columns."""
    importlib.import_module("pyarrow")
    with formats.parsing(path, "Parquet"):
        frame = pd.read_parquet(path, dtype_backend="numpy_nullable")
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return frame
    names = ["" if name is None else name for name in frame.index.names]
    return frame.reset_index(allow_duplicates=True).set_axis([*names, *frame.columns], axis=1)


def write_workbook(frame: pd.DataFrame, header: list[Any] | None, path: Path) -> None:
    """Each cell is written by its type, so that no text can turn into a formula or a link."""
    import xlsxwriter

    lines = len(frame) + (header is not None)
    if lines > _MOST_ROWS or frame.shape[1] > _MOST_COLS:
        raise ValueError(
            f"a workbook holds {_MOST_ROWS:,} x {_MOST_COLS:,} cells, and this is {lines:,} x "
            f"{frame.shape[1]:,}; write .csv or .parquet"
        )
    with xlsxwriter.Workbook(path, {"remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        day, moment, hour = (
            book.add_format({"num_format": form})
            for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "[hh]:mm:ss")
        )
        rows = frame.astype(object).to_numpy().tolist()
        for i, row in enumerate(rows if header is None else [header, *rows]):
            for j, cell in enumerate(row):
                if pd.isna(cell) is True or (isinstance(cell, str) and not cell):
                    continue
                if isinstance(cell, bool):
                    sheet.write_boolean(i, j, cell)
                elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
                    sheet.write_number(i, j, cell)
                elif isinstance(cell, datetime.date):
                    timed = isinstance(cell, datetime.datetime) and cell.time() != datetime.time()
                    sheet.write_datetime(i, j, cell, moment if timed else day)
                    sheet.set_column(j, j, 20)
                elif isinstance(cell, datetime.time | datetime.timedelta):
                    sheet.write_datetime(i, j, cell, hour)
                elif len(str(cell)) > _MOST_CHARACTERS:
                    raise ValueError(
                        f"line {i + 1} has a text that is too long for a workbook's cell"
                    )
                else:
                    sheet.write_string(i, j, str(cell))


def write_parquet(frame: pd.DataFrame, names: list[str], path: Path) -> None:
    importlib.import_module("pyarrow")
    if len(set(names)) < len(names):
        raise ValueError("Parquet needs distinct column names, and this table repeats one")

    def uniform(column: pd.Series[Any]) -> pd.Series[Any]:
        if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
            return column
        column = column.mask(
            column.map(lambda cell: isinstance(cell, str) and not cell)
        ).infer_objects()
        mixed = pd.api.types.infer_dtype(column).startswith("mixed")
        return column.map(str, na_action="ignore") if mixed else column

    columns = {
        name: uniform(column) for name, (_, column) in zip(names, frame.items(), strict=True)
    }
    pd.DataFrame(columns).to_parquet(path, index=False)
