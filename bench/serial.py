"""The share of a fit that further threads could not shorten. Usage: python -m bench.serial

On one thread, that is all the time outside the kernels' loops, and the longest task of each loop.
"""

import time
from pathlib import Path
from statistics import median

import numpy as np

import rankfill as rf
from bench.spec import Shared
from rankfill.kernels.backend import spread_seconds

shared = Shared(Path("../shared"), 0)
ratings, nuclear, counts = map(shared.workload, ("ratings_10m", "nuclear_1m", "svd_sparse"))
single = *ratings.train[:2], ratings.train[2].astype(np.float32)
centred = *single[:2], single[2] - single[2].mean()
FITS = {
    "complete, ratings_10m": lambda: rf.complete(rf.Observations(*single)),
    "als, ratings_10m": lambda: rf.als(
        rf.Observations(*single), 32, 0.05, bias=True, scale_lam=True, max_iter=4, tol=0
    ),
    "soft_impute, nuclear_1m": lambda: rf.soft_impute(rf.Observations(*nuclear.train), 55),
    "soft_impute, ratings_10m": lambda: rf.soft_impute(rf.Observations(*centred), 150),
    "svd, svd_sparse": lambda: rf.svd(counts, 50, tol=1e-4),
}
for name, fit in FITS.items():
    seconds, shares = {1: [], -1: []}, []
    for _ in range(5):
        for threads, times in seconds.items():
            with rf.kernels.use(n_threads=threads):
                spread, start = spread_seconds(), time.perf_counter()
                fit()
                times.append(time.perf_counter() - start)
                shares += [1 - (spread_seconds() - spread) / times[-1]] * (threads == 1)
    one, every = map(median, seconds.values())
    print(
        f"{name:25} {median(shares):5.1%} serial; {one:.3f} s on one thread, {one / every:.2f}x on all"
    )
