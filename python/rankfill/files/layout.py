"""Where the table is among a sheet's cells: below any title, above any notes, within empty margins."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rankfill.checks import Array
from rankfill.files.delimited import TextFile
from rankfill.files.formats import Reading
from rankfill.files.header import Kinds, has_header
from rankfill.files.sheet import Sheet, text_of

_TOP = 100  # lines
_NOTE = re.compile(r"```|#|(source|notes?)\b.*:", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt)\b", re.IGNORECASE)


def find_table(sheet: Sheet, reading: Reading, long: bool, file: TextFile | None = None) -> Sheet:
    lines, filled = sheet.cells.index.to_numpy(), sheet.filled()
    wanted, empty = np.ones(len(lines), bool), np.asarray(~filled.any(axis=1))
    for span in reading.skip:
        wanted &= (lines < span.start) | (lines >= span.stop)
    used = np.flatnonzero(~empty & wanted)
    if len(used) == 0:
        raise ValueError(f"{sheet.path} is empty")
    rows = used[0] + np.flatnonzero(wanted[used[0] : used[-1] + 1])
    cols = _columns(filled[rows], long)
    rows = rows[_title_lines(Kinds(sheet.part(rows[:_TOP], cols)), reading.header is None) :]
    rows = rows[: len(rows) - _note_lines(Kinds(sheet.part(rows[-_TOP:], cols)))]
    cols = _columns(filled[rows], long)
    top = Kinds(sheet.part(rows[:_TOP], cols))
    # Where rows have names or dates, one with nothing in it only keeps others apart. Among numbers
    # alone it is a row of holes, unless the line is quite blank.
    named = long or bool((top.words[1:].sum(axis=0) > top.numbers[1:].sum(axis=0)).any())
    spacers = empty.copy() if named else file.blank(empty) if file else np.zeros_like(empty)
    if named and len(rows) > 2 and not (top.words[1] | top.numbers[1] | top.filled[1, 0]).any():
        rows = np.delete(rows, 1)  # dashes, where a table would have its units
    rows = rows[~spacers[rows]]
    top, lost = Kinds(sheet.part(rows[:_TOP], cols)), wanted & ~spacers & (~empty | bool(file))
    lost[rows] = False
    sheet = replace(sheet, skipped=tuple(lines[lost].tolist()))
    headed = has_header(sheet, top, long) if reading.header is None else reading.header
    shifted = file is not None and _check_widths(file, filled, rows, headed)
    if not headed:
        return sheet.part(rows, cols)
    if len(rows) > 2 and top.is_header(1):
        raise ValueError(
            f"{sheet.path}, line {lines[rows[1]]}: there are words, such as "
            f"{top.texts[1, top.words[1] & top.numeric][0]!r}, below the header and above the numbers; "
            f"leave out one of the two, as with --skip {lines[rows[1]]}, or name a hole with --missing"
        )
    header = sheet.cells.iloc[rows[0], cols].tolist()
    return replace(sheet.part(rows[1:], cols), header=["", *header[:-1]] if shifted else header)


def _check_widths(file: TextFile, filled: Array, rows: Array, headed: bool) -> bool:
    """Refuses a line whose cells may have slipped. True if the header lacks its first cell, as R's does."""
    widths = [file.widths[row] for row in rows[rows < len(file.widths)]] or [filled.shape[1]]
    shifted = headed and len(widths) > 1 and set(widths[1:]) == {widths[0] + 1}
    shifted = shifted and bool(filled[rows[1:], widths[0]].any())
    width = widths[0] + shifted if headed else max(widths[0], int(np.median(widths)))
    bad, fault = filled[rows, width:].any(axis=1), "more"
    if not bad.any() and file.separator == " ":  # where an empty cell leaves no trace
        bad, fault = ~filled[rows, width - 1] & (rows > rows[0] - (not shifted)), "fewer"
    if bad.any():
        advice = (
            "quote a cell that holds the separator" if fault == "more" else "write NA for a hole"
        )
        raise ValueError(
            f"{file.path}, line {rows[bad.argmax()] + 1}: it has {fault} cells than the table's {width}; "
            f"{advice}, or leave the line out with --skip"
        )
    return shifted


def without_total(sheet: Sheet, places: Sequence[int]) -> Sheet:
    """Less a last line that is called a total, and holds the sums of most of the columns at `places`."""
    if len(sheet.cells) < 3 or not any(
        _TOTAL.match(text_of(cell)) for cell in sheet.cells.iloc[-1]
    ):
        return sheet
    columns = (sheet.parse(place)[0] for place in places)
    sums = [
        np.isclose(np.nansum(each[:-1]), each[-1], rtol=0.01, atol=0)
        for each in columns
        if abs(each[-1]) > 0
    ]
    if 2 * sum(sums) < max(len(sums), 1):
        return sheet
    return replace(sheet.part(slice(-1)), skipped=(*sheet.skipped, sheet.cells.index[-1]))


def _columns(filled: Array, long: bool) -> Array:
    """An empty column within a wide table is one of holes."""
    used = np.flatnonzero(filled.any(axis=0))
    return used if long else np.arange(used[0], used[-1] + 1)


def _title_lines(top: Kinds, guess: bool) -> int:
    counts, first = top.filled.sum(axis=1), top.filled.argmax(axis=1)
    lines, width = (
        np.arange(len(counts)),
        np.count_nonzero(top.filled[len(counts) // 2 :].any(axis=0)),
    )
    keyed = np.array([text.endswith(":") for text in top.texts[lines, first]])
    short = (counts == 1) & (width > 1) | (counts < 0.75 * width) | keyed
    loose = (counts == 0) | (top.words[lines, first] & short)
    lead = int(np.argmin(loose))
    if lead and top.is_header(lead):
        return lead
    # The lines that follow may be data with many holes, so only what is plainly apart from them goes.
    alone = int(np.argmin(loose & (counts <= 1) & (first == 0))) if guess else 0
    return max(alone, int((lines[:lead] + 1)[counts[:lead] == 0].max(initial=0)))


def _note_lines(bottom: Kinds) -> int:
    counts, end = bottom.filled.sum(axis=1), len(bottom.filled)
    if counts.max() < 2:
        return 0
    while end > 2 and (counts[end - 1] == 0 or (counts[end - 1] == 1 and bottom.words[end - 1, 0])):
        end -= 1
    # Up to the first sign of a note, a line with one word is a named row of holes.
    while end < len(counts) and counts[end]:
        if _NOTE.match(text := bottom.texts[end, 0]) or (bottom.numeric[0] and " " in text):
            break
        end += 1
    return len(counts) - end
