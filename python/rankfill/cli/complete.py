"""Fill the holes of a table, or fit ratings.

examples:
  rankfill complete table.csv -o filled.csv
  rankfill complete survey.csv --kind region=category -o filled.csv
  rankfill complete ratings.csv --long --holdout 0.1 --save model.rf
  rankfill complete sensors.csv --missing -200 --method als --rank 5 -o filled.csv
  rankfill complete ratings/ --long --scheduler tcp://127.0.0.1:8786 --save model.rf
"""

import argparse
import functools
import inspect
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rankfill import checks, completion, kernels, limits
from rankfill.atomic import replacing
from rankfill.cli import arguments
from rankfill.cli.report import Reporter
from rankfill.cli.source import Source, check_in_place
from rankfill.files import formats
from rankfill.model import Fit
from rankfill.model.bayes.likelihoods import LIKELIHOODS
from rankfill.model.tables.columns import KINDS
from rankfill.observations import Observations

_SOLVER_OPTIONS = (
    "rank",
    "variables",
    "noise",
    "lam",
    "delta",
    "n_subspaces",
    "bias",
    "loss",
    "svdpp",
    "bounds",
    "max_iter",
    "tol",
)
_FACTS = ("method", "rank", "lam", "noise", "objective", "gap", "converged", "n_iter")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_data(parser)
    arguments.add_output(parser, "the completed matrix")
    parser.add_argument(
        "--digits",
        type=int,
        metavar="N",
        help="decimal places of a fill; by default its column's own",
    )
    parser.add_argument("--save", type=Path, metavar="MODEL", help="for predict and recommend")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="a page of pictures: PNG, PDF or SVG"
    )
    parser.add_argument(
        "--holdout",
        type=float,
        metavar="SHARE",
        help="report the error on this share of the entries",
    )
    parser.add_argument(
        "--method",
        choices=completion.SOLVERS,
        default="complete",
        metavar="M",
        help=", ".join(completion.SOLVERS),
    )
    parser.add_argument(
        "--kind",
        action="append",
        default=[],
        type=_named_kind,
        metavar="NAME=KIND",
        help=f"of a column, by name or pattern: {', '.join(KINDS)}; learned by default; repeatable",
    )
    parser.add_argument(
        "--no-refine", action="store_true", help="fill numbers from the low-rank model alone"
    )
    parser.add_argument("--rank", type=int)
    parser.add_argument(
        "--variables",
        choices=("columns", "rows", "shared"),
        help="the axis whose members have units of their own, or one scale; learned by default",
    )
    parser.add_argument(
        "--noise", choices=LIKELIHOODS, help="student resists gross errors; learned by default"
    )
    parser.add_argument("--lam", type=float, help="the penalty of a method that has one")
    parser.add_argument("--bias", action="store_true", default=None, help="for als and sgd")
    parser.add_argument("--loss", choices=("l2", "l1"), help="for als")
    parser.add_argument("--svdpp", action="store_true", default=None, help="for sgd")
    parser.add_argument("--delta", type=float, help="for min_nuclear_norm")
    parser.add_argument("--n-subspaces", type=int, metavar="K", help="for complete_subspaces")
    parser.add_argument("--bounds", type=float, nargs=2, metavar=("LOW", "HIGH"))
    parser.add_argument("--max-iter", type=int, metavar="N")
    parser.add_argument("--tol", type=float)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="fit a folder of Parquet files on this Dask cluster"
    )
    parser.add_argument("--seed", type=int, default=0)


def _named_kind(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not name or kind not in KINDS:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not NAME=KIND, with one of {', '.join(KINDS)}"
        )
    return name, kind


def run(args: argparse.Namespace, report: Reporter) -> None:
    solve = _solver(args)
    if args.digits is not None:
        checks.integer("--digits", args.digits, 0, 300)
    _check_outputs(args)
    if args.scheduler:
        with Source.on_cluster(args) as source:
            _fit_and_write(args, report, source, solve)
        return
    source = Source.read(args, dict(args.kind) if args.method == "complete" else None)
    if source.wide and source.wide.kinds:
        solve = functools.partial(solve, kinds=source.wide.kinds)
    _fit_and_write(args, report, source, solve)


def _fit_and_write(
    args: argparse.Namespace, report: Reporter, source: Source, solve: Callable[..., Fit]
) -> None:
    data, writes = source.data, bool(args.output or args.save or args.plot)
    _check_source(args, source)
    only_reports = args.holdout is not None and not writes
    prints_table = data.schema is not None and not (only_reports or writes or args.json)
    report.stream = sys.stderr if prints_table else sys.stdout
    (m, n), count = data.shape, len(data)
    size = f"{count:,} entries of a {m:,} x {n:,} matrix" if n else f"{m:,} rows of categories"
    report.say(f"{size}; kernels: {kernels.instruction_set()}", shape=(m, n), entries=count)
    source.describe(report)

    def timed_fit(entries: Observations) -> Fit:
        start = time.perf_counter()
        try:
            fit = solve(entries)
        except ValueError as error:
            raise ValueError(str(error).replace(" as ignore=", " to --ignore")) from None
        seconds, facts = time.perf_counter() - start, {name: getattr(fit, name) for name in _FACTS}
        report.say(f"{fit!r} in {seconds:.2f} s", **facts, seconds=seconds)
        return fit

    if args.holdout is not None:
        fit = _hold_out(args, report, source, timed_fit)
    if not only_reports:
        fit = timed_fit(data)
    if args.save:
        fit.save(args.save)
    filled = None
    if args.output or prints_table:
        is_rounded = source.wide and args.digits is None and not formats.is_array(args.output)
        cells = _filled_on_levels(fit) if is_rounded else fit.fill()
        filled = source.write_filled(cells, args.output, args.digits)
    _report_holes(report, source, fit, filled)
    if args.plot:
        from rankfill.plot import summary

        with replacing(args.plot) as scratch:
            summary(fit).savefig(scratch)


