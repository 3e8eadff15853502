"""A table with holes: the matrix in its measured columns, and the way back from a completed one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankfill import checks
from rankfill.checks import Array
from rankfill.files import formats, layout, levels, measurements, output, precision
from rankfill.files.cells import as_texts, distinct, text_column, trimmed
from rankfill.files.filled import Edit, Filled
from rankfill.files.grammar import FLAGGED, NUMBER, Contents, flag_of, is_number
from rankfill.files.long import labels_of
from rankfill.files.measurements import CODES, NO_VALUE, TEXT
from rankfill.files.sheet import Table
from rankfill.observations import Observations
from rankfill.observations.adapters import frames
from rankfill.observations.adapters.identifiers import find_identifiers
from rankfill.observations.observations import as_mixed_observations

LABELS, IGNORED, NOT_CHOSEN = "row labels", "--ignore", "not in --columns"


class WideTable:
    """`measured` and `categories` have the columns that are modelled, and `reasons` why no other is.

    `labels` names the column of row labels. `columns`, `ignore` and the keys of `kinds` are names or
    patterns. Without `kinds`, which may be empty, only numbers are modelled.
    """

    def __init__(
        self,
        table: Table,
        labels: str | None = None,
        columns: Sequence[str] = (),
        ignore: Sequence[str] = (),
        kinds: Mapping[str, str] | None = None,
    ) -> None:
        indices = range(len(table.names))
        self.table = table = layout.without_total(table, indices, long=False)
        contents = measurements.read_contents(table, indices)
        reasons = measurements.why_not_numbers(table, contents)
        self.label_index = self._row_names(reasons) if labels is None else table.index_of(labels)
        given = {i: kind for name, kind in (kinds or {}).items() for i in table.matching([name])}
        chosen = table.matching(columns)
        numeric = _insisted_numbers(chosen, given, contents, reasons)
        reasons = {index: why for index, why in reasons.items() if index not in numeric}
        if columns:
            reasons |= dict.fromkeys(set(indices) - chosen, NOT_CHOSEN)
        if labels is None and self.label_index in {*numeric, *given}:
            self.label_index = None
        reasons |= dict.fromkeys(table.matching(ignore), IGNORED)
        reasons |= dict.fromkeys(range(table.sheet.index_columns), LABELS)
        if self.label_index is not None:
            reasons[self.label_index] = LABELS
        if not columns:
            left = [index for index in indices if index not in reasons]
            names, values = [table.names[i] for i in left], [contents[i].values for i in left]
            found = find_identifiers(names, values)
            reasons |= {left[at]: why for at, why in found.items() if left[at] not in given}
        self.reasons = dict(sorted(reasons.items()))
        self.measured = {index: contents[index] for index in indices if index not in reasons}
        self._texts = {index for index, why in reasons.items() if why == TEXT}
        self.categories: dict[int, levels.Levels] = {}
        if kinds is not None:
            self._find_categories(given)
        self.modelled = sorted([*self.measured, *self.categories])
        self.kinds = {table.names[i]: kind for i, kind in given.items() if i not in self.reasons}

    def _find_categories(self, given: Mapping[int, str]) -> None:
        """Among the text, by the rule for frames; and whatever else is given a kind."""
        candidates = [
            i for i, why in self.reasons.items() if why == TEXT or (why == CODES and i in given)
        ]
        if not candidates:
            return
        table, marks = self.table, levels.marks_among_numbers(self.table, self.measured)
        for index in candidates:
            found = levels.read_levels(table, index, marks)
            if index not in given and (reason := levels.why_passed_through(table, found)):
                self.reasons[index] = reason
            else:
                self.categories[index] = found
                del self.reasons[index]
        # If NA stands for no pool in one column, it stands for no garage in another.
        shown = marks & {x for found in self.categories.values() for x in found.taken_for_levels}
        for index in self.categories if shown else ():
            self.categories[index] = levels.read_levels(table, index, marks - shown)

    @property
    def holes(self) -> list[int]:
        """How many each modelled column has."""
        return [int(self._column(index).holes.sum()) for index in self.modelled]

    def _column(self, index: int) -> Contents | levels.Levels:
        return self.measured[index] if index in self.measured else self.categories[index]

    def observations(self) -> Observations:
        """Of a frame of the modelled columns, which a fit's `fill` gives back."""
        table = self.table
        measurements.warn_of_amounts(table, [i for i, why in self.reasons.items() if why == TEXT])
        if not self.modelled:
            raise ValueError(
                f"{table.path} has no measured column; is --separator, --decimal or --columns needed?"
            )
        measurements.refuse_faults(table, self.measured, wide=True)
        rows = None
        if self.label_index is not None:
            rows = labels_of(table, self.label_index)
            rows = rows.rename(table.names[self.label_index] or None) if table.header else rows
        cells = np.array([contents.values for contents in self.measured.values()]).T
        names = [table.names[index] for index in self.measured]
        frame = pd.DataFrame(cells.reshape(len(table), -1), rows, names, copy=False)
        for index, found in self.categories.items():
            place = self.modelled.index(index)
            frame.insert(place, table.names[index], found.cells.array, allow_duplicates=True)
        return Observations.from_dense(frame) if self.measured else as_mixed_observations(frame)

    def refuse_long(self) -> None:
        """With holes, a table that looks like one observation a line may be what it seems, or not."""
        table, width = self.table, len(self.table.names)
        value_columns = [index for index in range(2, width) if index not in self._texts]
        if width > 6 or not value_columns or not all(map(self._may_be_labels, (0, 1))):
            return
        first, second = (trimmed(column[:100_000]).to_pandas() for column in table.columns[:2])
        without_holes = pd.DataFrame({0: first, 1: second} | dict.fromkeys(range(2, width), 0.0))
        if not frames.looks_long(without_holes):
            return
        advice = "read it with --long, or with --row, --col and --value; or say --wide"
        if not any(contents.holes.any() for contents in self.measured.values()):
            raise ValueError(
                f"{table.path} has no holes and looks like one observation a line; {advice}"
            )
        if len(value_columns) <= 2 and not (first.is_unique or second.is_unique):
            message = f"{table.path} may have one observation a line; if so, {advice}"
            checks.warn(message, checks.DataWarning)

    def _may_be_labels(self, index: int) -> bool:
        contents = self.measured.get(index)
        return contents is None or not (contents.holes.any() or np.any(contents.values % 1 > 0))

    def write_filled(self, frame: pd.DataFrame, path: Path | None, digits: int | None) -> list[int]:
        """Only the holes get new values. Returns how many did, in each of the frame's columns."""
        matrix = frame.iloc[:, np.isin(self.modelled, list(self.measured))].to_numpy(float)
        holes = [
            np.flatnonzero(contents.holes & ~np.isnan(estimates))
            for contents, estimates in zip(self.measured.values(), matrix.T, strict=True)
        ]
        if path is not None and formats.is_array(path):
            columns = [contents.values.copy() for contents in self.measured.values()]
            for column, rows, estimates in zip(columns, holes, matrix.T, strict=True):
                column[rows] = estimates[rows] if digits is None else estimates[rows].round(digits)
            self._write_numbers(columns, path)
            counts = dict(zip(self.measured, map(len, holes), strict=True))
            return [counts.get(index, 0) for index in self.modelled]
        edits = {
            index: self._fills(index, rows, estimates[rows], digits)
            for index, rows, estimates in zip(self.measured, holes, matrix.T, strict=True)
        }
        for index in self.categories:
            edits[index] = self._copies(index, frame.iloc[:, self.modelled.index(index)])
        Filled(self.table, edits).write(path)
        return [len(edits[index].rows) for index in self.modelled]

    def _copies(self, index: int, filled: pd.Series[Any]) -> Edit:
        """A hole gets a cell of its own column, and so that cell's spelling and type."""
        rows = np.flatnonzero(self.categories[index].holes)
        originals = self.categories[index].rows_with(filled.iloc[rows])
        return Edit(rows, as_texts(self.table.columns[index].take(originals)), originals)

    def write_approximation(self, matrix: Array, path: Path) -> None:
        """Every measured cell gets a new value, which is not rounded."""
        if formats.is_array(path):
            self._write_numbers(list(matrix.T), path)
            return
        rows, mark = np.arange(len(matrix)), self.table.grammar.decimal
        edits = {
            index: Edit(rows, text_column(precision.spelled(values, None, mark)))
            for index, values in zip(self.measured, matrix.T, strict=True)
        }
        Filled(self.table, edits).write(path)

    def _fills(self, index: int, rows: Array, estimates: Array, digits: int | None) -> Edit:
        table, mark, padding = self.table, self.table.grammar.decimal, 0
        values, kinds = self.measured[index]
        if digits is None and len(rows):
            digits = precision.decimals_of(values)
            written = table.texts(index, np.flatnonzero(kinds == NUMBER)[:200])
            padding = precision.written_decimals(written, mark)
            digits = digits and max(digits, padding)  # 3.0 and 4.0 are still whole numbers
        texts = precision.spelled(estimates, digits, mark, padding)
        flagged = np.flatnonzero(kinds[rows] == FLAGGED)
        for at, text in zip(flagged.tolist(), table.texts(index, rows[flagged]), strict=True):
            texts[at] += flag_of(text)
        return Edit(rows, text_column(texts))

    def _write_numbers(self, columns: list[Any], path: Path) -> None:
        """A column with no value keeps its place."""
        holes = np.full(len(self.table), np.nan)
        empty = {index: holes for index, why in self.reasons.items() if why == NO_VALUE}
        placed = empty | dict(zip(self.measured, columns, strict=True))
        output.write_numbers([placed[i] for i in sorted(placed)], len(self.table.names), path)

    def _row_names(self, not_numbers: dict[int, str]) -> int | None:
        """A first column of distinct labels: text, or unnamed, or an index, or alone in having a name."""
        table, (first, *others) = self.table, self.table.names
        others_are_numbers = len(others) > 1 and all(map(is_number, others))
        crossed = table.header and others_are_numbers and not is_number(first)
        if not (0 in not_numbers or first == "" or table.sheet.index_columns or crossed):
            return None
        texts, _ = distinct(trimmed(table.columns[0]))
        return 0 if len(texts) == len(table) and texts.index("").as_py() < 0 else None


def _insisted_numbers(
    chosen: set[int],
    kinds: Mapping[int, str],
    contents: Mapping[int, Contents],
    reasons: Mapping[int, str],
) -> set[int]:
    """The user's choice stands, wherever there is a number to fit. But a category may be of codes."""
    of_levels = {i for i, kind in kinds.items() if kind in ("category", "ordinal", "binary")}
    spelled = {index for index in of_levels if reasons.get(index) in (TEXT, CODES)}
    return {i for i in {*chosen, *kinds} - spelled if i in contents and contents[i].has_numbers}
