"""Where the table is among a sheet's cells: below any title, above any notes, within empty margins."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from rankfill.checks import Array
from rankfill.files.cells import trimmed
from rankfill.files.delimited import TextSheet
from rankfill.files.dialect import REMARK
from rankfill.files.formats import Reading
from rankfill.files.grammar import WORD, Grammar, is_number
from rankfill.files.header import Excerpt, HeaderError, find_header, starts_with_header
from rankfill.files.sheet import Sheet, Table, listing

_EXCERPT = 200  # rows, at either end
_WINDOW = 100 * _EXCERPT  # rows, among which those of an excerpt are sought
_NOTE = re.compile(
    r"(source|(foot)?notes?|quelle|key|legend|last updated)\b.*:|[*©_]", re.IGNORECASE
)
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt)\b", re.IGNORECASE)


def find_table(sheet: Sheet, reading: Reading, long: bool) -> Table:
    empty = _empty_rows(sheet)
    body = _wanted_rows(sheet, reading, empty)
    header_row, title_rows = _top(sheet, reading, body, long)
    body[title_rows] = False
    if body.any():
        _drop_notes(sheet, reading, body)
    if body.any():
        _drop_interruptions(sheet, reading, body, empty, header_row, long)
    if not body.any():
        raise ValueError(f"{sheet.path} has no line below its header")
    names = sheet.names if header_row is None else list(map(str.strip, sheet.cells(header_row)))
    if isinstance(sheet, TextSheet) and _check_widths(sheet, body, header_row):
        names = ["", *(names or ())]
    indices = _within_margins(sheet, body, names or [])
    header = names and [names[index] if index < len(names) else "" for index in indices]
    remarks = [row for row in np.flatnonzero(~(body | empty)).tolist() if row != header_row]
    if isinstance(sheet, TextSheet):
        remarks = [row for row in range(sheet.first_row) if sheet.written(row).strip()] + remarks
    return Table(sheet, reading, body, indices, header, header_row, remarks)


def without_total(table: Table, indices: Sequence[int], long: bool) -> Table:
    """Less a last row that is called a total, and holds the sums of most columns at `indices`.

    In a wide table whose holes were filled the sums are off, so one row that is just "Total" will do.
    """
    if table.sheet.typed or len(table) < 3:
        return table
    labelled = next(
        (each for each in table.columns[:20] if _TOTAL.match(each[-1].as_py().strip())), None
    )
    if labelled is None:
        return table
    is_only_total = labelled.index(labelled[-1]).as_py() == len(table) - 1
    if long or not (is_only_total and _TOTAL.fullmatch(labelled[-1].as_py().strip())):
        part = table.select(indices)
        columns = (part.grammar.read(column).values for column in part.columns)
        sums = [
            np.isclose(np.nansum(x[:-1]), x[-1], rtol=0.01, atol=0)
            for x in columns
            if abs(x[-1]) > 0
        ]
        if 2 * sum(sums) < max(len(sums), 1):
            return table
    body, total = table.body.copy(), int(table.rows[-1])
    body[total] = False
    return replace(table, body=body, remarks=sorted([*table.remarks, total]))


def _is_empty(sheet: Sheet, index: int, rows: Array) -> Array:
    return np.asarray(pc.equal(trimmed(sheet.columns[index].take(rows)), ""), bool)


def _empty_rows(sheet: Sheet) -> Array:
    rows = np.flatnonzero(sheet.initials <= ord(" "))  # empty or padded
    for index in range(len(sheet.columns)):
        rows = rows[_is_empty(sheet, index, rows)] if len(rows) else rows
    empty = np.zeros(len(sheet), bool)
    empty[rows] = True
    return empty


def _wanted_rows(sheet: Sheet, reading: Reading, empty: Array) -> Array:
    """From the first row with something in it to the last, less those that the user skips."""
    wanted = np.ones(len(sheet), bool)
    for span in (*reading.skip, *sheet.annotations):
        wanted &= (sheet.lines < span.start) | (sheet.lines >= span.stop)
    used = wanted & ~empty
    if not used.any():
        raise ValueError(f"{sheet.path} is empty")
    wanted[: used.argmax()] = wanted[_last_rows(used)[-1] + 1 :] = False
    return wanted


def _first_rows(body: Array) -> Array:
    start = int(body.argmax())
    return start + np.flatnonzero(body[start : start + _WINDOW])[:_EXCERPT]


def _last_rows(body: Array) -> Array:
    tail = max(len(body) - _WINDOW, 0)  # where the last one nearly always is
    searched = tail if body[tail:].any() else 0
    end = searched + body[searched:].tobytes().rindex(1) + 1
    start = max(end - _WINDOW, 0)
    return start + np.flatnonzero(body[start:end])[-_EXCERPT:]


def _top(sheet: Sheet, reading: Reading, body: Array, long: bool) -> tuple[int | None, Array]:
    """The header's row, and all the rows above the data."""
    top = Excerpt(sheet, _first_rows(body), reading)
    at = None if reading.header is False else find_header(top)
    if at is None:
        at = _count_title_rows(top, reading.header is not False, sheet.separator == " ")
        headed = reading.header if sheet.names is None else False
        try:
            if headed is None:
                headed = starts_with_header(Excerpt(sheet, top.rows[at:], reading), long)
        except HeaderError as doubt:
            raise HeaderError(f"line {sheet.lines[top.rows[at]]} of {sheet.path} {doubt}") from None
        if not headed:
            return None, top.rows[:at]
    return int(top.rows[at]), top.rows[: at + 1 + _count_unit_rows(top, at + 1)]


