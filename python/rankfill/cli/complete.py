"""Fill the holes of a table, or fit ratings.

examples:
  rankfill complete table.csv -o filled.csv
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
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from rankfill import checks, completion, kernels, limits
from rankfill.atomic import replacing
from rankfill.cli import arguments
from rankfill.cli.report import Reporter
from rankfill.cli.source import Source, check_in_place
from rankfill.model import Fit
from rankfill.model.bayes.likelihoods import LIKELIHOODS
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


def run(args: argparse.Namespace, report: Reporter) -> None:
    solve = _solver(args)
    if args.digits is not None:
        checks.integer("--digits", args.digits, 0, 300)
    _check_outputs(args)
    with Source.on_cluster(args) if args.scheduler else nullcontext(Source.read(args)) as source:
        _fit_and_write(args, report, source, solve)


def _fit_and_write(
    args: argparse.Namespace, report: Reporter, source: Source, solve: Callable[[Observations], Fit]
) -> None:
    data, writes = source.data, bool(args.output or args.save or args.plot)
    check_in_place(args.file, args.output, source.wide.table if source.wide else None)
    source.check_output(args.output)
    only_reports = args.holdout is not None and not writes
    prints_table = data.schema is not None and not (only_reports or writes or args.json)
    if args.output and data.schema is None:
        limits.dense_size(data.shape, data.dtype, "use --save, and then predict or recommend")
    report.stream = sys.stderr if prints_table else sys.stdout
    (m, n), count = data.shape, len(data)
    line = f"{count:,} entries of a {m:,} x {n:,} matrix; kernels: {kernels.instruction_set()}"
    report.say(line, shape=(m, n), entries=count)
    source.describe(report)

    def timed_fit(entries: Observations) -> Fit:
        start = time.perf_counter()
        fit = solve(entries)
        seconds, facts = time.perf_counter() - start, {name: getattr(fit, name) for name in _FACTS}
        report.say(f"{fit!r} in {seconds:.2f} s", **facts, seconds=seconds)
        return fit

    if args.holdout is not None:
        train, test = data.split(args.holdout, random_state=args.seed)
        if len(test) == 0:
            raise ValueError("no entry can be held out without emptying a row or a column")
        rmse, mae = timed_fit(train).evaluate(test)
        line = f"held-out RMSE {rmse:#.4g}, MAE {mae:#.4g}, on {len(test):,} entries"
        report.say(line, holdout={"rmse": rmse, "mae": mae, "entries": len(test)})
    if only_reports:
        return
    fit = timed_fit(data)
    if args.save:
        fit.save(args.save)
    if args.output or prints_table:
        filled = source.write_filled(np.asarray(fit.fill()), args.output, args.digits)
        report.say(f"filled {filled:,} hole{'s' * (filled != 1)}", filled=filled)
    elif source.wide:
        report.facts["holes"] = sum(int(each.holes.sum()) for each in source.wide.measured.values())
    if args.plot:
        from rankfill.plot import summary

        with replacing(args.plot) as scratch:
            summary(fit).savefig(scratch)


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


def _solver(args: argparse.Namespace) -> Callable[[Observations], Fit]:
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
    return functools.partial(solver, **given, random_state=args.seed)
