"""Files with one observation a line."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.files.grammar import tidy
from rankfill.files.sheet import Sheet
from rankfill.observations import Axis, Observations
from rankfill.observations.adapters.triplets import Triplets

_INTEGER = re.compile(r"(0|-?[1-9]\d{0,17})(?:\.0+)?", re.ASCII)  # so that 007 stays apart from 7
_SAVED = re.compile(r"\d\.\d{18}e\+(0\d|1[0-4])")  # as numpy.savetxt writes them
_USUAL = [
    re.compile(f"({names})([ _]?id)?", re.IGNORECASE)
    for names in (
        "row|user|customer",
        "col|column|item|movie|film|product",
        "value|rating|score|stars",
    )
]
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]\d*")


def read_long(sheet: Sheet, duplicates: str) -> Observations:
    """From a sheet of three columns: the row, the column and the value."""
    if sheet.cells.empty:
        raise ValueError(f"{sheet.path} has no line below its header")
    names = sheet.names if len(set(sheet.names)) == 3 else ["row", "column"]

    def side(place: int) -> tuple[Axis, Array]:
        noun = ("row", "column")[place]
        if sheet.cells[place].dtype == np.int64:
            return Axis.encode(noun, sheet.cells[place].rename(names[place]))
        labels, codes = _coded_labels(sheet, place)
        axis, places = Axis.encode(noun, pd.Series(labels, name=names[place]))
        return axis, places.take(codes)

    rows, cols = kernels.side_by_side(side, (0, 1), size=len(sheet.cells))
    for axis, _ in (rows, cols):
        _warn_of_lookalikes(axis)
    return Observations.of_triplets(
        Triplets(*rows, *cols, sheet.numbers(2)).without_holes(), duplicates
    )


def _warn_of_lookalikes(axis: Axis) -> None:
    seen: dict[str, str] = {}
    for label in (
        [] if axis.labels is None or axis.labels.dtype.kind == "i" else axis.labels.tolist()
    ):
        first = seen.setdefault(tidy(label).casefold().rstrip("."), label)
        if first != label:
            message = f"{first!r} and {label!r} look alike, but count as two {axis.noun}s"
            checks.warn(message, checks.DataWarning)
            return


def read_pairs(sheet: Sheet, names: Sequence[str | None], axes: Sequence[Axis]) -> list[Any]:
    """The row and column labels of each line, in the types that a fit's `axes` use."""
    sides = (_coded_labels(sheet, place) for place in choose_places(sheet, names))
    return [
        as_labels(labels, axis)[codes] for (labels, codes), axis in zip(sides, axes, strict=True)
    ]


def starts_with_labels(sheet: Sheet, axes: Sequence[Axis]) -> bool:
    """Whether the header is really a first pair: it holds a number, or a label that a fit knows."""
    return any(
        _INTEGER.fullmatch(name) or (axis.labels is not None and name in axis.labels)
        for name, axis in zip(sheet.names, axes, strict=False)
    )


def labels_of(sheet: Sheet, place: int) -> pd.Index[Any]:
    labels, codes = _coded_labels(sheet, place)
    return labels[codes]


def _coded_labels(sheet: Sheet, place: int) -> tuple[pd.Index[Any], Array]:
    """Integers if every label is written as one, and otherwise text, with accents in one form."""
    cells, codes = sheet.distinct(place)
    if cells.dtype == np.int64:
        return pd.Index(cells), codes
    texts, codes = sheet.texts(place)
    if "" in texts:
        line = sheet.cells.index[int(np.argmax((texts == "")[codes]))]
        raise ValueError(f"{sheet.path}, line {line}: column {sheet.names[place]!r} has no label")
    integers = _integers(texts)
    return pd.Index(_composed(texts)) if integers is None else integers, codes


def _integers(texts: pd.Index[str]) -> pd.Index[Any] | None:
    found = list(map(_INTEGER.fullmatch, texts.tolist()))
    if not any(found) and all(
        _SAVED.fullmatch(text) and float(text).is_integer() for text in texts.tolist()
    ):
        return pd.Index([int(float(text)) for text in texts.tolist()], dtype=np.int64)
    return (
        pd.Index([int(each[1]) for each in found if each], dtype=np.int64) if all(found) else None
    )


def _composed(texts: pd.Index[Any]) -> list[str]:
    return [unicodedata.normalize("NFC", str(text)) for text in texts.tolist()]


def as_labels(given: pd.Index[Any], axis: Axis) -> pd.Index[Any]:
    """Labels from a file or the command line, in the type of the labels of `axis`."""
    texts = pd.Index(_composed(given))
    if axis.labels is not None and axis.labels.dtype.kind == "O":
        own = dict(zip(_composed(axis.labels), map(str, axis.labels.tolist()), strict=True))
        return pd.Index([own.get(text, text) for text in texts.tolist()])
    if axis.labels is not None and axis.labels.dtype.kind not in "iu":
        return texts.astype(axis.labels.dtype)
    integers = _integers(texts)
    if integers is None:
        word = next(text for text in texts.tolist() if not _INTEGER.fullmatch(text))
        raise ValueError(f"the model's {axis.noun}s are whole numbers, but got {word!r}")
    return integers


def choose_places(sheet: Sheet, names: Sequence[str | None]) -> list[int]:
    """The columns with these names. Those that are None are the first ones left."""
    if len(sheet.names) < len(names):
        raise ValueError(f"{sheet.path} needs {len(names)} columns, but has {len(sheet.names)}")
    named = [None if name is None else sheet.place(name) for name in names]
    usual = [
        [place for place, name in enumerate(sheet.names) if each.fullmatch(name)] for each in _USUAL
    ]
    if len(names) == 3 and not any(names) and all(len(each) == 1 for each in usual):
        known = [each[0] for each in usual]
        if known != [1, 0, 2]:  # where only the sides are swapped, the order stands
            return known
    # A first column without a name only numbers the lines.
    spare = sheet.names[0] == "" and len(sheet.names) > len(names)
    others = (place for place in range(spare, len(sheet.names)) if place not in named)
    places = [next(others) if place is None else place for place in named]
    if len(set(places)) < len(places):
        raise ValueError("the row, column and value must come from different columns")
    top = sheet.part(slice(200))
    for place, name in zip(places[: 2 * (len(names) == 3)], names, strict=False):
        if name is None and any(map(_FRACTION.fullmatch, top.texts(place)[0])):
            raise ValueError(
                f"{sheet.path}: column {sheet.names[place]!r} holds fractions, which look more like "
                "values than labels; name the columns with --row, --col and --value"
            )
    return places
