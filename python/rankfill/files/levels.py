"""Columns of text that may be categories: which of their cells are holes, and which are levels."""

import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankfill.checks import Array
from rankfill.files.cells import as_texts, trimmed
from rankfill.files.grammar import HOLE, Contents, may_be_a_level
from rankfill.files.measurements import TEXT, are_mostly_amounts
from rankfill.files.sheet import Table
from rankfill.observations.adapters.categories import MOST_LEVELS, ONE_VALUE, why_no_category


class Levels(NamedTuple):
    """The cells of a column, with NaN holes. Each dict counts marks such as NA, by how they were read."""

    cells: pd.Series[Any]
    taken_for_holes: dict[str, int]
    taken_for_levels: dict[str, int]

    @property
    def holes(self) -> Array:
        return self.cells.isna().to_numpy()

    def rows_with(self, levels: Any) -> Array:
        """For each of these levels, the first row that has it. A fill is a copy of that cell."""
        firsts = self.cells.dropna().drop_duplicates()
        return np.asarray(firsts.index[pd.Index(firsts.tolist()).get_indexer(levels.tolist())])


def marks_among_numbers(table: Table, columns: Mapping[int, Contents]) -> set[str]:
    """How the file writes a hole where there can be no doubt that it is one."""
    holes = {index: np.flatnonzero(kinds == HOLE)[:100] for index, (_, kinds) in columns.items()}
    return {text for index, rows in holes.items() for text in table.texts(index, rows)}


def read_levels(table: Table, index: int, usual_marks: Collection[str]) -> Levels:
    """`usual_marks` are those of the file's numbers. Where columns have types, a hole is a null."""
    column, name, grammar = table.columns[index], table.names[index], table.grammar
    if table.sheet.typed:
        cells = column.to_pandas().rename(name)
        if grammar.missing:
            cells = cells.mask(np.isin(np.asarray(as_texts(column)), grammar.missing))
        return Levels(cells, {}, {})
    cells = trimmed(column).to_pandas().rename(name)
    counts = cells.value_counts().iloc[: 2 * MOST_LEVELS].to_dict()  # more would be no category
    marks = [text for text in counts if grammar.read_cell(text)[1] == HOLE]
    marks = [mark for mark in marks if not _is_kept(table, name, mark)]
    doubtful = [mark for mark in marks if may_be_a_level(mark) and not grammar.is_named_hole(mark)]
    levels = [mark for mark in doubtful if mark not in usual_marks or _is_at_home(mark, counts)]
    holes = [mark for mark in marks if mark not in levels]
    unasked = [mark for mark in holes if mark and not grammar.is_named_hole(mark)]
    return Levels(
        cells.mask(cells.isin(holes)),
        {mark: counts[mark] for mark in unasked},
        {mark: counts[mark] for mark in levels},
    )


def why_passed_through(table: Table, found: Levels) -> str | None:
    """By the rule for frames. An NA on many cells does not make a category of names or dates."""
    plain = (
        found.cells.mask(found.cells.isin(found.taken_for_levels))
        if found.taken_for_levels
        else found.cells
    )
    reason = why_no_category(plain)
    if reason == ONE_VALUE:
        reason = why_no_category(found.cells)
    if reason or table.sheet.typed:
        return reason
    # A frame tells numbers from text by their types. Here, numbers with codes or units stay text.
    return TEXT if are_mostly_amounts(plain.dropna().unique()) else None


def _is_kept(table: Table, name: str, mark: str) -> bool:
    """By `--keep NAME=CELL`, whose name may be a pattern."""
    pairs = (option.rpartition("=") for option in table.reading.keep)
    return any(
        cell == mark and fnmatchcase(name.casefold(), pattern.casefold())
        for pattern, _, cell in pairs
    )


def _is_at_home(mark: str, counts: Mapping[str, int]) -> bool:
    """Whether the column shows a mark to be a level, though the numbers write their holes so.

    It does if it has empty cells for its holes, if most cells have the mark, or if that is
    one code among its like, as NA is beside EU and AS, and - beside +.
    """
    form = "[A-Z]{2}" if mark == "NA" else "[-+*]+"
    among_its_like = all(re.fullmatch(form, text) for text in counts)
    return "" in counts or 2 * counts[mark] > sum(counts.values()) or among_its_like
