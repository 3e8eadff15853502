"""Predict cells from a saved model.

The file has one row label and one column label a line. It comes back with a prediction added.

examples:
  rankfill predict model.rf pairs.csv
  rankfill predict model.rf pairs.csv --row user --col film --interval 0.9 -o out.csv
"""

from __future__ import annotations

import argparse
from pathlib import Path

from rankfill.cli import arguments
from rankfill.cli.report import Report
from rankfill.cli.source import deliver
from rankfill.model import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="from rankfill complete --save")
    arguments.add_reading(parser)
    arguments.add_output(parser, "the predictions")
    parser.add_argument("--interval", type=float, metavar="LEVEL", help="add low and high columns")


def run(args: argparse.Namespace, report: Report) -> None:
    from rankfill.files import long, tables

    arguments.check_outputs(args.model, args.output)
    fit, reading = load(args.model), arguments.reading(args)
    names, axes = [args.row, args.col], (fit.row_axis, fit.col_axis)
    sheet = tables.open_table(args.file, reading._replace(header=args.header is not False), True)
    if (
        args.header is None
        and all(not name or name.isdigit() for name in names)
        and long.starts_with_labels(sheet, axes)
    ):
        sheet = tables.open_table(args.file, reading._replace(header=False), True)
    tables.tell_of_skipped(sheet)
    # Columns that have the names that the model was fitted with are found wherever they stand.
    fitted = (None if axis.labels is None else axis.labels.name for axis in axes)
    names = [
        name or (own if sheet.header and own in sheet.names else None)
        for name, own in zip(names, fitted, strict=True)
    ]
    rows, cols = long.read_pairs(sheet, names, axes)
    added = {"prediction": fit.predict(rows, cols)}
    if args.interval is not None:
        added["low"], added["high"] = fit.interval(rows, cols, args.interval)
    header = None if sheet.header is None else [*sheet.header, *added]
    deliver(sheet.cells.assign(**added), header, args.output, report, sheet)
