"""Which columns of a table hold measurements, and the cells in them that stop a fit."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pyarrow as pa

from rankfill import checks
from rankfill.files.cells import Column, is_numeric, matches, sample, trimmed
from rankfill.files.grammar import FLAGGED, HOLE, NUMBER, WORD, Contents
from rankfill.files.hole_codes import hole_code_fault
from rankfill.files.sheet import Table, listing
from rankfill.observations.adapters.identifiers import IDENTIFIER

TEXT, CODES, MARGIN, NO_VALUE = "text", "codes", "margin", "no value"

_AMOUNT = re.compile(r"[-+~$€£]*\s*\d+([ ,.']\d{3})*([.,]\d+)?\s*([%$€£]|[^\W\d]{1,3})?")
_CODE = re.compile(r".*\d.*|[A-Z]{1,3}|[a-z]{1,2}")
_LIST = re.compile(r"[\d.]+(;[\d.]+)+")  # as of the peptides in a group of proteins
_PERIOD = re.compile(r"(19|20)\d\d\b|(19|20)\d\d[QMSW]")


def read_contents(table: Table, indices: Iterable[int]) -> dict[int, Contents]:
    """Of these columns, less those that are plainly text."""
    columns = {index: table.columns[index] for index in indices}
    found = {
        i: table.grammar.read(each) for i, each in columns.items() if not _is_text(table, each)
    }
    _doubt_frequent_flags(table, found)
    return found


def _is_text(table: Table, column: Column) -> bool:
    if table.sheet.typed:
        return not is_numeric(column)
    if len(column) < 10_000:  # a longer one is judged by a sample, since words are read one by one
        return False
    texts = set(sample(column, 1000))
    return len(texts) > 100 and all(table.grammar.read_cell(x)[1] in (WORD, HOLE) for x in texts)


def _doubt_frequent_flags(table: Table, columns: dict[int, Contents]) -> None:
    """A mark on most cells is a unit, and makes them words. But one whole year may be provisional."""
    if not any(np.any(kinds == FLAGGED) for _, kinds in columns.values()):
        return
    excess = {  # of flagged numbers over plain ones
        index: int(np.sum(~np.isnan(values) & (kinds == FLAGGED)) - np.sum(kinds == NUMBER))
        for index, (values, kinds) in columns.items()
    }
    are_few_in_all = sum(excess.values()) < 0
    for index, (values, kinds) in columns.items():
        if excess[index] >= 0 and not (are_few_in_all and _PERIOD.match(table.names[index])):
            words = (kinds == FLAGGED) & ~np.isnan(values)
            columns[index] = Contents(np.where(words, np.nan, values), np.where(words, WORD, kinds))


def why_not_numbers(table: Table, columns: Mapping[int, Contents]) -> dict[int, str]:
    """The columns that hold no measurements. In the others, a word is a fault to report."""
    words = {
        index: Counter(table.texts(index, np.flatnonzero(contents.kinds == WORD)))
        for index, contents in columns.items()
        if contents.has_numbers and np.any(contents.kinds == WORD)
    }
    spread = Counter(word for own in words.values() for word in own)
    shared = {word for word, count in spread.items() if count > 1}
    reasons = {
        index: _why_not(table, index, contents, words.get(index, Counter()), shared)
        for index, contents in columns.items()
    }
    unread = dict.fromkeys(set(range(len(table.names))) - set(columns), TEXT)
    return unread | {index: reason for index, reason in reasons.items() if reason}


def _why_not(
    table: Table, index: int, contents: Contents, words: Counter[str], shared: set[str]
) -> str:
    numbers, column = contents.values[~np.isnan(contents.values)], table.columns[index]
    if contents.holes.all():
        return NO_VALUE
    is_sparse = 2 * len(numbers) < len(column) if len(numbers) else contents.holes.mean() > 0.5
    if table.names[index] == "" and is_sparse and not table.sheet.typed:  # with notes in it
        return MARGIN
    if len(numbers) == 0:
        return TEXT
    if table.sheet.typed:  # a float would lose the last digits of a larger integer
        is_huge = pa.types.is_integer(column.type) and np.abs(numbers).max() > 2**53
        return IDENTIFIER if is_huge else ""
    if words.total() > len(numbers) and len(words) > 1:
        return TEXT
    if words.total() > 1 and all(map(_LIST.fullmatch, words)):
        return TEXT
    if np.any(numbers % 1):
        return ""
    # Tickets 1007 and PC 5, or decks 3 and D. A word that other columns have too marks holes.
    coded = sum(
        count for word, count in words.items() if _CODE.fullmatch(word) and word not in shared
    )
    if coded >= max(2, 0.02 * len(numbers), 0.75 * words.total()):
        return TEXT
    padded = matches(trimmed(column[:2000]), r"0\d+|\+\d{7,}")  # postal codes, telephone numbers
    return CODES if padded.any() else ""


def are_mostly_amounts(texts: Collection[str]) -> bool:
    """Whether distinct cells are many and mostly numbers: berths or prices, but not 0, 1, 2, 3+."""
    count = sum(bool(_AMOUNT.fullmatch(text)) for text in texts)
    return count > 4 and 2 * count > len(texts)


def warn_of_amounts(table: Table, indices: list[int]) -> None:
    """Text such as 12%, $3 or 5 kg is not a number, which its owner may not expect."""
    for index in indices:
        texts = [text for text in table.texts(index, np.arange(min(len(table), 200))) if text]
        amounts = [text for text in texts if _AMOUNT.fullmatch(text)]
        odd = [text for text in amounts if table.grammar.read_cell(text)[1] != NUMBER]
        if 2 * len(odd) > len(texts):
            message = f"column {table.names[index]!r} holds text such as {odd[0]!r}"
            checks.warn(f"{message}, so it is passed through and not filled", checks.DataWarning)


def refuse_faults(table: Table, columns: Mapping[int, Contents], wide: bool) -> None:
    """One error for all the words and all the hole codes among the numbers of these columns."""
    named = [(table.names[index], contents.values) for index, contents in columns.items()]
    codes = hole_code_fault(named, table.grammar.numbers_among(table.grammar.keep))
    faults = filter(None, (_stray_words(table, columns, wide), codes))
    if message := ". ".join(faults):
        raise ValueError(f"{table.path}, {message}")


def _stray_words(table: Table, columns: Mapping[int, Contents], wide: bool) -> str:
    found = {index: np.flatnonzero(kinds == WORD) for index, (_, kinds) in columns.items()}
    rows = {index: own for index, own in found.items() if len(own)}
    if not rows:
        return ""
    words = {index: table.texts(index, own) for index, own in rows.items()}
    examples = [
        f"line {table.line(rows[index][0])}: column {table.names[index]!r} holds {own[0]!r}"
        for index, own in words.items()
    ]
    fault = f"{listing(examples, 100)} among {'their' if len(rows) > 1 else 'its'} numbers"
    row, *other_rows = np.unique(np.concatenate(list(rows.values())))
    has_no_number = all(np.isnan(values[row]) for values, _ in columns.values())
    if len(rows) > 1 and has_no_number and not other_rows:
        return f"{fault}; if that line is no row of the table, pass --skip {table.line(row)}"
    advice = _advice_on(list(dict.fromkeys(word for own in words.values() for word in own)))
    if wide:
        names = [table.names[index] for index in rows]
        advice += f"; to pass columns through, {_options('--ignore', names)}"
    return f"{fault}; {advice}"


def _advice_on(words: list[str]) -> str:
    if len(words) > 5:
        return "correct such cells"
    keep = _options("--keep", words)
    if any(re.search(r"\d", word) for word in words):  # filling them would discard a known value
        return f"correct such cells, or leave them unfitted with {keep}"
    missing = _options("--missing", words)
    return f"to fill such cells, pass {missing}; to leave them as they are, {keep}"


def _options(option: str, values: list[str]) -> str:
    return " ".join(f"{option} {shlex.quote(value)}" for value in values[:100])
