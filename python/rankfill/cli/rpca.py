"""Split a table into a low-rank part and sparse, gross errors.

examples:
  rankfill rpca table.csv -o clean.csv --sparse errors.csv
  rankfill rpca sensors.csv --rank 3 --missing -200 -o clean.csv
"""

from __future__ import annotations

import argparse
from pathlib import Path

from rankfill.cli import arguments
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


def run(args: argparse.Namespace) -> None:
    import pandas as pd

    from rankfill import files

    arguments.check_outputs(args.file, args.output, args.sparse)
    data, table = arguments.read_data(args)
    options = {name: getattr(args, name) for name in ("lam", "noise", "max_iter", "tol")}
    found = robust_pca(data, args.rank, **options)
    print(repr(found))
    if args.output:
        arguments.write_matrix(found.low_rank.to_dense(), data, table, args.output)
    if args.sparse:
        errors = found.sparse.tocoo()
        columns = {
            "row": data.row_axis.names(errors.row),
            "column": data.col_axis.names(errors.col),
            "error": errors.data,
        }
        files.write_csv(pd.DataFrame(columns), args.sparse, index=False, float_format="%.12g")
