"""Split a table into a low-rank part and sparse, gross errors.

examples:
  rankfill rpca table.csv -o clean.csv --sparse errors.csv
  rankfill rpca sensors.csv --rank 3 --missing -200 -o clean.csv
"""

import argparse
from pathlib import Path

from rankfill.cli import arguments
from rankfill.cli.report import Reporter
from rankfill.cli.source import Source
from rankfill.decomposition import robust_pca


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_data(parser)
    arguments.add_output(parser, "the low-rank part")
    parser.add_argument("--sparse", type=Path, metavar="FILE", help="list the errors here")
    parser.add_argument("--rank", type=int, help="if known; dense noise then needs no option")
    parser.add_argument("--noise", type=float, metavar="SD", help="of dense noise, with no rank")
    parser.add_argument("--lam", type=float, help="the weight of the errors, with no rank")
    parser.add_argument("--max-iter", type=int, default=1000, metavar="N")
    parser.add_argument("--tol", type=float, default=1e-7)


def run(args: argparse.Namespace, report: Reporter) -> None:
    from rankfill.files import formats, output

    arguments.check_outputs(args.file, args.output, args.sparse)
    source = Source.read(args)
    source.check_output(args.output)
    options = {name: getattr(args, name) for name in ("lam", "noise", "max_iter", "tol")}
    found = robust_pca(source.data, args.rank, **options)
    facts = {
        name: getattr(found, name) for name in ("shape", "rank", "objective", "converged", "n_iter")
    }
    report.say(repr(found), **facts, errors=found.sparse.nnz)
    source.describe(report)
    if args.output:
        source.write_approximation(found.low_rank.to_dense(), args.output)
    if args.sparse and formats.is_array(args.sparse):
        output.write_matrix(found.sparse, None, None, args.sparse)
    elif args.sparse:
        errors, data = found.sparse.tocoo(), source.data
        columns = data.row_axis.names(errors.row), data.col_axis.names(errors.col), errors.data
        output.write_columns(columns, ["row", "column", "error"], args.sparse)
