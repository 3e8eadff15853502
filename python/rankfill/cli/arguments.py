"""Options that several commands share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from rankfill.checks import Array
from rankfill.observations import Observations
from rankfill.observations.repeats import RULES, RepeatError

if TYPE_CHECKING:
    from rankfill.files import WideTable


def add_output(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help=f"write {what} here")


def add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--row", metavar="NAME", help="the column that holds the row labels")
    parser.add_argument("--col", metavar="NAME", help="the column that holds the column labels")
    parser.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first line holds names; by default its cells decide",
    )


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV or TSV, perhaps compressed")
    parser.add_argument(
        "--long", action="store_true", help="one observation a line: row, column, value"
    )
    add_columns(parser)
    parser.add_argument("--value", metavar="NAME", help="the column that holds the values")
    parser.add_argument(
        "--missing", action="append", default=[], metavar="CODE", help="a hole marker; repeatable"
    )
    parser.add_argument(
        "--duplicates",
        choices=RULES,
        default="error",
        help="for a position that has several values",
    )


def check_folders(*outputs: Path | None) -> None:
    """Faults are better heard before a long fit than after it."""
    for path in filter(None, outputs):
        if not path.parent.is_dir():
            raise FileNotFoundError(f"cannot write {path}: its folder does not exist")


def check_distinct(source: Path, *outputs: Path | None) -> None:
    check_folders(*outputs)
    paths = [path.resolve() for path in (source, *outputs) if path]
    if len(set(paths)) < len(paths):
        raise ValueError("the input and each output need a file of their own")


def check_outputs(source: Path, *outputs: Path | None) -> None:
    from rankfill import files

    check_distinct(source, *outputs)
    for path in filter(None, outputs):
        files.check_output(path)


def write_matrix(matrix: Array, data: Observations, table: WideTable | None, path: Path) -> None:
    """Every cell of `matrix`, in the layout of the data."""
    import pandas as pd

    from rankfill import files

    if table is None:
        frame = pd.DataFrame(matrix, data.row_labels, data.col_labels)
        files.write_csv(frame, path, float_format="%.12g")
    else:
        table.write(matrix, path, everywhere=True)


def read_data(args: argparse.Namespace) -> tuple[Observations, WideTable | None]:
    from rankfill import files

    names = args.row, args.col, args.value
    long = args.long or any(names)
    sheet = files.Sheet.read(
        args.file,
        args.missing,
        True if any(names) and args.header is None else args.header,
        long=long,
    )
    if not long:
        table = files.WideTable(sheet)
        return table.observations, table
    try:
        return files.read_long(sheet, names, args.duplicates), None
    except RepeatError as error:
        raise ValueError(f"{error.args[0]}; pass --duplicates mean or --duplicates last") from None
