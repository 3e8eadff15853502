"""List the best unobserved columns for rows of a saved model.

examples:
  rankfill recommend model.rf 42 -n 5
  rankfill recommend model.rf -o everyone.csv
"""

import argparse
from pathlib import Path

import numpy as np

from rankfill import checks
from rankfill.cli import arguments
from rankfill.cli.report import Reporter
from rankfill.model import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="from rankfill complete --save")
    parser.add_argument("rows", nargs="*", metavar="ROW", help="row labels; all by default")
    parser.add_argument("-n", type=int, default=10, help="columns for each row (10)")
    parser.add_argument("--candidates", nargs="+", metavar="COL", help="choose among these only")
    arguments.add_output(parser, "the lists")


def run(args: argparse.Namespace, report: Reporter) -> None:
    import pandas as pd

    from rankfill.files import long, output

    arguments.check_outputs(args.model, args.output)
    fit = load(args.model)
    rows, candidates = fit.row_axis.names(np.arange(fit.shape[0])), None
    if args.rows:
        rows = long.as_labels(pd.Index(args.rows), fit.row_axis).to_numpy()
        for label in rows[fit.row_axis.locate(rows) < 0].tolist():
            message = f"the model has no row {label!r}, which gets the list for an average row"
            checks.warn(message, checks.DataWarning)
    if args.candidates:
        candidates = long.as_labels(pd.Index(args.candidates), fit.col_axis)
        for label in candidates[fit.col_axis.locate(candidates) < 0].tolist():
            checks.warn(f"the model has no column {label!r} to recommend", checks.DataWarning)
    columns, scores = fit.recommend(rows if args.rows else None, args.n, candidates=candidates)
    lengths = [len(each) for each in scores]
    places = np.concatenate([np.arange(1, length + 1) for length in lengths])
    lists = [np.repeat(rows, lengths), places, np.concatenate(columns), np.concatenate(scores)]
    row, col = (
        axis.noun if axis.labels is None else axis.labels.name or axis.noun
        for axis in (fit.row_axis, fit.col_axis)
    )
    header = [row, "place", col, "score"]
    if report.as_json and not args.output:
        report.hold_lines(header, lists)
    else:
        output.write_columns(lists, header, args.output)
        report.facts |= {"columns": header, "written": len(places)}
