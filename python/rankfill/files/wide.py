"""Files that hold a table with holes."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from rankfill import checks
from rankfill.checks import Array
from rankfill.files.long import labels_of
from rankfill.files.sheet import Sheet, write_csv
from rankfill.observations import Observations, frames


class WideTable:
    """The numeric columns of a sheet are the matrix. All other cells pass through as they were."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        if sheet.cells.empty:
            raise ValueError(f"{sheet.path} has no line below its header")
        row_names = self._row_names()
        self.places = [
            place
            for place in range(row_names is not None, len(sheet.names))
            if self._is_numeric(place)
        ]
        if not self.places:
            raise ValueError(
                f"{sheet.path} has no numeric column; cells must be separated by commas, semicolons or tabs"
            )
        self.values = np.column_stack([sheet.numbers(place) for place in self.places])
        self._refuse_long()
        self._warn_of_text()
        names = [sheet.names[place] for place in self.places]
        self.observations = Observations.from_dense(pd.DataFrame(self.values, row_names, names))

    def write(self, filled: Array, path: Path | None, everywhere: bool = False) -> None:
        """Only the holes get new values, unless `everywhere`."""
        sheet = self.sheet
        cells = sheet.cells.to_numpy(object, copy=True)
        rows, cols = np.nonzero(np.isnan(self.values) | everywhere)
        texts = [
            f"{value:.12g}".replace(".", sheet.decimal) for value in filled[rows, cols].tolist()
        ]
        cells[rows, np.array(self.places)[cols]] = texts
        write_csv(
            pd.DataFrame(cells), path, sheet.separator, header=sheet.header or False, index=False
        )

    def _is_numeric(self, place: int) -> bool:
        """A few words among numbers are faults to report, and do not make a column text."""
        values, words = self.sheet.parse(place)
        return bool(np.count_nonzero(~np.isnan(values)) >= np.count_nonzero(words))

    def _row_names(self) -> pd.Index[str] | None:
        """A first column of distinct labels, which has no name or is not numeric."""
        texts, codes = self.sheet.distinct(0)
        distinct = texts[codes].is_unique and not np.any(texts[codes] == "")
        if distinct and (self.sheet.names[0] == "" or not self._is_numeric(0)):
            return labels_of(self.sheet, 0)
        return None

    def _warn_of_text(self) -> None:
        """Amounts such as "1,200", "5%" or "$3" are not numbers, which their owner may not expect."""
        for place in sorted(set(range(len(self.sheet.names))) - set(self.places)):
            texts, codes = self.sheet.distinct(place)
            amounts = texts.str.fullmatch(r"[-+$€£]*\s*\d+([ ,.']\d{3})*([.,]\d+)?\s*[%$€£]?")[
                codes
            ]
            words = self.sheet.parse(place)[1]
            if np.count_nonzero(amounts & words) > 0.5 * np.count_nonzero(words):
                example = texts[codes][int(np.argmax(amounts & words))]
                message = f"column {self.sheet.names[place]!r} holds text such as {example!r}"
                checks.warn(
                    f"{message}, so it is passed through and not filled", checks.DataWarning
                )

    def _refuse_long(self) -> None:
        if not np.isnan(self.values).any() and frames.looks_long(self._as_typed()):
            raise ValueError(
                f"{self.sheet.path} has no holes and looks like one observation a line; read it "
                "with --long, or with --row, --col and --value"
            )

    def _as_typed(self) -> pd.DataFrame:
        typed = self.sheet.cells.astype(object)
        for place, values in zip(self.places, self.values.T, strict=True):
            typed[place] = values if np.any(values % 1) else values.astype(np.int64)
        return typed
