"""The cells of a table, from any kind of file."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankfill.checks import Array
from rankfill.files.grammar import Grammar


@dataclass(frozen=True)
class Dialect:
    """How delimited text was written."""

    ending: str = ""
    separator: str = ","
    encoding: str = "utf-8"


@dataclass(frozen=True, eq=False)
class Sheet:
    """`cells` are as the file has them, text or typed, by column position and indexed by line number."""

    path: Path
    cells: pd.DataFrame
    grammar: Grammar
    header: list[Any] | None = None
    dialect: Dialect | None = None  # None: the cells are typed
    skipped: tuple[int, ...] = ()  # lines with something on them that is not part of the table
    index_columns: int | None = None  # of a file whose columns have types: how many were its index
    coded: bool = False  # categorical columns have no gap, and use all their categories
    all_cells: Callable[[], pd.DataFrame] | None = (
        None  # reads a text file again, where types replaced text
    )
    _columns: dict[int, Any] = field(default_factory=dict, init=False, repr=False)
    _meanings: dict[int, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def names(self) -> list[str]:
        """Without a header, columns are numbered from 1."""
        if self.header is None:
            return [str(place + 1) for place in range(self.cells.shape[1])]
        return [text_of(name) for name in self.header]

    def place(self, name: str) -> int:
        for alike in (str, str.casefold):
            found = [
                place for place, own in enumerate(self.names) if alike(own) == alike(name.strip())
            ]
            if found:
                break
        if len(found) != 1:
            problem = "several columns" if found else "no column"
            listed = ", ".join(self.names[:30]) + ", ..." * (len(self.names) > 30)
            raise ValueError(f"{self.path} has {problem} named {name!r}; it has {listed}")
        return found[0]

    def part(self, rows: Any = slice(None), cols: Any = slice(None)) -> Sheet:
        cells = self.cells.iloc[rows, cols]
        return replace(
            self, cells=cells.set_axis(pd.RangeIndex(cells.shape[1]), axis=1), coded=False
        )

    def as_written(self) -> Sheet:
        """With the text of any columns that were read as numbers."""
        if self.all_cells is None:
            return self
        cells = self.all_cells().loc[self.cells.index[0] : self.cells.index[-1], self.cells.columns]
        return replace(self, cells=cells, all_cells=None)

    @cached_property
    def typed(self) -> set[int]:
        """The columns that are plain numbers as they stand."""
        return {
            place
            for place, dtype in enumerate(self.cells.dtypes)
            if dtype in (np.float64, np.int64)
        }

    def matrix(self, places: list[int]) -> Array:
        """The `numbers` of several columns."""
        quick = np.isin(places, list(self.typed))
        block = self.cells.iloc[:, np.array(places)[quick]].to_numpy(np.float64)
        values = self.grammar.without_markers(block)
        if quick.all() and not np.isinf(values).any():
            return values
        values, block = np.empty((len(self.cells), len(places))), values
        values[:, quick] = block
        for at in np.flatnonzero(~quick | np.isinf(values).any(axis=0)):
            values[:, at] = self.numbers(places[at])
        return values

    def distinct(self, place: int) -> tuple[Any, Array]:
        """A column's distinct cells, and which of them each line has. Each is then interpreted once."""
        if place not in self._columns:
            column = self.cells[place]
            if self.coded and isinstance(column.dtype, pd.CategoricalDtype):
                self._columns[place] = column.cat.categories, column.array.codes
            elif column.dtype == object and pd.api.types.infer_dtype(column) == "mixed":
                self._columns[place] = (
                    column.to_numpy(),
                    np.arange(len(column)),
                )  # lists have no hash
            else:
                self._columns[place] = column.factorize(use_na_sentinel=False)[::-1]
        cells, codes = self._columns[place]
        return cells, codes

    def texts(self, place: int) -> tuple[pd.Index[str], Array]:
        cells, codes = self.distinct(place)
        return plain_index([text_of(cell) for cell in cells.tolist()]), codes

    def parse(self, place: int) -> tuple[Array, Array]:
        """A column's numbers, with NaN for all else, and the lines that hold neither number nor hole."""
        if self.cells[place].dtype.kind in "iuf":
            return self.grammar.interpret(self.cells[place])
        cells, codes = self.distinct(place)
        if place not in self._meanings:
            self._meanings[place] = self.grammar.interpret(cells)
        values, words = self._meanings[place]
        return values[codes], words[codes]

    def numbers(self, place: int) -> Array:
        values, words = self.parse(place)
        for bad, advice in (
            (words, "if that marks a hole, name it with --missing"),
            (np.isinf(values), "that is not finite; if it marks a hole, name it with --missing"),
        ):
            if bad.any():
                at = int(bad.argmax())
                raise ValueError(
                    f"{self.path}, line {self.cells.index[at]}: column {self.names[place]!r} holds "
                    f"{text_of(self.cells[place].iloc[at])!r} among its numbers; {advice}"
                )
        return values

    def all_texts(self) -> Array:
        strip = text_of if self.dialect is None else str.strip
        return np.asarray(np.frompyfunc(strip, 1, 1)(self.cells.to_numpy(object)))

    def filled(self) -> Array:
        """Which cells have anything in them."""
        return self.all_texts().astype(bool)


def text_of(cell: Any) -> str:
    """A cell as text, without padding. A spreadsheet holds 7 as 7.0."""
    if isinstance(cell, str):
        return cell.strip()
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    return str(cell).removesuffix(" 00:00:00")


def plain_index(texts: list[str]) -> pd.Index[Any]:
    """Of Python's own strings, whichever kind this pandas would prefer."""
    index: pd.Index[Any] = pd.Index(np.array(texts, object), dtype=object)
    return index
