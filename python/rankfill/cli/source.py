"""The matrix that a command was given, and writing results in its layout."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankfill.checks import Array
from rankfill.cli import arguments
from rankfill.cli.report import Report
from rankfill.files import formats
from rankfill.observations import Observations
from rankfill.observations.repeats import RepeatError

if TYPE_CHECKING:
    import pandas as pd

    from rankfill.files.sheet import Sheet
    from rankfill.files.wide import WideTable


@dataclass(frozen=True)
class Source:
    data: Observations
    table: WideTable | None = None

    @classmethod
    def read(cls, args: argparse.Namespace) -> Source:
        with _naming_options():
            return cls._read(args)

    @classmethod
    @contextmanager
    def on_cluster(cls, args: argparse.Namespace) -> Iterator[Source]:
        from rankfill.files.partitioned import open_on_cluster

        names = args.row, args.col, args.value
        if not (args.long or any(names)) or args.wide or args.labels or args.ignore:
            raise ValueError(
                "--scheduler needs one observation a line, and --long or --row to say so"
            )
        given = args.file, args.scheduler, names, arguments.reading(args), args.duplicates
        with _naming_options(), open_on_cluster(*given) as data:
            yield cls(data)

    @classmethod
    def _read(cls, args: argparse.Namespace) -> Source:
        from rankfill.files import long, tables, wide

        names, reading = (args.row, args.col, args.value), arguments.reading(args)
        if args.long or any(names):
            if args.wide or args.labels or args.ignore:
                raise ValueError(
                    "--wide, --labels and --ignore are for a table, and not for a long file"
                )
            sheet = tables.open_entries(args.file, _naming(reading, names), names)
            tables.tell_of_skipped(sheet)
            return cls(long.read_long(sheet, args.duplicates))
        if formats.kind(args.file) in formats.ARRAYS and not (args.labels or args.ignore):
            from rankfill.files.arrays import read_observations

            return cls(read_observations(args.file, reading, args.duplicates))
        reading = _naming(reading, (args.labels, *args.ignore))
        table = wide.WideTable(_wide_sheet(args, reading), args.labels, args.ignore)
        if not args.wide:
            table.refuse_long()
        tables.tell_of_skipped(table.sheet)
        return cls(table.observations, table)

    def describe(self, report: Report, more: str = "") -> None:
        (m, n), count = self.data.shape, len(self.data)
        report.say(
            f"{count:,} entries of a {m:,} x {n:,} matrix{more}", shape=(m, n), entries=count
        )

    def write(self, matrix: Array, path: Path | None, everywhere: bool) -> None:
        """Known cells of a table keep their text, unless `everywhere`."""
        from rankfill.files.filled import write_filled
        from rankfill.files.output import write_matrix

        if self.table is None:
            write_matrix(matrix, self.data.row_labels, self.data.col_labels, path)
        else:
            write_filled(self.table, matrix, path, everywhere)


@contextmanager
def _naming_options() -> Iterator[None]:
    try:
        yield
    except RepeatError as error:
        raise ValueError(f"{error.args[0]}; pass --duplicates mean or --duplicates last") from None


def _naming(reading: formats.Reading, columns: Iterable[str | None]) -> formats.Reading:
    """A column that is asked for by name, and not by number, implies a header."""
    named = any(not name.isdigit() for name in filter(None, columns))
    return reading._replace(header=True) if named and reading.header is None else reading


def _wide_sheet(args: argparse.Namespace, reading: formats.Reading) -> Sheet:
    """A file that looks long gets that hint, before any question about its first line."""
    from rankfill.files import header, tables, wide

    try:
        return tables.open_table(args.file, reading, numbers=not args.labels)
    except header.HeaderError:
        if not args.wide:
            wide.WideTable(
                tables.open_table(args.file, reading._replace(header=False))
            ).refuse_long()
        raise


def deliver(
    frame: pd.DataFrame,
    header: list[Any] | None,
    path: Path | None,
    report: Report,
    like: Sheet | None = None,
) -> None:
    """A command's lines go to `path`; with none, to standard output, or into its JSON report."""
    from rankfill.files.output import write_table

    if path is None and report.as_json:
        report.facts |= {"columns": header, "lines": frame.astype(object).to_numpy().tolist()}
    else:
        write_table(frame, header, path, like)
        report.facts |= {"columns": header, "written": len(frame)}
