"""The matrix that a command was given, and writing results in its layout."""

from __future__ import annotations

import argparse
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill.checks import Array
from rankfill.cli import arguments
from rankfill.cli.report import Reporter
from rankfill.files import formats
from rankfill.observations import Observations
from rankfill.observations.adapters.triplets import Triplets
from rankfill.observations.repeats import RepeatError

if TYPE_CHECKING:
    from rankfill.files.notes import Note
    from rankfill.files.sheet import Table
    from rankfill.files.wide import WideTable


@dataclass(frozen=True)
class Source:
    data: Observations
    wide: WideTable | None = None
    notes: tuple[Note, ...] = ()  # on how the file was read

    @classmethod
    def read(cls, args: argparse.Namespace, kinds: Mapping[str, str] | None = None) -> Source:
        """With `kinds`, which may be empty, a table's categories are read too."""
        with _naming_options():
            return cls._read(args, kinds)

    @classmethod
    @contextmanager
    def on_cluster(cls, args: argparse.Namespace) -> Generator[Source]:
        from rankfill.files.partitioned import open_on_cluster

        names = args.row, args.col, args.value
        if not (args.long or any(names)) or args.wide or _names_wide_columns(args):
            raise ValueError(
                "--scheduler needs one observation a line, and --long or --row to say so"
            )
        given = args.file, args.scheduler, names, arguments.reading(args), args.duplicates
        with _naming_options(), open_on_cluster(*given) as data:
            yield cls(data)

    @classmethod
    def _read(cls, args: argparse.Namespace, kinds: Mapping[str, str] | None) -> Source:
        from rankfill.files import notes

        names, reading = (args.row, args.col, args.value), arguments.reading(args)
        if args.long or any(names):
            if args.wide or _names_wide_columns(args):
                raise ValueError(
                    "--wide, --labels, --columns, --ignore and --kind are for a table, not a long file"
                )
            given, said = _long_entries(args.file, _naming(reading, names), names)
            return cls(Observations.of_triplets(given, args.duplicates), None, said)
        if formats.is_array(args.file) and not _names_wide_columns(args):
            from rankfill.files.arrays import read_observations

            return cls(read_observations(args.file, reading, args.duplicates))
        named = args.labels, *args.columns, *args.ignore, *(kinds or ())
        wide = _wide_table(args, _naming(reading, named), kinds)
        return cls(wide.observations(), wide, notes.on_wide(wide))

    @property
    def numeric_categories(self) -> list[str]:
        """The names of the matrix's columns that a fit is to take for categories."""
        kinds = self.wide.kinds if self.wide else {}
        return [name for name, kind in kinds.items() if kind == "category"]

    @property
    def has_numbers(self) -> bool:
        return self.data.without_columns(self.numeric_categories).shape[1] > 0

    def describe(self, report: Reporter) -> None:
        for note in self.notes:
            report.say(note.line, **note.facts)

    def check_output(self, path: Path | None) -> None:
        """Before the fit: whether the format can hold the result."""
        from rankfill.files.output import check_room

        if self.wide:
            check_table_output(self.wide.table, path)
        elif path:
            labelled = self.data.row_labels is not None
            check_room(path, *(length + labelled for length in self.data.shape))

    def write_filled(self, filled: Any, path: Path | None, digits: int | None) -> list[int]:
        """From a fit's `fill`. Counts the fills: in each column of a table, or else in all."""
        if self.wide:
            return self.wide.write_filled(filled, path, digits)
        matrix = np.asarray(filled)
        if digits is not None:
            known = matrix[self.data.rows, self.data.cols]
            matrix = matrix.round(digits)
            matrix[self.data.rows, self.data.cols] = known
        self.write_approximation(matrix, path)
        return [int(np.count_nonzero(~np.isnan(matrix))) - len(self.data)]

    def write_approximation(self, matrix: Array, path: Path | None) -> None:
        from rankfill.files.output import write_matrix

        if self.wide and path:
            self.wide.write_approximation(matrix, path)
        else:
            write_matrix(matrix, self.data.row_labels, self.data.col_labels, path)


def check_table_output(table: Table, path: Path | None, added: int = 0) -> None:
    """Whether the format can hold a table, with so many columns added to it."""
    from rankfill.files import output, parquet

    if path:
        output.check_room(path, len(table.sheet) + table.sheet.typed, table.indices[-1] + 1 + added)
    if path and formats.kind(path) == "parquet" and not table.sheet.typed:
        parquet.check_names(table.names)


def check_in_place(source: Path, output: Path | None, table: Table | None) -> None:
    """A table in text or Parquet may be written where it is, since that loses nothing."""
    if output is None or not arguments.is_same_file(source, output):
        return
    kind = formats.kind(source)
    if table is None or kind not in ("text", "parquet") or formats.kind(output) != kind:
        raise ValueError(f"writing over {source} would lose part of it; name another output")


@contextmanager
def _naming_options() -> Generator[None]:
    try:
        yield
    except RepeatError as error:
        raise ValueError(
            f"{error.args[0]}; pass --duplicates mean or --duplicates last, or name other columns "
            "with --row and --col"
        ) from None


def _names_wide_columns(args: argparse.Namespace) -> bool:
    return bool(args.labels or args.columns or args.ignore or getattr(args, "kind", None))


def _naming(reading: formats.Reading, columns: Iterable[str | None]) -> formats.Reading:
    """A column that is asked for by name, and not by number, implies a header."""
    named = any(letter.isalpha() for name in filter(None, columns) for letter in name)
    return reading._replace(header=True) if named and reading.header is None else reading


def _long_entries(
    path: Path, reading: formats.Reading, names: Sequence[str | None]
) -> tuple[Triplets, tuple[Note, ...]]:
    """On return the file's text is let go, before the entries are sorted."""
    from rankfill.files import notes, tables
    from rankfill.files.long import LongTable

    long = LongTable(tables.table_in(tables.open_sheet(path, reading), reading, long=True), names)
    return long.triplets(), notes.on_long(long)


def _wide_table(
    args: argparse.Namespace, reading: formats.Reading, kinds: Mapping[str, str] | None
) -> WideTable:
    """A file that looks long gets that hint, before any question about its first line or its cells."""
    from rankfill.files import header, tables
    from rankfill.files.wide import WideTable

    sheet, may_be_long = tables.open_sheet(args.file, reading), not (args.wide or args.columns)
    try:
        table = tables.table_in(sheet, reading)
    except header.HeaderError:
        if may_be_long:
            WideTable(tables.table_in(sheet, reading._replace(header=False))).refuse_long()
        raise
    wide = WideTable(table, args.labels, args.columns, args.ignore, kinds)
    if may_be_long:
        wide.refuse_long()
    return wide
