"""Files with one observation a line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankfill.files.sheet import Sheet
from rankfill.observations import Axis, Observations

_INTEGER = r"0|-?[1-9]\d{0,17}"  # so that 007 stays apart from 7


def read_long(sheet: Sheet, names: Sequence[str | None], duplicates: str) -> Observations:
    """`names` are the row, column and value columns; those not named are the first ones left."""
    row, col, value = _places(sheet, names)
    frame = pd.DataFrame(
        {0: labels_of(sheet, row), 1: labels_of(sheet, col), 2: sheet.numbers(value)}
    )
    frame.columns = pd.Index([sheet.names[row], sheet.names[col], sheet.names[value]])
    if not frame.columns.is_unique:
        frame.columns = pd.Index(["row", "column", "value"])
    first, second, third = frame.columns
    return Observations.from_frame(frame, row=first, col=second, value=third, duplicates=duplicates)


def read_pairs(sheet: Sheet, names: Sequence[str | None], axes: Sequence[Axis]) -> list[Any]:
    """The row and column labels of each line, in the types that a fit's `axes` use."""
    return [
        as_labels(labels_of(sheet, place), axis)
        for place, axis in zip(_places(sheet, names), axes, strict=True)
    ]


def starts_with_labels(sheet: Sheet, axes: Sequence[Axis]) -> bool:
    """Whether the header is really a first pair: it holds a number, or a label that a fit knows."""
    return any(
        re.fullmatch(_INTEGER, name) or (axis.labels is not None and name in axis.labels)
        for name, axis in zip(sheet.names, axes, strict=False)
    )


def labels_of(sheet: Sheet, place: int) -> pd.Index[Any]:
    """Integers if every label is written as one, and otherwise text."""
    texts, codes = sheet.distinct(place)
    used = np.bincount(codes, minlength=len(texts)) > 0
    if np.any(used & (texts == "")):
        line = sheet.cells.index[int(np.argmax(texts[codes] == ""))]
        raise ValueError(f"{sheet.path}, line {line}: column {sheet.names[place]!r} has no label")
    if texts[used].str.fullmatch(_INTEGER).all():
        return texts.where(used, "0").astype(np.int64)[codes]
    return texts[codes]


def as_labels(given: pd.Index[Any], axis: Axis) -> pd.Index[Any]:
    """Labels from a file or the command line, in the type of the labels of `axis`."""
    texts = given.astype(str)
    if axis.labels is not None and axis.labels.dtype.kind not in "iu":
        return texts if axis.labels.dtype.kind == "O" else texts.astype(axis.labels.dtype)
    whole = texts.str.fullmatch(_INTEGER)
    if not whole.all():
        raise ValueError(
            f"the model's {axis.noun}s are whole numbers, but got {texts[int(whole.argmin())]!r}"
        )
    return texts.astype(np.int64)


def _places(sheet: Sheet, names: Sequence[str | None]) -> list[int]:
    if len(sheet.names) < len(names):
        raise ValueError(f"{sheet.path} needs {len(names)} columns, but has {len(sheet.names)}")
    named = [None if name is None else sheet.place(name) for name in names]
    # A first column without a name only numbers the lines.
    spare = sheet.names[0] == "" and len(sheet.names) > len(names)
    others = (place for place in range(spare, len(sheet.names)) if place not in named)
    places = [next(others) if place is None else place for place in named]
    if len(set(places)) < len(places):
        raise ValueError("the row, column and value must come from different columns")
    return places
