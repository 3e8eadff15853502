"""Delimited text: its dialect, and its cells. pandas does the parsing."""

from __future__ import annotations

import csv
from collections import Counter
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankfill.checks import Array
from rankfill.files import formats
from rankfill.files.formats import Reading
from rankfill.files.grammar import is_number
from rankfill.files.sheet import Dialect

HEAD = 200  # the lines by which a file's dialect and layout are judged
_SPARE = 2  # columns, for stray separators at the ends of later lines
_SEPARATORS = ("::", "\t", ";", ",", "|", " ")


class TextFile:
    def __init__(self, path: Path, reading: Reading) -> None:
        if path.exists() and not path.is_file():
            advice = "; for a folder of Parquet files, see --scheduler" * path.is_dir()
            raise ValueError(f"{path} is not a regular file{advice}")
        self.path, self.encoding = path, reading.encoding
        # No text has this separator, so each line comes whole.
        whole = self.parse(
            sep="\x1f", quoting=csv.QUOTE_NONE, names=[0], nrows=HEAD, skip_blank_lines=False
        )
        lines = [line + "\n" for line in whole[0].fillna("")]
        if "\x00" in "".join(lines[:1]):
            raise ValueError(f"{path} is not text; if it is UTF-16, pass --encoding utf-16")
        remarks = len(
            list(takewhile(lambda line: line.startswith(("# ", "% ", "#\n", "%\n")), lines))
        )
        enough = max(40, 200_000 // len(lines[-1])) if lines else 0
        self.separator = reading.separator or max(
            _SEPARATORS, key=lambda each: _merit(lines[remarks:][:enough], each)
        )
        rows = _split(lines, self.separator)
        # Split at its spaces, a remark would pass for a header. The last may be one, as NumPy writes it.
        self._remarks: list[list[str]] = [[] for _ in range(remarks * (self.separator == " "))]
        if self._remarks and len(rows) > remarks:
            names = rows[remarks - 1][1:]
            if len(names) == len(rows[remarks]) and not any(map(is_number, names)):
                self._remarks[-1] = names
        self.widths = [len(cells) for cells in (*self._remarks, *rows[len(self._remarks) :])]

    @property
    def dialect(self) -> Dialect:
        with open(self.path, "rb") as file:
            marked = self.encoding == "utf-8" and file.read(3) == b"\xef\xbb\xbf"
        return Dialect(
            formats.ending(self.path), self.separator, "utf-8-sig" if marked else self.encoding
        )

    def cells(self, lines: int | None = None, blanks: bool = True) -> pd.DataFrame:
        """As text, with an index of line numbers. Short lines are filled up with empty cells."""
        engine, width = (
            "c" if len(self.separator) == 1 else "python",
            max(self.widths, default=1) + _SPARE,
        )
        remarks = pd.DataFrame(
            [each + [""] * (width - len(each)) for each in self._remarks], dtype=object
        )
        options = {"names": range(width), "skiprows": len(remarks), "skip_blank_lines": not blanks}
        if lines:
            options |= {"nrows": lines - len(remarks), "low_memory": engine != "c"}
        cells = self.parse(**self.splitting(), **options, engine=engine)
        cells = pd.concat([remarks.astype(object), cells]) if len(remarks) else cells
        texts = cells.to_numpy(object, copy=True)  # one block, which is quick to take parts of
        short = pd.isna(texts[:, -1])
        texts[short] = np.where(pd.isna(texts[short]), "", texts[short])
        return pd.DataFrame(texts, pd.RangeIndex(1, len(texts) + 1), dtype=object, copy=False)

    def blank(self, empty: Array) -> Array:
        """Which of the `empty` lines have not even a separator. pandas tells only by leaving them out."""
        if not empty.any() or self.separator == " ":
            return empty
        others = (self.cells(blanks=False).map(str.strip) == "").all(axis=1).to_numpy()
        runs = np.cumsum(~empty)
        kept = np.bincount(np.cumsum(~others)[others], minlength=runs[-1] + 1)
        places = np.arange(len(empty)) - np.maximum.accumulate(
            np.where(empty, -1, np.arange(len(empty)))
        )
        return np.asarray(empty & (places > kept[runs]))

    def splitting(self) -> dict[str, Any]:
        if self.separator == " ":
            return {"sep": r"\s+"}
        return {"sep": self.separator, "skipinitialspace": self.separator != "\t"}

    def parse(self, **options: Any) -> pd.DataFrame:
        try:
            with formats.parsing(self.path, "one table"):
                cells: pd.DataFrame = pd.read_csv(
                    self.path,
                    header=None,
                    dtype=object,
                    na_filter=False,
                    encoding=self.encoding,
                    **options,
                )
        except ValueError as error:
            if not isinstance(error.__cause__, UnicodeError):
                raise
            raise ValueError(
                f"{self.path} is not {self.encoding.upper()} text; name its encoding, as with "
                "--encoding cp1252 or --encoding utf-16"
            ) from None
        return cells


def _split(lines: list[str], separator: str) -> list[list[str]]:
    if len(separator) > 1:
        return [line.split(separator) for line in lines]
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t"))
    except (
        csv.Error
    ):  # a cell past the module's limit, as when a very wide line is not split at all
        return [line.split(separator) for line in lines]


def _merit(lines: list[str], separator: str) -> tuple[bool, float, bool]:
    """A separator is the right one if it cuts the lines alike, and into cells that are numbers."""
    rows = [
        cells
        for cells in _split([line[:20_000] for line in lines], separator)
        if "".join(cells).strip()
    ]
    width, count = (
        Counter(len(cells) for cells in rows if len(cells) > 1).most_common(1) or [(1, 0)]
    )[0]
    cells = [
        cell for cells in rows[:40] if len(cells) == width for cell in cells[:50] if cell.strip()
    ]
    numeric = sum(map(is_number, cells)) / max(len(cells), 1)
    splits = 3 * sum(len(cells) > 1 for cells in rows) > len(rows)
    return splits, (count / len(rows) + numeric) if splits else 0.0, separator == "," and not splits
