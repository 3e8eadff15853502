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
from rankfill.model import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="from rankfill complete --save")
    parser.add_argument("file", type=Path, metavar="FILE")
    arguments.add_columns(parser)
    arguments.add_output(parser, "the predictions")
    parser.add_argument("--interval", type=float, metavar="LEVEL", help="add low and high columns")


def run(args: argparse.Namespace) -> None:
    from rankfill import files

    fit = load(args.model)
    names, axes = [args.row, args.col], (fit.row_axis, fit.col_axis)
    sheet = files.Sheet.read(args.file, header=args.header is not False, long=True)
    if args.header is None and not any(names) and files.starts_with_labels(sheet, axes):
        sheet = files.Sheet.read(args.file, header=False, long=True)
    # Columns that have the names that the model was fitted with are found wherever they stand.
    fitted = (None if axis.labels is None else axis.labels.name for axis in axes)
    names = [
        name or (own if sheet.header and own in sheet.names else None)
        for name, own in zip(names, fitted, strict=True)
    ]
    rows, cols = files.read_pairs(sheet, names, axes)
    added = {"prediction": fit.predict(rows, cols)}
    if args.interval is not None:
        added["low"], added["high"] = fit.interval(rows, cols, args.interval)
    header = False if sheet.header is None else [*sheet.header, *added]
    options = {"header": header, "index": False, "decimal": sheet.decimal, "float_format": "%.12g"}
    files.write_csv(sheet.cells.assign(**added), args.output, sheet.separator, **options)