def _count_title_rows(top: Excerpt, lone_words: bool, between_spaces: bool) -> int:
    """The rows that follow may be data with many holes, so only what is plainly apart from them goes."""
    width, first = top.used.sum(), top.filled.argmax(axis=1)
    short = (top.counts < 0.75 * width) | top.keyed
    remark = top.marked & ~top.has_data & (top.counts != width)
    loose = (top.counts == 0) | remark | (top.words[np.arange(len(top)), first] & short)
    lone = loose & (top.counts <= 1) & (first <= top.left) & lone_words
    gaps = np.flatnonzero(top.counts[: loose.argmin()] == 0)
    prose = ~top.fits & ~short & (top.words.sum(axis=1) > top.numbers.sum(axis=1))
    apart = [*gaps, *np.flatnonzero(prose[: top.is_plainly_data.argmax()] & between_spaces)]
    return max(int(np.argmin(lone | remark)), int(max(apart, default=-1)) + 1)


def _count_unit_rows(top: Excerpt, start: int) -> int:
    """Units, the questions of a survey, or dashes, between the header and the data."""
    stray = top.words & top.numeric
    hole_words = set(top.texts[stray & top.has_data[:, None]])
    for at in range(start, len(top) - 1):
        words, is_named = top.texts[at, stray[at]], np.any(top.filled[at] & ~top.numeric)
        are_units = len(words) > is_named and not hole_words.intersection(words)
        are_dashes = top.words[at + 1, top.left] and not (top.words[at] | top.numbers[at]).any()
        if top.numbers[at, top.numeric].any() or not (are_units or are_dashes):
            return at - start
    return max(len(top) - 1 - start, 0)


def _drop_notes(sheet: Sheet, reading: Reading, body: Array) -> None:
    """Below the last row with data, up to the first sign of a note, rows are ones of holes."""
    bottom = Excerpt(sheet, _last_rows(body), reading)
    if not bottom.has_data.any() or bottom.used.sum() < 2:
        return
    for at in range(len(bottom) - int(bottom.has_data[::-1].argmax()), len(bottom)):
        text = bottom.first_texts[at]
        has_spaces = " " in text or (sheet.separator == " " and bottom.words[at].sum() > 1)
        sentence = has_spaces and bottom.numeric[bottom.left] and bottom.words[at, bottom.left]
        if not text or bottom.marked[at] or _NOTE.match(text) or sentence:
            body[bottom.rows[at] :] = False
            return


def _drop_interruptions(
    sheet: Sheet, reading: Reading, body: Array, empty: Array, header_row: int | None, long: bool
) -> None:
    """Spacers, remarks, headings and repeats of the header, among the rows of data."""
    top, spacers = Excerpt(sheet, _first_rows(body), reading), np.flatnonzero(empty & body)
    # Where rows have names or dates, one with nothing in it only keeps others apart. Among numbers
    # alone it is a row of holes, unless the line is quite blank.
    if long or np.any(top.words.sum(axis=0) > top.numbers.sum(axis=0)):
        body[spacers] = False
    elif isinstance(sheet, TextSheet):
        padding = " \t" if sheet.separator == " " else " "
        body[[row for row in spacers if not sheet.written(row).strip(padding)]] = False
    if isinstance(sheet, TextSheet) and sheet.width > 2:
        body[_headings(sheet, reading, body, long)] = False
    header = None if header_row is None else sheet.cells(header_row)
    rows = _may_be_remarks_or_headers(sheet, header_row)
    for row in rows[body[rows]].tolist():
        cells = sheet.cells(row)
        may_be_label = any(map(is_number, cells[1:])) and not top.numeric[0] and len(cells[0]) > 1
        if cells == header or (REMARK.match(cells[0]) and not may_be_label):
            body[row] = False


