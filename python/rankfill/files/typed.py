"""Files whose cells have types: workbooks and Parquet."""

from __future__ import annotations

import datetime
import importlib
import numbers
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from rankfill.files import formats
from rankfill.files.grammar import is_number

_MOST_ROWS, _MOST_COLS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767


def read_workbook(path: Path, name: str | None) -> pd.DataFrame:
    """The cells of the named sheet, or else of the only one that holds a table of numbers."""
    importlib.import_module("python_calamine")
    with (
        formats.parsing(path, "a workbook"),
        warnings.catch_warnings(action="ignore"),  # which the libraries address to each other
        pd.ExcelFile(path, engine="calamine") as book,
    ):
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


def read_parquet(path: Path) -> tuple[pd.DataFrame, int]:
    """An index that says anything becomes the first columns, whose number is also returned."""
    importlib.import_module("pyarrow")
    parquet = importlib.import_module("pyarrow.parquet")
    with formats.parsing(path, "Parquet"):
        frame = parquet.read_table(path).to_pandas(integer_object_nulls=True)
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return frame, 0
    names = ["" if name is None else name for name in frame.index.names]
    return frame.reset_index(allow_duplicates=True).set_axis([*names, *frame.columns], axis=1), len(
        names
    )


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


def write_parquet(frame: pd.DataFrame, names: list[str], path: Path, index: int = 0) -> None:
    """The first `index` columns become the index."""
    importlib.import_module("pyarrow")
    if len(set(names[index:])) < len(names) - index:
        raise ValueError("Parquet needs distinct column names, and this table repeats one")

    def uniform(column: pd.Series[Any]) -> pd.Series[Any]:
        if column.dtype != object or pd.api.types.infer_dtype(column) in (
            "string",
            "integer",
            "decimal",
        ):
            return column
        column = column.mask(
            column.map(lambda cell: isinstance(cell, str) and not cell)
        ).infer_objects()
        mixed = pd.api.types.infer_dtype(column).startswith("mixed")
        return (
            column.map(str, na_action="ignore")
            if mixed and any(isinstance(cell, str) for cell in column)
            else column
        )

    whole = pd.DataFrame(
        {place: uniform(column) for place, (_, column) in enumerate(frame.items())}
    )
    if index:
        whole = whole.set_index(list(range(index))).rename_axis(
            [name or None for name in names[:index]]
        )
    whole.set_axis(names[index:], axis=1).to_parquet(path, index=bool(index))
