"""All the cells of a file, and the table among them."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rankfill.checks import Array
from rankfill.files.cells import Column, as_texts, first_bytes
from rankfill.files.decimal_mark import decimal_mark
from rankfill.files.formats import Reading
from rankfill.files.grammar import Grammar


class Sheet:
    """Each kind of file has a subclass, which holds what it needs to be written again."""

    path: Path
    columns: list[Column]
    typed = False  # whether the columns have types, so that text is never a number
    names: list[str] | None = None  # of the columns, if the file gives them apart from its rows
    index_columns = 0  # how many of the first columns the file declares to be row labels
    first_row = 0  # those above it are known to be no part of the table
    annotations: Sequence[range] = ()  # lines further down that the file declares to be no data
    separator: str | None = None
    decimal: str | None = None  # where the cells need not be searched for it

    def __len__(self) -> int:
        return len(self.columns[0])

    @cached_property
    def lines(self) -> Array:
        """Where each row starts, as the user counts: from 1."""
        return np.arange(1, len(self) + 1)

    @cached_property
    def initials(self) -> Array:
        """The first byte of each row, or 0 if its first cell is empty."""
        return first_bytes(self.columns[0])

    def cells(self, row: int) -> list[Any]:
        return [column[row].as_py() for column in self.columns]


@dataclass(frozen=True, eq=False)
class Table:
    sheet: Sheet
    reading: Reading
    body: Array  # which of the sheet's rows hold data
    indices: Sequence[int]  # of its columns in the sheet
    header: list[str] | None = None
    header_row: int | None = None  # None if the file gives the names in another way
    remarks: Sequence[int] = ()  # the other rows that have something in them

    def __len__(self) -> int:
        return int(np.count_nonzero(self.body))

    @property
    def path(self) -> Path:
        return self.sheet.path

    @cached_property
    def names(self) -> list[str]:
        """Without a header, columns are numbered from 1."""
        return self.header or [str(index + 1) for index in range(len(self.indices))]

    @cached_property
    def rows(self) -> Array:
        return np.flatnonzero(self.body)

    @cached_property
    def columns(self) -> list[Column]:
        first, count = int(self.body.argmax()), len(self)
        whole = (self.sheet.columns[index] for index in self.indices)
        if self.body[first : first + count].all():
            return [column[first : first + count] for column in whole]
        return [column.filter(self.body) for column in whole]

    @cached_property
    def grammar(self) -> Grammar:
        reading, sheet = self.reading, self.sheet
        some_columns = self.columns[:: len(self.columns) // 200 + 1]
        try:
            decimal = (
                reading.decimal or sheet.decimal or decimal_mark(some_columns, sheet.separator)
            )
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None
        return Grammar(decimal, reading.missing, reading.keep)

    def line(self, row: int | np.integer[Any]) -> int:
        return int(self.sheet.lines[self.rows[row]])

    def texts(self, index: int, rows: Any) -> list[str]:
        """Some cells of a column, without their padding."""
        return [text.strip() for text in as_texts(self.columns[index].take(rows)).to_pylist()]

    def select(self, indices: Sequence[int]) -> Table:
        names = [self.names[index] for index in indices]
        return replace(self, indices=[self.indices[index] for index in indices], header=names)

    def index_of(self, name: str) -> int:
        found = self._named(name)
        if len(found) != 1:
            raise self._lacks(f"{'several columns' if found else 'no column'} named {name!r}")
        return found[0]

    def matching(self, patterns: Sequence[str]) -> set[int]:
        """Each is a name, a pattern such as x*, or several of these with commas between them."""
        found: set[int] = set()
        for pattern in patterns:
            for part in [pattern] if self._named(pattern) else pattern.split(","):
                indices = self._named(part) or [
                    index
                    for index, name in enumerate(self.names)
                    if fnmatch.fnmatchcase(name.casefold(), part.strip().casefold())
                ]
                if not indices:
                    raise self._lacks(f"no column named {part!r}")
                found.update(indices)
        return found

    def _named(self, name: str) -> list[int]:
        """Case counts only where it tells columns apart."""
        alike = [i for i, own in enumerate(self.names) if own.casefold() == name.strip().casefold()]
        return [index for index in alike if self.names[index] == name.strip()] or alike

    def _lacks(self, what: str) -> ValueError:
        return ValueError(f"{self.path} has {what}; it has {listing(self.names, 30)}")


def listing(items: Sequence[object], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more
