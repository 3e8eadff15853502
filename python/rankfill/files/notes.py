"""What a command's report says about how it read a table."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankfill.files.grammar import FLAGGED, KEPT, Contents, flag_of
from rankfill.files.long import LongTable
from rankfill.files.measurements import NO_VALUE
from rankfill.files.sheet import Table, listing
from rankfill.files.wide import WideTable


class Note(NamedTuple):
    line: str  # for people
    facts: dict[str, Any]  # for --json


def on_wide(wide: WideTable) -> tuple[Note, ...]:
    names = _names(wide.table)
    modelled = [names[index] for index in wide.modelled]
    notes = [Note(f"modelled: {listing(modelled)}", {"modelled": modelled})]
    for heading, is_empty in (("passed through", False), ("left empty", True)):
        reasons = {
            names[i]: why for i, why in wide.reasons.items() if (why == NO_VALUE) == is_empty
        }
        by_reason = defaultdict(list)
        for name, why in reasons.items():
            by_reason[why].append(name)
        groups = "; ".join(f"{listing(own, 30)} ({why})" for why, own in by_reason.items())
        notes.append(Note(groups and f"{heading}: {groups}", {heading.replace(" ", "_"): reasons}))
    marks = *_on_marks(wide.table, wide.measured), *_on_marks_in_categories(wide)
    return *notes, *marks, *on_remarks(wide.table)


def on_kinds(wide: WideTable, summary: pd.DataFrame, filled: Sequence[int] | None) -> Note:
    """A line for each kind, from a fit's summary. `filled` is None if no table was written."""
    names, by_kind, columns = _names(wide.table), defaultdict(list), []
    rows = summary[["kind", "error", "baseline"]].to_dict("records")
    for at, (index, holes, row) in enumerate(zip(wide.modelled, wide.holes, rows, strict=True)):
        count = 0 if filled is None else filled[at]
        columns.append({"name": names[index], **row, "holes": holes, "filled": count})
        by_kind[row["kind"]].append(names[index] + f" ({count:,} filled)" * (count > 0))
    lines = [f"{kind}: {listing(own, 30)}" for kind, own in by_kind.items()]
    return Note("\n".join(lines), {"columns": columns})


def _names(table: Table) -> list[str]:
    return [name or f"column {index + 1}" for index, name in enumerate(table.names)]


def _on_marks_in_categories(wide: WideTable) -> Iterator[Note]:
    """NA may be a hole or a level, so the report says which it was taken for, and how to say otherwise."""
    names = _names(wide.table)
    for key, advice in (
        ("taken_for_holes", "if one is a level, pass --keep NAME=CELL"),
        ("taken_for_levels", "to fill such cells, pass --missing CELL"),
    ):
        found = {names[i]: getattr(each, key) for i, each in wide.categories.items()}
        found = {name: counts for name, counts in found.items() if counts}
        cells = [
            f"{mark} in {name} ({_cells(count)})"
            for name, counts in found.items()
            for mark, count in counts.items()
        ]
        if cells:
            yield Note(f"{key.replace('_', ' ')}: {listing(cells, 100)}; {advice}", {key: found})


def _cells(count: int) -> str:
    return f"{count:,} cell{'s' * (count > 1)}"


def on_long(long: LongTable) -> tuple[Note, ...]:
    row, col, value = long.table.names
    line = f"rows: {row}; columns: {col}; values: {value}"
    roles = Note(line, {"row": row, "col": col, "value": value})
    return roles, *_on_marks(long.values, long.measured), *on_remarks(long.table)


def on_remarks(table: Table) -> Iterator[Note]:
    if not table.remarks:
        return
    lines = table.sheet.lines[list(table.remarks)].tolist()
    runs = np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1)
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in runs]
    noun = "lines" if len(lines) > 1 else "line"
    line = f"not data (titles, units, remarks or totals): {noun} {listing(spans)}"
    yield Note(line, {"not_data": lines})


def _on_marks(table: Table, columns: Mapping[int, Contents]) -> Iterator[Note]:
    flags, kept = Counter[str](), Counter[str]()
    for index, (_, kinds) in columns.items():
        if kinds.max() >= FLAGGED:
            flagged = table.texts(index, np.flatnonzero(kinds == FLAGGED))
            flags.update(flag_of(text).strip() for text in flagged)
            kept.update(table.texts(index, np.flatnonzero(kinds == KEPT)))
    for heading, key, counts in (
        ("flags", "flags", flags),
        ("neither fitted nor filled", "not_fitted", kept),
    ):
        if counts:
            cells = [f"{text} ({_cells(n)})" for text, n in counts.most_common()]
            yield Note(f"{heading}: {listing(cells)}", {key: dict(counts)})