def _may_be_remarks_or_headers(sheet: Sheet, header_row: int | None) -> Array:
    """The rows whose first cell starts as a remark does, or is that of the header."""
    initials, marks = sheet.initials, list(b"!#%")
    rows = np.flatnonzero(initials <= max(marks))
    rows = rows[np.isin(initials[rows], marks)]
    if header_row is None or np.count_nonzero(initials == initials[header_row]) == 1:
        return rows
    first = sheet.columns[0]
    return np.union1d(rows, np.flatnonzero(pc.equal(first, first[header_row])))


def _headings(sheet: TextSheet, reading: Reading, body: Array, long: bool) -> list[int]:
    """Lines of one cell that is no number. In a table with spaces, any short line of words too."""
    rows = np.flatnonzero(body & (sheet.widths == 1)).tolist()
    headings = [row for row in rows if not is_number(sheet.written(row))]
    if sheet.separator != " " or long:
        return headings
    grammar = Grammar(missing=reading.missing)
    for row in np.flatnonzero(body & (sheet.widths < sheet.width))[:_EXCERPT].tolist():
        if all(grammar.read_cell(x)[1] == WORD and not is_number(x) for x in sheet.cells(row) if x):
            headings.append(row)
    return headings


def _check_widths(sheet: TextSheet, body: Array, header_row: int | None) -> bool:
    """Refuses rows whose cells may have slipped. True if the header lacks its first cell, as R's does."""
    widths, first = sheet.widths, _first_rows(body)
    width = max(widths[first[0]], sheet.width) if header_row is None else widths[header_row]
    shifted = header_row is not None and width > 1 and np.all(widths[first] == width + 1)
    shifted = bool(shifted and not _is_empty(sheet, width, first).all())
    width += shifted
    longer = np.flatnonzero(body & (widths > width))
    fits = np.ones(len(longer), bool)
    for index in range(width, len(sheet.columns)):
        fits &= _is_empty(sheet, index, longer)
    if sheet.separator == " " and len(longer):
        fits |= [_ends_in_a_remark(sheet, row, width, first) for row in longer.tolist()]
    bad, fault, advice = longer[~fits], "more", "quote a cell that holds the separator"
    if not len(bad) and sheet.separator == " ":  # where an empty cell leaves no trace
        bad, fault, advice = np.flatnonzero(body & (widths < width)), "fewer", "write NA for a hole"
    if len(bad):
        others = f" (so have lines {listing(sheet.lines[bad[1:]].tolist(), 5)})" * (len(bad) > 1)
        raise ValueError(
            f"{sheet.path}, line {sheet.lines[bad[0]]}: it has {fault} cells than the table's "
            f"{width}{others}; {advice}, or leave lines out with --skip"
        )
    return shifted


def _ends_in_a_remark(sheet: TextSheet, row: int, width: int, first: Array) -> bool:
    """Whether words such as Provisional follow a row whose own cells end in numbers, as others do."""
    grammar, last = Grammar(), sheet.columns[width - 1]
    own = {grammar.read_cell(last[at].as_py())[1] for at in (row, *first[:5].tolist())}
    return WORD not in own and all(
        grammar.read_cell(x)[1] == WORD for x in sheet.cells(row)[width:] if x
    )


def _within_margins(sheet: Sheet, body: Array, names: Sequence[str]) -> range:
    """From the first column with a name or a cell to the last."""

    def is_used(index: int) -> bool:
        if any(names[index : index + 1]) or not _is_empty(sheet, index, _first_rows(body)).all():
            return True
        return not _is_empty(sheet, index, np.flatnonzero(body)).all()

    indices = range(len(sheet.columns))
    return range(next(filter(is_used, indices)), next(filter(is_used, reversed(indices))) + 1)
