"""Files with one observation a line."""

import operator
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.files import layout, measurements
from rankfill.files.cells import (
    Column,
    as_texts,
    distinct,
    is_numeric,
    matches,
    text_column,
    trimmed,
)
from rankfill.files.grammar import Contents, Grammar, tidy
from rankfill.files.output import guarded
from rankfill.files.sheet import Table
from rankfill.observations import Axis
from rankfill.observations.adapters.identifiers import are_unix_times, is_date_name
from rankfill.observations.adapters.triplets import Triplets

NAME_COLUMNS = "name the columns with --row, --col and --value"

_INTEGER = r"(0|-?[1-9]\d{0,17})(?:\.0+)?"  # so that 007 stays apart from 7
_SAVED = r"\d\.\d{18}e\+(0\d|1[0-4])"  # as numpy.savetxt writes them
_FRACTION = r"-?\d+[.,]\d*[1-9]\d*"
_DATE = r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d{4}.*"
_USUAL = [
    re.compile(f"({names})([ _]?id)?", re.IGNORECASE)
    for names in (
        "row|user|customer|geo|ref_area",
        "col|column|item|movie|film|product|time_period",
        "value|rating|score|stars|obs_value",
    )
]


class LongTable:
    """`names` are those of the row, column and value, or None for each that is to be found."""

    def __init__(self, table: Table, names: Sequence[str | None]) -> None:
        table = table.select(choose_columns(table, names))
        self.table = layout.without_total(table, [2], long=True)
        self.values = self.table.select([2])

    @cached_property
    def measured(self) -> dict[int, Contents]:
        """What the one column of `values` holds."""
        contents = measurements.read_contents(self.values, [0])
        return contents or {0: self.values.grammar.read(as_texts(self.values.columns[0]))}

    def triplets(self) -> Triplets:
        steps = partial(self._encode, 0), partial(self._encode, 1), self._checked_values
        rows, cols, values = kernels.side_by_side(operator.call, steps, size=len(self.table))
        for axis, _ in (rows, cols):
            _warn_of_lookalikes(axis)
        return Triplets(rows[0], rows[1], cols[0], cols[1], values).without_holes()

    def _checked_values(self) -> Any:
        contents = self.measured[0]
        if not (contents.has_numbers or contents.holes.any()):
            name = self.values.names[0]
            raise ValueError(f"{self.table.path}: column {name!r} holds no number; {NAME_COLUMNS}")
        measurements.refuse_faults(self.values, self.measured, wide=False)
        return contents.values

    def _encode(self, index: int) -> tuple[Axis, Array]:
        table, noun = self.table, ("row", "column")[index]
        name = table.names[index] if len(set(table.names)) == 3 else noun
        column = table.columns[index]
        if column.type == pa.int64() and not column.null_count:
            return Axis.encode(noun, pd.Series(np.asarray(column), name=name, copy=False))
        labels, codes = _coded_labels(table, index)
        axis, positions = Axis.encode(noun, pd.Series(labels, name=name))
        return axis, positions[codes]


def choose_columns(table: Table, names: Sequence[str | None]) -> list[int]:
    """The row, the column and perhaps the value. One that has no name is the first that is left."""
    named = [None if name is None else table.index_of(name) for name in names]
    usual = [[i for i, name in enumerate(table.names) if each.fullmatch(name)] for each in _USUAL]
    if len(names) == 3 and not any(names) and all(len(each) == 1 for each in usual):
        known = [each[0] for each in usual]
        if known != [1, 0, 2]:  # where only the axes are swapped, the order stands
            return known
    tops = [trimmed(column[:200]) for column in table.columns[:50]]
    has_name = [bool(table.header and name) for name in table.names]
    used = (i for i, top in enumerate(tops) if has_name[i] or not matches(top, "").all())
    left = [index for index in used if index not in named]
    if left[:1] == [0] and table.names[0] == "" and len(left) > named.count(None):
        del left[0]  # it only numbers the lines
    if len(left) < named.count(None):
        count = len(left) + len(names) - named.count(None)
        raise ValueError(f"{table.path} needs {len(names)} columns, but has {count}")
    indices = [left.pop(0) if index is None else index for index in named[:2]]
    if len(names) == 3:
        for index, name in zip(indices, names, strict=False):
            if name is None and matches(tops[index], _FRACTION).any():
                raise ValueError(
                    f"{table.path}: column {table.names[index]!r} holds fractions, which look more like "
                    f"values than labels; {NAME_COLUMNS}"
                )
        indices.append(_first_that_is_no_time(table, left) if named[2] is None else named[2])
    if len(set(indices)) < len(indices):
        raise ValueError("the row, column and value must come from different columns")
    return indices


