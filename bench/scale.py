"""The largest fits. They take minutes; `billion` needs 25 GB of disk in the temporary folder."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import rankfill as rf
from bench.process import PeakMemory
from bench.stripes import NETFLIX, Stripes


def netflix(dtype: str) -> None:
    data = Stripes(*NETFLIX)
    rows, cols, values = map(np.concatenate, zip(*data, strict=True))
    values = values.astype(dtype)
    memory, start = PeakMemory(), time.perf_counter()
    fit = rf.complete(rf.Observations(rows, cols, values, data.shape))
    print(
        f"{fit.data}\n{fit}\n{time.perf_counter() - start:.1f} s, {memory.megabytes() / 1000:.2f} GB "
        f"beyond the input, error {data.error(fit):.3f}"
    )


def billion(size: int, sweeps: int) -> None:
    data, memory = Stripes((5_000_000, 100_000), size), PeakMemory()
    times = [time.perf_counter()]

    def lap(what: str) -> None:
        times.append(time.perf_counter())
        own = memory.field("RssAnon") / 1000
        print(f"{what}: {times[-1] - times[-2]:.1f} s; {own:.1f} GB besides the file", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        known = rf.Observations.from_chunks(data, data.shape, path=Path(folder, "entries.rfo"))
        lap(f"made, sorted and opened {known}")
        steps = {
            "max_iter": sweeps,
            "tol": 0,
            "callback": lambda step: lap(f"to sweep {step.n_iter}"),
        }
        fit = rf.als(known, 32, 0.03, bias=True, scale_lam=True, **steps)
        lap(f"{fit}, error {data.error(fit):.3f}")


parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
parser.add_argument("case", choices=("netflix", "billion"))
parser.add_argument("--dtype", default="float32", help="for netflix")
parser.add_argument("--entries", type=float, default=1e9, help="for billion")
parser.add_argument("--sweeps", type=int, default=3, help="for billion")
args = parser.parse_args()
netflix(args.dtype) if args.case == "netflix" else billion(int(args.entries), args.sweeps)
