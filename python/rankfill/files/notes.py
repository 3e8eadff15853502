"""What a command's report says about how it read a table."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from rankfill.files.grammar import FLAGGED, KEPT, Contents, flag_of
from rankfill.files.long import LongTable
from rankfill.files.measurements import NO_VALUE
from rankfill.files.sheet import Table, listing
from rankfill.files.wide import WideTable


class Note(NamedTuple):
    line: str  # for people
    facts: dict[str, Any]  # for --json


def on_wide(wide: WideTable) -> tuple[Note, ...]:
    names = [name or f"column {index + 1}" for index, name in enumerate(wide.table.names)]
    modelled = [names[index] for index in wide.measured]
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
    return *notes, *_on_marks(wide.table, wide.measured), *on_remarks(wide.table)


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
            cells = [f"{text} ({n:,} cell{'s' * (n > 1)})" for text, n in counts.most_common()]
            yield Note(f"{heading}: {listing(cells)}", {key: dict(counts)})
