"""How much all threads shorten a fit. Usage: python -m bench.threads"""

from functools import partial
from pathlib import Path

import numpy as np

import rankfill as rf
from bench.spec import Shared
from bench.timing import in_turn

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


def on_threads(fit, count):
    with rf.kernels.use(n_threads=count):
        fit()


for name, fit in FITS.items():
    one, every = in_turn({count: partial(on_threads, fit, count) for count in (1, -1)}, 5).values()
    print(f"{name:25} {one:.3f} s on one thread, {one / every:.2f}x on all")
