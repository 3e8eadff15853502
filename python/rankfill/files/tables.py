"""Opening a table, whatever its kind of file."""

from pathlib import Path

import numpy as np

from rankfill.files import formats, layout
from rankfill.files.delimited import TextSheet
from rankfill.files.formats import Reading
from rankfill.files.parquet import TypedSheet, read_parquet
from rankfill.files.sheet import Sheet, Table
from rankfill.files.workbook import WorkbookSheet


def open_sheet(path: Path, reading: Reading) -> Sheet:
    kind = formats.kind(path)
    if kind == "text":
        return TextSheet(path, reading)
    if kind == "workbook":
        return WorkbookSheet(path, reading)
    if kind == "parquet":
        return read_parquet(path)
    from rankfill.files.arrays import read_array

    return TypedSheet.of_matrix(path, read_array(path, dense=True))


def table_in(sheet: Sheet, reading: Reading, long: bool = False) -> Table:
    if not sheet.typed:
        return layout.find_table(sheet, reading, long)
    if len(sheet) == 0:
        raise ValueError(f"{sheet.path} is empty")
    return Table(sheet, reading, np.ones(len(sheet), bool), range(len(sheet.columns)), sheet.names)
