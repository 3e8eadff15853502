"""Time workloads beside the installed peers, in turn, in one run."""

import argparse
import os
import platform
import sys
from pathlib import Path

from threadpoolctl import threadpool_info

import rankfill
from bench.cases import CASES
from bench.race import Runtimes, race
from bench.spec import Shared


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of: {', '.join(CASES)}")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--shared", type=Path, default=Path("../shared"), help="holds workloads.py and data/"
    )
    parser.add_argument(
        "--python", action="append", default=[], help="an interpreter that has peers; repeatable"
    )
    parser.add_argument("--rscript", default="Rscript", help="the Rscript that has the R peers")
    args = parser.parse_args()
    for name in set(args.cases) - set(CASES):
        parser.error(f"no case named {name}")

    blas = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(
        f"{platform.machine()}, {os.cpu_count()} processors; rankfill on "
        f"{rankfill.instruction_set()}; BLAS on {', '.join(blas)}; medians of {args.repeats}"
    )
    runtimes = Runtimes([*args.python, sys.executable], args.rscript)
    for name in args.cases or CASES:
        race(name, CASES[name](Shared(args.shared, args.seed)), runtimes, args.repeats)


main()
