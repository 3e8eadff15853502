"""What ten times the entries costs each solver, in time a sweep and in memory.

Usage: python -m bench.growth [SOLVER...]. Both sides grow too, by the root of ten.
"""

import ctypes
import sys
import time
import warnings

import numpy as np

import rankfill as rf
from bench.process import PeakMemory
from bench.survey.inputs import ratings
from rankfill.completion import SOLVERS

SIZES = 500_000, 5_000_000


def cost(name: str, size: int) -> tuple[float, float]:
    noise = 0.0 if name in ("svt", "min_nuclear_norm") else 0.1  # which fit the entries exactly
    subspaces = name == "complete_subspaces"
    data, stamps = ratings(size, "nearly full" if subspaces else "square", "float64", noise), []
    options = {"rank": 6} if name not in ("svt", "min_nuclear_norm", "complete") else {}
    options |= {"n_subspaces": 2} if subspaces else {}
    options |= {"lam": 5} if name in ("soft_impute", "als", "sgd") else {}
    options |= {"theta": 0.1} if name == "wlmf" else {}
    ctypes.CDLL(None).malloc_trim(0)  # so that the fit cannot reuse memory unseen
    memory, peaks = PeakMemory(), []
    for _ in range(3):
        stamps.append([])
        SOLVERS[name](
            rf.Observations(data.rows, data.cols, data.values),
            max_iter=7,
            tol=0,
            callback=lambda _: stamps[-1].append(time.perf_counter()),
            **options,
        )
        peaks.append(memory.megabytes())
    return float(np.median([np.median(np.diff(each)) for each in stamps])), peaks[0]


warnings.simplefilter("ignore")
for solver in sys.argv[1:] or SOLVERS:
    small, large = (cost(solver, size) for size in SIZES)
    print(
        f"{solver:20}{1000 * large[0]:8.1f} ms a sweep,{large[0] / small[0]:5.1f}x;"
        f"{large[1]:6.0f} MB,{large[1] / small[1]:5.1f}x",
        flush=True,
    )
