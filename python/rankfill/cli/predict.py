"""Predict cells from a saved model.

The file has one row label and one column label a line. It comes back with a prediction added.

examples:
  rankfill predict model.rf pairs.csv
  rankfill predict model.rf pairs.csv --row user --col film --interval 0.9 -o out.csv
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankfill.cli import arguments
from rankfill.cli.report import Reporter
from rankfill.cli.source import check_in_place, check_table_output
from rankfill.model import Fit, load
from rankfill.observations import Axis

if TYPE_CHECKING:
    from rankfill.files.sheet import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="from rankfill complete --save")
    arguments.add_reading(parser)
    arguments.add_output(parser, "the predictions")
    parser.add_argument("--interval", type=float, metavar="LEVEL", help="add low and high columns")


def run(args: argparse.Namespace, report: Reporter) -> None:
    from rankfill.files import long, notes
    from rankfill.files.filled import with_added_columns

    arguments.check_outputs(args.model, args.output)
    fit = load(args.model)
    axes = fit.row_axis, fit.col_axis
    table = _open_pairs(args, axes)
    check_table_output(table, args.output, 1 if args.interval is None else 3)
    check_in_place(args.file, args.output, table)
    # Columns that have the names that the model was fitted with are found wherever they stand.
    fitted = (None if axis.labels is None else axis.labels.name for axis in axes)
    names = [
        name or (own if table.header and own in table.names else None)
        for name, own in zip((args.row, args.col), fitted, strict=True)
    ]
    rows, cols = long.read_pairs(table, names, axes)
    _refuse_categories(fit, cols)
    added = {"prediction": fit.predict(rows, cols)}
    if args.interval is not None:
        added["low"], added["high"] = fit.interval(rows, cols, args.interval)
    report.stream = sys.stderr
    for note in notes.on_remarks(table):
        report.say(note.line, **note.facts)
    result = with_added_columns(table, added)
    header = result.names if table.header else None
    if report.as_json and not args.output:
        report.hold_lines(
            header, [*(column.to_pylist() for column in table.columns), *added.values()]
        )
    else:
        result.write(args.output)
        report.facts |= {"columns": header, "written": len(table)}


def _refuse_categories(fit: Fit, cols: Any) -> None:
    """One would get a number, as an unknown column does."""
    for category in fit.table.categories if fit.table else ():
        if category.name in cols:
            raise ValueError(
                f"column {category.name!r} is a category, and predict gives numbers; "
                "rankfill complete fills it"
            )


def _open_pairs(args: argparse.Namespace, axes: Sequence[Axis]) -> Table:
    """The first line is a header, unless it holds labels."""
    from rankfill.files import long, tables

    reading = arguments.reading(args)
    sheet = tables.open_sheet(args.file, reading)
    headless = reading._replace(header=False)
    by_name = any(name and not name.isdigit() for name in (args.row, args.col))
    if args.header is None and not by_name and not sheet.typed:
        with suppress(ValueError):  # as when R's header is a cell short
            table = tables.table_in(sheet, headless, long=True)
            if long.starts_with_labels(table, axes):
                return table
    return tables.table_in(sheet, reading._replace(header=args.header is not False), long=True)
