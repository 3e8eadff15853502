"""Opening a table, whatever its kind of file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rankfill import checks
from rankfill.files import bulk, formats, layout, typed
from rankfill.files.delimited import HEAD, TextFile
from rankfill.files.formats import Reading
from rankfill.files.grammar import Grammar, decimal_mark
from rankfill.files.long import choose_places
from rankfill.files.sheet import Dialect, Sheet


def open_table(path: Path, reading: Reading, long: bool = False, numbers: bool = False) -> Sheet:
    """With `numbers`, a text file's columns may come as such."""
    kind = formats.kind(path)
    if kind == "text":
        file = TextFile(path, reading)
        head = _plain_head(file, reading, long)
        found = None if head is None else bulk.read_table(file, head, numbers)
        if found and _keeps_its_decimal_mark(found, reading):
            return found
        return _from_text(file, file.cells(), reading, long)
    if kind == "workbook":
        cells = typed.read_workbook(path, reading.sheet)
        return layout.find_table(_sheet(path, cells, reading, None), reading, long)
    if kind == "parquet":
        return typed_sheet(path, *typed.read_parquet(path), reading)
    from rankfill.files.arrays import read_array

    cells = pd.DataFrame(read_array(path, dense=True))
    return Sheet(
        path, cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), Grammar(".", reading.missing)
    )


def typed_sheet(path: Path, frame: pd.DataFrame, index_columns: int, reading: Reading) -> Sheet:
    cells = frame.set_axis(pd.RangeIndex(frame.shape[1]), axis=1)
    cells = cells.set_axis(pd.RangeIndex(1, len(frame) + 1))
    grammar = Grammar(reading.decimal or ".", reading.missing)
    return Sheet(path, cells, grammar, frame.columns.tolist(), index_columns=index_columns)


def open_entries(path: Path, reading: Reading, names: Sequence[str | None]) -> Sheet:
    """The three columns of a long table. Those that `names` leaves open are the first ones left."""
    if formats.kind(path) == "text":
        file = TextFile(path, reading)
        if head := _plain_head(file, reading, True):
            places = choose_places(head, names)
            if not head.parse(places[2])[1].any() and (
                found := bulk.read_entries(file, _chosen(head, places), places)
            ):
                return layout.without_total(found, [2])
    sheet = open_table(path, reading, long=True)
    return layout.without_total(_chosen(sheet, choose_places(sheet, names)), [2])


def tell_of_skipped(sheet: Sheet) -> None:
    if sheet.skipped:
        lines = ", ".join(map(str, sheet.skipped[:8])) + ", ..." * (len(sheet.skipped) > 8)
        noun = "lines" if len(sheet.skipped) > 1 else "line"
        message = f"{sheet.path}: left out {noun} {lines}, as a title, a note, a total or a margin"
        checks.warn(message, checks.DataWarning)


def _plain_head(file: TextFile, reading: Reading, long: bool) -> Sheet | None:
    """The table in the first lines of a file that has more, if its cells are where the raw lines have
    theirs: it has no margins and no gaps."""
    count = min(HEAD, max(24, 20_000 // max([1, *file.widths])))
    if (
        len(file.widths) < count
        or max((span.stop for span in reading.skip), default=0) >= count // 2
    ):
        return None
    try:
        head = _from_text(file, file.cells(count), reading, long)
    except ValueError:  # the whole file may settle the doubt
        return None
    first = count + 1 - len(head.cells)
    plain = first < count // 2 and head.cells.index.equals(pd.RangeIndex(first, count + 1))
    plain = plain and all(file.widths[: first - 1])  # pandas miscounts blank lines that end in CR
    return head if plain and head.cells.shape[1] >= max(file.widths[first - 1 :]) else None


def _keeps_its_decimal_mark(sheet: Sheet, reading: Reading) -> bool:
    """First lines that show no mark pass for ones with points. Later text may speak for a comma."""
    texts = sheet.cells.drop(columns=list(sheet.typed))
    try:
        return (
            sheet.grammar.decimal == ","
            or _sheet(sheet.path, texts, reading, sheet.dialect).grammar.decimal == "."
        )
    except ValueError:
        return False


def _chosen(sheet: Sheet, places: list[int]) -> Sheet:
    return replace(sheet.part(cols=places), header=[sheet.names[place] for place in places])


def _from_text(file: TextFile, cells: pd.DataFrame, reading: Reading, long: bool) -> Sheet:
    return layout.find_table(_sheet(file.path, cells, reading, file.dialect), reading, long, file)


def _sheet(path: Path, cells: pd.DataFrame, reading: Reading, dialect: Dialect | None) -> Sheet:
    step = max(1, min(cells.size // 20_000, len(cells) // 10))
    sample = cells.iloc[::step, :2000].to_numpy(object).T.tolist()
    try:
        columns = ([cell for cell in column if isinstance(cell, str)] for column in sample)
        decimal = reading.decimal or decimal_mark(columns, dialect.separator if dialect else None)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return Sheet(path, cells, Grammar(decimal, reading.missing), None, dialect)
