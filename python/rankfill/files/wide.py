"""Files that hold a table with holes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankfill import checks
from rankfill.checks import Array
from rankfill.files import layout, output
from rankfill.files.long import labels_of
from rankfill.files.sheet import Sheet
from rankfill.observations import Observations, frames

_AMOUNT = re.compile(r"[-+<>~$€£]*\s*\d+([ ,.']\d{3})*([.,]\d+)?\s*[%$€£]?")
_DATE = re.compile(r"(.*[ _])?(date|datetime|timestamp)", re.IGNORECASE)
_CODE = re.compile(r"0\d+")


class WideTable:
    """The numeric columns of a sheet are the matrix. All other cells pass through as they were.

    `labels` names the column of row labels, and `ignore` the columns that only look like measurements.
    """

    def __init__(self, sheet: Sheet, labels: str | None = None, ignore: Sequence[str] = ()) -> None:
        self.sheet = sheet = layout.without_total(sheet, range(len(sheet.names)))
        if sheet.cells.empty:
            raise ValueError(f"{sheet.path} has no line below its header")
        named = self._row_names() if labels is None else sheet.place(labels)
        others = sorted(set(range(len(sheet.names))) - {named, *map(sheet.place, ignore)})
        self.places = [place for place in others if self._is_numeric(place)]
        if not self.places:
            raise ValueError(
                f"{sheet.path} has no numeric column; is --separator or --decimal needed?"
            )
        self.values = np.column_stack([sheet.numbers(place) for place in self.places])
        for place in sorted(set(others) - set(self.places)):
            self._warn_of_text(place)
        rows = None if named is None else labels_of(sheet, named)
        if rows is not None:
            rows = rows.rename(sheet.names[named or 0] or None) if sheet.header else rows
        names = [sheet.names[place] for place in self.places]
        self.observations = Observations.from_dense(pd.DataFrame(self.values, rows, names))

    def write(self, filled: Array, path: Path | None, everywhere: bool = False) -> None:
        """Only the holes get new values, unless `everywhere`."""
        sheet, columns = self.sheet, dict(self.sheet.cells.items())
        as_text = output.is_text(path) and sheet.dialect is not None
        for place, known, values in zip(self.places, self.values.T, filled.T, strict=True):
            new, column = np.isnan(known) | everywhere, columns[place]
            if as_text:
                cells = column.to_numpy(object, copy=True)
                cells[new] = [
                    f"{x:.12g}".replace(".", sheet.grammar.decimal) for x in values[new].tolist()
                ]
                columns[place] = pd.Series(cells, column.index, object)
            elif new.any() or column.dtype.kind not in "iuf":
                columns[place] = self._typed(place, np.where(new, values, known), new.any())
        output.write_table(pd.DataFrame(columns), sheet.header, path, sheet)

    def refuse_long(self) -> None:
        """With holes, a table that looks like one observation a line may be what it seems, or not."""
        typed = self.sheet.cells.iloc[:100_000, :7].astype(object)
        for place, values in zip(self.places, np.nan_to_num(self.values[:100_000].T), strict=True):
            if place in typed:
                typed[place] = values if np.any(values % 1) else values.astype(np.int64)
        keys = [
            column for place, column in zip(self.places, self.values.T, strict=True) if place < 2
        ]
        if np.isnan(keys).any() or not frames.looks_long(typed.fillna("")):
            return
        advice = "read it with --long, or with --row, --col and --value; or say --wide"
        if not np.isnan(self.values).any():
            raise ValueError(
                f"{self.sheet.path} has no holes and looks like one observation a line; {advice}"
            )
        if len(self.places) - len(keys) <= 2:
            checks.warn(
                f"{self.sheet.path} may have one observation a line; if so, {advice}",
                checks.DataWarning,
            )

    def _typed(self, place: int, values: Array, changed: bool) -> pd.Series[Any]:
        column = self.sheet.cells[place]
        if not changed and not np.any(values % 1):
            if np.abs(values).max() < 2**53:
                return pd.Series(values.astype(np.int64), column.index)
            texts, codes = self.sheet.texts(place)
            if texts.str.fullmatch(r"-?\d+").all():  # a float would lose their last digits
                return pd.Series(texts[codes], column.index)
        single = column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) == 4
        return pd.Series(values.astype(np.float32) if single else values, column.index)

    def _is_numeric(self, place: int) -> bool:
        """A few words among numbers, or one word many times, are faults to report, and not text."""
        values, words = self.sheet.parse(place)
        if _DATE.fullmatch(self.sheet.names[place]) and not np.any(np.isnan(values) & ~words):
            return False  # which a spreadsheet may have turned into serial numbers
        if self.sheet.cells[place].dtype.kind in "iuf":
            return True
        cells, codes = self.sheet.distinct(place)
        numbers = np.count_nonzero(~np.isnan(values))
        if not words.any() and numbers == len(values):  # such as postal codes
            return not any(
                isinstance(cell, str) and _CODE.fullmatch(cell) for cell in cells[:2000].tolist()
            )
        return bool(
            numbers >= np.count_nonzero(words) or (numbers and len(np.unique(codes[words])) == 1)
        )

    def _has_text(self, place: int) -> bool:
        return bool(self.sheet.parse(place)[1].any()) or not _DATE.fullmatch(
            self.sheet.names[place]
        )

    def _row_names(self) -> int | None:
        """A first column of distinct labels, which has no name or is not numeric."""
        if self.sheet.names[0] != "" and (self._is_numeric(0) or not self._has_text(0)):
            return None
        texts, codes = self.sheet.texts(0)
        return 0 if texts[codes].is_unique and "" not in texts else None

    def _warn_of_text(self, place: int) -> None:
        """Amounts such as "5%", "<0.1" or "$3" are not numbers, which their owner may not expect."""
        texts, codes = self.sheet.texts(place)
        values, words = self.sheet.parse(place)
        amounts = (
            np.array([bool(_AMOUNT.fullmatch(text)) for text in texts.tolist()])[codes] & words
        )
        like_numbers = np.count_nonzero(amounts | ~np.isnan(values))
        if words.any() and like_numbers > 0.25 * np.count_nonzero(words):
            example = texts[codes[np.argmax(amounts if amounts.any() else words)]]
            message = f"column {self.sheet.names[place]!r} holds text such as {example!r}"
            checks.warn(f"{message}, so it is passed through and not filled", checks.DataWarning)
