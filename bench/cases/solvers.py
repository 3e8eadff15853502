"""The named solvers against peers that minimise the same objective."""

import numpy as np
import scipy.sparse as sp

import rankfill as rf
from bench.cases.entries import holes, relative_error, rmse, triplets
from bench.spec import Arrays, Case, Contender, Shared

ANY_BLAS = (1, None)
RATINGS = {"rank": 32, "lam": 0.05, "bias": True, "scale_lam": True}
WRMF_ON_RATINGS = Contender(
    "rsparse WRMF",
    "r",
    "wrmf",
    [RATINGS | {"solver": "conjugate_gradient"}],
    range(4, 19),
    ANY_BLAS,
)


def ours(name: str, function: str, settings: dict, efforts=(None,)) -> list[Contender]:
    """On all threads, and on one."""
    return [
        Contender(name, "own", function, [settings], efforts),
        Contender("  on one thread", "own", function, [settings | {"n_threads": 1}], efforts),
    ]


def ratings_10m(shared: Shared) -> Case:
    split = shared.workload("ratings_10m")
    contenders = [
        *ours("rankfill als", "ours.als", RATINGS, range(1, 8)),
        WRMF_ON_RATINGS,
        Contender(
            "cmfrec", "python", "peers.cmfrec", [RATINGS | {"cg": True}], range(4, 17), ANY_BLAS
        ),
    ]
    return Case(triplets(split, np.float32), rmse(split.test[2]), "test RMSE", 0.869, contenders)


def exact_10k(shared: Shared) -> Case:
    split = shared.workload("exact_10k")
    model = {"rank": 10, "lam": 1e-7, "bias": False, "scale_lam": False}
    solvers = [model | {"solver": solver} for solver in ("conjugate_gradient", "cholesky")]
    rates = [{"rank": 10, "rate": rate, "lam": 0, "bias": False} for rate in (0.25, 0.35, 0.45)]
    contenders = [
        *ours("rankfill als", "ours.als", {"rank": 10, "lam": 0}, range(1, 16)),
        Contender("rsparse WRMF", "r", "wrmf", solvers, range(3, 21), ANY_BLAS),
        Contender("recosystem", "r", "recosystem", rates, range(4, 21)),
        Contender(
            "cmfrec",
            "python",
            "peers.cmfrec",
            [model | {"cg": cg} for cg in (True, False)],
            range(3, 21),
            ANY_BLAS,
        ),
    ]
    score = relative_error(split.test[2])
    return Case(triplets(split, np.float32), score, "relative test error", 1e-4, contenders)


def nuclear_1m(shared: Shared) -> Case:
    split, lam = shared.workload("nuclear_1m"), 55
    rows, cols, values = split.train
    best = rf.soft_impute(sp.coo_array((values, (rows, cols)), split.shape), lam, tol=1e-8)
    assert best.converged

    def excess(result: Arrays) -> float:
        left, right = result["left"].astype(float), result["right"].astype(float)
        fitted = sum(left[rows, k] * right[cols, k] for k in range(left.shape[1]))
        nuclear = np.linalg.norm(np.linalg.qr(left, "r") @ np.linalg.qr(right, "r").T, "nuc")
        return (0.5 * np.sum((values - fitted) ** 2) + lam * nuclear) / best.objective - 1

    ranks = [{"rank": rank, "lam": lam} for rank in (24, 32)]
    plain = {"bias": False, "scale_lam": False, "solver": "conjugate_gradient"}
    contenders = [
        *ours("rankfill soft_impute", "ours.soft_impute", {"lam": lam}, range(2, 9)),
        Contender("  default call, gap 1e-4", "own", "ours.soft_impute", [{"lam": lam}]),
        Contender("rsparse WRMF", "r", "wrmf", [r | plain for r in ranks], range(10, 33), ANY_BLAS),
        Contender(
            "rsparse soft_impute", "r", "rsparse_soft_impute", ranks, range(12, 41), ANY_BLAS
        ),
        Contender(
            "R softImpute",
            "r",
            "soft_impute",
            [r | {"type": "als"} for r in ranks],
            range(10, 37),
            ANY_BLAS,
        ),
    ]
    return Case(triplets(split), excess, "objective above the optimum", 1e-4, contenders)


def dense_impute(shared: Shared) -> Case:
    table, truth = shared.workload("dense_impute")
    model = {"rank": 20, "lam": 1}
    types = [model | {"type": kind} for kind in ("als", "svd")]
    contenders = [
        Contender("rankfill als", "own", "ours.als", [model], range(1, 8)),
        Contender("  default stop", "own", "ours.als", [model]),
        Contender("R softImpute", "r", "soft_impute", types, range(2, 16), ANY_BLAS),
    ]
    score = relative_error(truth[np.isnan(table)])
    return Case(
        holes(table, np.isnan(table)), score, "relative error on the holes", 0.084, contenders
    )


CASES = {case.__name__: case for case in (ratings_10m, exact_10k, nuclear_1m, dense_impute)}
