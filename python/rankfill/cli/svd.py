"""List a matrix's largest singular values; write its vectors or its best approximation.

examples:
  rankfill svd table.csv -k 5
  rankfill svd table.csv --error 0.1 -o approximation.csv
  rankfill svd counts.csv --long --holes-are-zero -k 50 --left documents.csv --right words.csv
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from rankfill.cli import arguments
from rankfill.cli.report import Reporter
from rankfill.cli.source import Source
from rankfill.decomposition import approximate
from rankfill.files import formats
from rankfill.observations import Observations


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_data(parser)
    size = parser.add_mutually_exclusive_group()
    size.add_argument("-k", "--rank", type=int, help="how many values (10)")
    size.add_argument("--error", type=float, help="as many as this relative error needs")
    parser.add_argument("--holes-are-zero", action="store_true", help="as in a table of counts")
    arguments.add_output(parser, "the approximation")
    parser.add_argument("--left", type=Path, metavar="FILE", help="write the left vectors here")
    parser.add_argument("--right", type=Path, metavar="FILE", help="write the right vectors here")


def run(args: argparse.Namespace, report: Reporter) -> None:
    from rankfill.files.output import write_matrix

    arguments.check_outputs(args.file, args.output, args.left, args.right)
    source = Source.read(args)
    source.check_output(args.output)
    data, (m, n) = source.data, source.data.shape
    # In a sparse matrix's own file, what is absent is zero.
    stored = formats.is_array(args.file) and data.schema is None and not (args.long or args.missing)
    if len(data) < m * n and not (args.holes_are_zero or stored):
        raise ValueError(
            f"{args.file} has {m * n - len(data):,} holes; pass --holes-are-zero if they are zeros, "
            "or fill them with rankfill complete"
        )
    rank = min(10, m, n) if args.rank is None and args.error is None else args.rank
    found, error, _ = approximate(_with_zeros(data), rank, error=args.error)
    u, s, vt = found = found.signed()
    shares = (s / (s[0] if s.any() else 1)) ** 2
    shares *= (1 - error**2) / (shares.sum() or 1)
    lines = [
        f"{m:,} x {n:,} matrix; rank {found.rank} leaves a relative error of {error:.4g}",
        f"{'':>5}{'value':>14}{'share':>9}{'so far':>9}",
    ]
    for index, (value, share, total) in enumerate(zip(s, shares, np.cumsum(shares), strict=True)):
        lines.append(f"{index + 1:5}{value:14.7g}{share:9.2%}{total:9.2%}")
    report.say(
        "\n".join(lines), shape=(m, n), rank=found.rank, error=error, values=s, shares=shares
    )
    source.describe(report)
    names = [f"component {index + 1}" for index in range(found.rank)]
    for path, vectors, labels in (
        (args.left, u, data.row_labels),
        (args.right, vt.T, data.col_labels),
    ):
        if path:
            write_matrix(vectors, labels, names, path)
    if args.output:
        source.write_approximation(found.to_dense(), args.output)


def _with_zeros(data: Observations) -> Any:
    if len(data) > data.shape[0] * data.shape[1] / 4:
        return np.asarray(data.fill_from(np.zeros(data.shape)), data.dtype)
    from scipy.sparse import csr_array

    return csr_array((data.values, data.cols, data.csr.offsets), data.shape)