def _first_that_is_no_time(table: Table, indices: list[int]) -> int:
    for index in indices:
        top = table.columns[index][:200]
        values = Grammar().read(top if is_numeric(top) else as_texts(top)).values
        is_named_so = is_date_name(table.names[index]) or table.names[index].lower() == "year"
        if not (is_named_so or matches(trimmed(top), _DATE).any() or are_unix_times(values)):
            return index
    name = table.names[indices[0]]
    raise ValueError(
        f"{table.path} has no values to fit: column {name!r} holds times, and events such as clicks "
        f"are not ratings; if it does hold the values, pass --value {name}"
    )


def _warn_of_lookalikes(axis: Axis) -> None:
    if axis.labels is None or axis.labels.dtype.kind == "i":
        return
    seen: dict[str, str] = {}
    for label in axis.labels.tolist():
        first = seen.setdefault(tidy(label).casefold().rstrip("."), label)
        if first != label:
            message = f"{first!r} and {label!r} look alike, but count as two {axis.noun}s"
            checks.warn(message, checks.DataWarning)
            return


def read_pairs(table: Table, names: Sequence[str | None], axes: Sequence[Axis]) -> list[Any]:
    """The row and column labels of each line, in the types that a fit's `axes` use."""

    def read(index: int, axis: Axis) -> pd.Index[Any]:
        labels, codes = _coded_labels(table, index)
        return as_labels(labels, axis)[codes]

    return kernels.side_by_side(read, choose_columns(table, names), axes, size=len(table))


def starts_with_labels(table: Table, axes: Sequence[Axis]) -> bool:
    """Whether the first row is a pair, and no header: it holds a number, or a label that a fit knows."""
    first = (column[0].as_py().strip() for column in table.columns)
    return any(
        re.fullmatch(_INTEGER, name) or (axis.labels is not None and name in axis.labels)
        for name, axis in zip(first, axes, strict=False)
    )


def labels_of(table: Table, index: int) -> pd.Index[Any]:
    labels, codes = _coded_labels(table, index)
    return labels[codes]


def _coded_labels(table: Table, index: int) -> tuple[pd.Index[Any], Array]:
    """Integers if every label is written as one, and otherwise text, with accents in one form."""
    cells, codes = distinct(table.columns[index])
    texts = trimmed(cells)
    if (empty := np.asarray(pc.equal(texts, ""))).any():
        line = table.line(empty[codes].argmax())
        raise ValueError(f"{table.path}, line {line}: column {table.names[index]!r} has no label")
    integers = _integers(texts)
    return pd.Index(_composed(texts.to_pylist())) if integers is None else integers, codes


def _integers(texts: Column) -> pd.Index[Any] | None:
    if matches(texts, _INTEGER).all():
        values = np.asarray(pc.replace_substring_regex(texts, r"\.0+$", "").cast(pa.int64()))
    elif matches(texts, _SAVED).all():
        values = np.asarray(texts.cast(pa.float64()))
    else:
        return None
    return None if np.any(values % 1) else pd.Index(values.astype(np.int64))


def _composed(labels: Sequence[Any]) -> list[str]:
    return [unicodedata.normalize("NFC", str(label)) for label in labels]


def as_labels(given: pd.Index[Any], axis: Axis) -> pd.Index[Any]:
    """Labels from a file or the command line, in the type of the labels of `axis`."""
    texts = _composed(given.tolist())
    if axis.labels is not None and axis.labels.dtype.kind == "O":
        labels = list(map(str, axis.labels.tolist()))
        plain = dict(zip(_composed(labels), labels, strict=True))
        as_we_write_them = {guarded(text): label for text, label in plain.items()}
        spellings = as_we_write_them | plain
        return pd.Index([spellings.get(text, text) for text in texts])
    if axis.labels is not None and axis.labels.dtype.kind not in "iu":
        return pd.Index(texts).astype(axis.labels.dtype)
    integers = _integers(text_column(texts))
    if integers is None:
        word = next(text for text in texts if not re.fullmatch(_INTEGER, text, re.ASCII))
        raise ValueError(f"the model's {axis.noun}s are whole numbers, but got {word!r}")
    return integers