def _check_source(args: argparse.Namespace, source: Source) -> None:
    """Before the fit: whether it can give what is asked for."""
    check_in_place(args.file, args.output, source.wide.table if source.wide else None)
    source.check_output(args.output)
    data = source.data
    if args.output and data.schema is None:
        limits.dense_size(data.shape, data.dtype, "use --save, and then predict or recommend")
    if (args.plot or formats.is_array(args.output)) and not source.has_numbers:
        raise ValueError(f"{args.file} has categories alone, and a plot or an array needs numbers")


def _hold_out(
    args: argparse.Namespace, report: Reporter, source: Source, solve: Callable[[Observations], Fit]
) -> Fit:
    """Numbers are hidden from the fit. It scores its categories on rows that it leaves out itself."""
    train, test = source.data, None
    if source.has_numbers:
        train, test = train.split(args.holdout, random_state=args.seed)
        test = test.without_columns(source.numeric_categories)
        if len(test) == 0:
            raise ValueError("no entry can be held out without emptying a row or a column")
    fit, scores = solve(train), dict[str, Any]()
    if test is not None:
        rmse, mae = fit.evaluate(test)
        scores |= {"rmse": rmse, "mae": mae, "entries": len(test)}
        report.say(f"held-out RMSE {rmse:#.4g}, MAE {mae:#.4g}, on {len(test):,} entries")
    if fit.table and fit.table.categories:
        wrong = {each.name: each.error for each in fit.table.categories if each.error >= 0}
        shares = ", ".join(f"{name} {share:.1%}" for name, share in wrong.items())
        scores["wrong_levels"] = wrong
        report.say(shares and f"wrong levels in left-out rows: {shares}")
    report.facts["holdout"] = scores
    return fit


def _filled_on_levels(fit: Fit) -> Any:
    """A file has no types, so its frame has floats, and `fill` gives those a value between two levels."""
    frame = fit.fill()
    if fit.table and fit.data and fit.data.schema:
        places, cols = list(fit.data.schema.columns), np.arange(fit.shape[1])
        numbers = frame.iloc[:, places].to_numpy(float, copy=True)
        frame.iloc[:, places] = fit.table.numbers.possible(numbers, cols, cols >= 0)
    return frame


def _report_holes(report: Reporter, source: Source, fit: Fit, filled: list[int] | None) -> None:
    from rankfill.files import notes

    if source.wide and fit.table:
        note = notes.on_kinds(source.wide, fit.summary(), filled)
        report.say(note.line, **note.facts)
    if filled is not None:
        report.say(f"filled {sum(filled):,} hole{'s' * (sum(filled) != 1)}", filled=sum(filled))
    elif source.wide:
        report.facts["holes"] = sum(source.wide.holes)


def _check_outputs(args: argparse.Namespace) -> None:
    from rankfill.files.output import check_output

    arguments.check_distinct(args.file, args.save, args.plot)
    if args.scheduler and (args.plot or args.method not in completion.ON_WORKERS):
        raise ValueError("--scheduler takes --method complete, als or soft_impute, and no --plot")
    if args.output:
        arguments.check_folders(args.output)
        arguments.check_distinct(args.output, args.save, args.plot)
        check_output(args.output)
    if args.plot:
        from matplotlib.backend_bases import FigureCanvasBase

        if args.plot.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
            raise ValueError(f"cannot write {args.plot}: give it an ending such as .png or .pdf")


def _solver(args: argparse.Namespace) -> Callable[..., Fit]:
    solver = completion.SOLVERS[args.method]
    parameters = inspect.signature(solver).parameters
    given = {name: value for name in _SOLVER_OPTIONS if (value := getattr(args, name)) is not None}
    for name in _SOLVER_OPTIONS:
        flag = "--" + name.replace("_", "-")
        if name in given and name not in parameters:
            raise ValueError(f"--method {args.method} takes no {flag}")
        is_required = name in parameters and parameters[name].default is inspect.Parameter.empty
        if is_required and name not in given:
            raise ValueError(f"--method {args.method} needs {flag}")
    if args.method != "complete" and (args.kind or args.no_refine):
        raise ValueError(
            f"--method {args.method} fills numbers only, and takes no --kind or --no-refine"
        )
    if args.no_refine:
        given["refine"] = False
    return functools.partial(solver, **given, random_state=args.seed)
