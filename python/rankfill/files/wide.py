"""Which columns of a table with holes are its matrix, and which names its rows."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from rankfill import checks
from rankfill.files import layout
from rankfill.files.grammar import has_codes, is_number
from rankfill.files.long import labels_of
from rankfill.files.sheet import Sheet
from rankfill.observations import Observations
from rankfill.observations.adapters import frames

_AMOUNT = re.compile(r"[-+<>~$€£]*\s*\d+([ ,.']\d{3})*([.,]\d+)?\s*[%$€£]?")
_DATE = re.compile(r"(.*[ _])?(date|datetime|timestamp)", re.IGNORECASE)
_TYPED = ("integer", "floating", "decimal", "mixed-integer-float")


class WideTable:
    """The numeric columns of a sheet are the matrix. All other cells pass through as they were.

    `labels` names the column of row labels, and `ignore` the columns that only look like measurements.
    """

    def __init__(self, sheet: Sheet, labels: str | None = None, ignore: Sequence[str] = ()) -> None:
        self.sheet = sheet = layout.without_total(sheet, range(len(sheet.names)))
        if sheet.cells.empty:
            raise ValueError(f"{sheet.path} has no line below its header")
        named = self._row_names() if labels is None else sheet.place(labels)
        others = sorted(
            set(range(sheet.index_columns or 0, len(sheet.names)))
            - {named, *map(sheet.place, ignore)}
        )
        self.places = [place for place in others if self._is_numeric(place)]
        if not self.places:
            raise ValueError(
                f"{sheet.path} has no numeric column; is --separator or --decimal needed?"
            )
        self.values = sheet.matrix(self.places)
        for place in sorted(set(others) - set(self.places)):
            self._warn_of_text(place)
        rows = None if named is None else labels_of(sheet, named)
        if rows is not None:
            rows = rows.rename(sheet.names[named or 0] or None) if sheet.header else rows
        names = [sheet.names[place] for place in self.places]
        self.observations = Observations.from_dense(pd.DataFrame(self.values, rows, names))

    def refuse_long(self) -> None:
        """With holes, a table that looks like one observation a line may be what it seems, or not."""
        if len(self.sheet.names) > 6:
            return
        typed = self.sheet.cells.iloc[:100_000].astype(object)
        if not all(isinstance(cell, Hashable) for cell in typed.iloc[0]):
            return
        for place, values in zip(self.places, np.nan_to_num(self.values[:100_000].T), strict=True):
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
        if len(self.places) - len(keys) <= 2 and not (typed[0].is_unique or typed[1].is_unique):
            checks.warn(
                f"{self.sheet.path} may have one observation a line; if so, {advice}",
                checks.DataWarning,
            )

    def _is_numeric(self, place: int) -> bool:
        """A few words among numbers, or one word many times, are faults to report, and not text."""
        sheet = self.sheet
        if _DATE.fullmatch(sheet.names[place]):  # which a spreadsheet may have turned into numbers
            return False
        if sheet.dialect and place in sheet.typed and sheet.names[place]:
            return True
        values, words = sheet.parse(place)
        numbers = int(np.count_nonzero(~np.isnan(values)))
        if sheet.index_columns is not None:
            column = sheet.cells[place]
            kind = "floating" if column.dtype.kind == "f" else pd.api.types.infer_dtype(column)
            return kind in _TYPED and (kind == "floating" or not np.any(np.abs(values) > 2**53))
        if sheet.names[place] == "" and 2 * numbers < len(values):  # a margin, with notes in it
            return False
        cells, codes = sheet.distinct(place)
        if not words.any():
            return not has_codes(cell for cell in cells[:2000].tolist() if isinstance(cell, str))
        return bool(
            numbers >= np.count_nonzero(words) or (numbers and len(np.unique(codes[words])) == 1)
        )

    def _row_names(self) -> int | None:
        """A first column of distinct labels: text, or unnamed, or an index, or alone in having a name."""
        sheet = self.sheet
        crossed = (
            sheet.header and not is_number(sheet.names[0]) and all(map(is_number, sheet.names[1:]))
        )
        apart = sheet.names[0] == "" or sheet.index_columns or (crossed and len(sheet.names) > 2)
        if not apart and (
            self._is_numeric(0) or (_DATE.fullmatch(sheet.names[0]) and not sheet.parse(0)[1].any())
        ):
            return None
        texts, codes = sheet.texts(0)
        return 0 if texts[codes].is_unique and "" not in texts else None

    def _warn_of_text(self, place: int) -> None:
        """Amounts such as "5%", "<0.1" or "$3" are not numbers, which their owner may not expect."""
        texts, codes = self.sheet.texts(place)
        values, words = self.sheet.parse(place)
        amounts = (
            np.array([bool(_AMOUNT.fullmatch(text)) for text in texts.tolist()])[codes] & words
        )
        like_numbers = np.count_nonzero(amounts | ~np.isnan(values))
        few_words = like_numbers and len(np.unique(codes[words])) <= 5
        if words.any() and (few_words or like_numbers > 0.25 * np.count_nonzero(words)):
            example = texts[codes[np.argmax(amounts if amounts.any() else words)]]
            message = f"column {self.sheet.names[place]!r} holds text such as {example!r}"
            checks.warn(f"{message}, so it is passed through and not filled", checks.DataWarning)
