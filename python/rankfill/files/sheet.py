"""A delimited text file as cells of text, and which of those are numbers or holes."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankfill.atomic import replacing
from rankfill.checks import Array

HOLES = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", ".")
_SEPARATORS = ("\t", ";", ",", "|")


@dataclass(frozen=True)
class Sheet:
    """The cells, by column position and indexed by line number. Each column is categorical text."""

    path: Path
    cells: pd.DataFrame
    header: list[str] | None
    separator: str
    decimal: str
    missing: Sequence[str]

    @classmethod
    def read(
        cls,
        path: Path,
        missing: Sequence[str] = (),
        header: bool | None = None,
        *,
        long: bool = False,
    ) -> Sheet:
        """`header` says whether the first line holds names. By default its cells decide."""
        try:
            separator = max(_SEPARATORS, key=lambda each: _columns_by(path, each))
            cells = _parse(path, separator).apply(_as_categories)
        except pd.errors.EmptyDataError:
            raise ValueError(f"{path} is empty") from None
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
        except pd.errors.ParserError as error:
            cause = str(error).strip().rpartition("error: ")[2]
            raise ValueError(f"{path} is not one table from its first line on: {cause}") from None
        cells.index += 1
        cells = _without_margins(cells, long)
        if cells.empty:
            raise ValueError(f"{path} is empty")
        cells.columns = pd.RangeIndex(cells.shape[1])
        sheet = cls(path, cells, None, separator, _decimal_mark(cells, separator), missing)
        if header is None:
            header = sheet._has_header(long)
        if not header:
            return sheet
        names = [str(name) for name in cells.iloc[0]]
        return cls(path, cells.iloc[1:], names, separator, sheet.decimal, missing)

    @property
    def names(self) -> list[str]:
        """Without a header, columns are numbered from 1."""
        if self.header is None:
            return [str(place + 1) for place in range(self.cells.shape[1])]
        return [name.strip() for name in self.header]

    def place(self, name: str) -> int:
        if self.names.count(name) != 1:
            problem = "several columns" if name in self.names else "no column"
            raise ValueError(
                f"{self.path} has {problem} named {name!r}; it has {', '.join(self.names)}"
            )
        return self.names.index(name)

    def distinct(self, place: int) -> tuple[pd.Index[str], Array]:
        """A column's distinct texts, without padding, and which of them each line has."""
        column = self.cells[place].cat
        return column.categories.str.strip(), column.codes.to_numpy()

    def parse(self, place: int) -> tuple[Array, Array]:
        """A column's numbers, with NaN for all else, and the lines that hold neither number nor hole."""
        texts, codes = self.distinct(place)
        values, words = self._interpret(texts)
        return values[codes], words[codes]

    def numbers(self, place: int) -> Array:
        values, words = self.parse(place)
        if words.any():
            line = self.cells.index[int(words.argmax())]
            raise ValueError(
                f"{self.path}, line {line}: column {self.names[place]!r} holds "
                f"{self.cells.loc[line, place]!r} among its numbers; if that marks a hole, "
                "name it with --missing"
            )
        return values

    def _interpret(self, texts: pd.Index[str]) -> tuple[Array, Array]:
        def to_numbers(texts: Any) -> Array:
            plain = pd.Series(texts, dtype=object)
            if self.decimal == ",":  # a point is then a thousands separator, and ambiguous
                plain = plain.str.replace(".", "x").str.replace(",", ".")
            numeric = pd.to_numeric(plain, errors="coerce").notna()
            return plain.where(numeric).to_numpy(np.float64)

        values = to_numbers(texts)
        codes = to_numbers([code.replace(".", self.decimal) for code in self.missing])
        holes = texts.str.lower().isin(HOLES) | texts.isin(self.missing) | np.isin(values, codes)
        return np.where(holes, np.nan, values), np.isnan(values) & ~holes

    def _has_header(self, long: bool) -> bool:
        texts = pd.Index([str(text).strip() for text in self.cells.iloc[0]])
        values, words = self._interpret(texts)
        below = [self.parse(place)[1][1:].any() for place in range(len(texts))]
        if np.any(words & ~np.array(below)) or words.all():
            return True  # a word above numbers
        named = values[~words][int(texts[0] == "") :]
        if long or np.isnan(named).any() or np.any(named % 1) or len(set(named)) < len(named):
            return False
        if words.any() or texts[0] == "":
            return True
        raise ValueError(
            f"the first line of {self.path} could be names or data; say which with --header or --no-header"
        )


def _parse(path: Path, separator: str, **options: Any) -> pd.DataFrame:
    cells: pd.DataFrame = pd.read_csv(
        path, sep=separator, header=None, dtype=object, na_filter=False, **options
    )
    return cells


def _as_categories(column: pd.Series[Any]) -> pd.Series[Any]:
    """Each distinct text is then interpreted once."""
    codes, texts = column.fillna("").factorize()
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(texts)), column.index)


def _columns_by(path: Path, separator: str) -> tuple[bool, int]:
    """Whether `separator` splits the first lines at all, and how many of them."""
    with warnings.catch_warnings(action="ignore"):
        top = _parse(path, separator, nrows=20, on_bad_lines="skip")
    return top.shape[1] > 1, len(top)


def _without_margins(cells: pd.DataFrame, long: bool) -> pd.DataFrame:
    """Spreadsheets save empty lines and columns around a table. Those within a wide one are holes."""
    used = np.column_stack(
        [(column.cat.categories.str.strip() != "")[column.cat.codes] for _, column in cells.items()]
    )
    rows, cols = np.flatnonzero(used.any(axis=1)), np.flatnonzero(used.any(axis=0))
    if len(rows) and not long:
        rows, cols = np.arange(rows[0], rows[-1] + 1), np.arange(cols[0], cols[-1] + 1)
    return cells if (len(rows), len(cols)) == cells.shape else cells.iloc[rows, cols]


def _decimal_mark(cells: pd.DataFrame, separator: str) -> str:
    """A comma if more cells look like 1,5 than like 1.5. In a comma-separated file, a point."""

    def count(pattern: str) -> int:
        return sum(int(cells[place].cat.categories.str.fullmatch(pattern).sum()) for place in cells)

    if separator == ",":
        return "."
    commas, thousands = (
        count(r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*"),
        count(r"\s*-?[1-9]\d{0,2},\d{3}\s*"),
    )
    plain = commas > thousands or separator == ";"
    return "," if plain and commas > count(r"\s*[-+]?\d*\.\d+\s*") else "."


def write_csv(frame: pd.DataFrame, path: Path | None, separator: str = ",", **options: Any) -> None:
    """To standard output if there is no path. The name's ending chooses tabs and compression."""
    if path is None:
        frame.to_csv(sys.stdout, sep=separator, **options)
        return
    check_output(path)
    separator = "\t" if ".tsv" in path.suffixes else separator
    with replacing(path) as scratch:
        frame.to_csv(scratch, sep=separator, **options)


def check_output(path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".npy", ".npz", ".mtx", ".json"):
        raise ValueError(f"cannot write {path}: the output is delimited text, such as .csv or .tsv")
