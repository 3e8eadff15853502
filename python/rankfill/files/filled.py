"""Writing a table back in its own layout, with estimates in it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankfill.checks import Array
from rankfill.files import formats, output
from rankfill.files.sheet import Sheet
from rankfill.files.wide import WideTable


def write_filled(table: WideTable, filled: Array, path: Path | None, everywhere: bool) -> None:
    """Only the holes get new values, unless `everywhere`."""
    sheet, places = table.sheet, table.places
    if path is not None and formats.kind(path) in formats.ARRAYS:
        output.write_numbers(filled, len(sheet.names), path)
        return
    if not (everywhere and sheet.typed <= set(places)):
        sheet = sheet.as_written()
    columns = dict(sheet.cells.items())
    if sheet.dialect is not None and not output.is_text(path):
        for place in set(range(len(columns))) - set(places):
            columns[place] = _whole_numbers(sheet, place)
    as_text = output.is_text(path) and sheet.dialect is not None
    for place, known, values in zip(places, table.values.T, filled.T, strict=True):
        new, column = np.isnan(known) | everywhere, columns[place]
        if as_text:
            cells = (
                np.empty(len(column), object) if everywhere else column.to_numpy(object, copy=True)
            )
            digits = "%.12g " * np.count_nonzero(new) % tuple(values[new].tolist())
            cells[new] = digits.replace(".", sheet.grammar.decimal).split()
            columns[place] = pd.Series(cells, column.index, object)
        elif new.any() or sheet.index_columns is None:
            columns[place] = _typed(sheet, place, np.where(new, values, known), new.any())
    output.write_table(pd.DataFrame(columns), sheet.header, path, sheet)


def _whole_numbers(sheet: Sheet, place: int) -> pd.Series[Any]:
    """A column of text, as integers if that is what they plainly are."""
    column = sheet.cells[place]
    plain = sheet.texts(place)[0].str.fullmatch(r"0|-?[1-9]\d{0,17}").all()
    return column.astype(np.int64) if plain else column


def _typed(sheet: Sheet, place: int, values: Array, changed: bool) -> pd.Series[Any]:
    column = sheet.cells[place]
    if not changed and not np.any(values % 1):
        if np.abs(values).max() < 2**53:
            return pd.Series(values.astype(np.int64), column.index)
        texts, codes = sheet.texts(place)
        if texts.str.fullmatch(r"-?\d+").all():  # a float would lose their last digits
            return pd.Series(texts[codes], column.index)
    single = column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) == 4
    return pd.Series(values.astype(np.float32) if single else values, column.index)
