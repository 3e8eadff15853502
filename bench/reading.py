"""Reading 10 million ratings, beside a bare `pandas.read_csv`.

Usage: python -m bench.reading [--other FOLDER] [--rounds N]

`--other` is the `python` folder of another rankfill, built, which is then timed in turn with this one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from bench.spec import Shared

# Each call gets a new process, as a command does. Imports are not timed.
TIMED = """
import sys, time, pandas
import rankfill.files.long, rankfill.files.tables, rankfill.files.wide
from rankfill.cli import main
from rankfill.cli.source import Source
args = sys.modules["rankfill.cli.main"]._parser().parse_args(["complete", sys.argv[1], "--long"])
start = time.perf_counter(), time.process_time()
{call}
print(time.perf_counter() - start[0], time.process_time() - start[1])
"""
# All that the commands do before they fit: the entries come back labelled, checked and sorted.
OURS = "Source.read(args)"


def seconds(call: str, file: Path, folder: str | None = None) -> list[float]:
    """By the clock, and of all processors."""
    environment = os.environ | ({"PYTHONPATH": folder} if folder else {})
    command = [sys.executable, "-c", TIMED.format(call=call), file]
    return [float(word) for word in subprocess.check_output(command, env=environment).split()]


parser = argparse.ArgumentParser(prog="python -m bench.reading")
parser.add_argument("--other", metavar="FOLDER")
parser.add_argument("--rounds", type=int, default=9)
parser.add_argument("--shared", type=Path, default=Path("../shared"))
args = parser.parse_args()

split = Shared(args.shared, 0).workload("ratings_10m")
users, films, values = map(np.concatenate, zip(split.train, split.test, strict=True))
frame = pd.DataFrame({"user": users, "film": films, "rating": np.round(2 * values).clip(1, 10) / 2})
forms = {
    "three columns": frame,
    "with timestamps": frame.assign(timestamp=10**9 + np.arange(len(frame))),
    "text labels": frame.assign(user="user" + frame.user.astype(str)),
}
calls = {"pandas": ("pandas.read_csv(args.file)", None), "rankfill": (OURS, None)}
calls |= {"the other": (OURS, args.other)} if args.other else {}
with tempfile.TemporaryDirectory() as scratch:
    file = Path(scratch, "ratings.csv")
    for form, table in forms.items():
        table.to_csv(file, index=False)
        rounds = [
            [seconds(call, file, at) for call, at in calls.values()] for _ in range(args.rounds)
        ]
        medians = np.median(rounds, axis=0)
        figures = (
            f"{name} {clock:.2f} s ({clock / medians[0, 0]:.2f}x, CPU {cpu:.2f} s)"
            for name, (clock, cpu) in zip(calls, medians, strict=True)
        )
        print(f"{form}:", ", ".join(figures), flush=True)
