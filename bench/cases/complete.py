"""`complete` with default arguments, against tuned peers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import scipy.io
from sklearn import datasets

from bench.cases.entries import holes, relative_error, rmse, triplets
from bench.cases.solvers import ANY_BLAS, WRMF_ON_RATINGS
from bench.spec import Arrays, Case, Contender, Shared

OURS = Contender("rankfill complete", "own", "ours.complete")


def learned(measurements: np.ndarray) -> Callable[[Arrays], str]:
    def remark(result: Arrays) -> str:
        covered = np.mean((result["low"] <= measurements) & (measurements <= result["high"]))
        ranks = "/".join(map(str, np.unique(result["rank"])))
        return f"rank {ranks}; 90% intervals cover {covered:.1%}"

    return remark


def movielens(shared: Shared) -> SimpleNamespace:
    """Every tenth line is held out."""
    lines = pd.read_csv(shared.folder / "data/ml-latest-small/ratings.csv")
    rows, cols = (
        lines[name].factorize(sort=True)[0].astype(np.int32) for name in ("userId", "movieId")
    )
    held = np.arange(len(lines)) % 10 == 9
    train, test = (
        (rows[part], cols[part], lines.rating.to_numpy()[part]) for part in (~held, held)
    )
    return SimpleNamespace(shape=(rows.max() + 1, cols.max() + 1), train=train, test=test)


def complete_movielens(shared: Shared) -> Case:
    split = movielens(shared)
    contenders = [
        Contender("rankfill complete", "own", "ours.by_label"),
        Contender("myFM", "python", "peers.myfm", [{"rank": 10, "draws": 200}]),
        Contender("Surprise SVD", "python", "peers.surprise", [{"model": "SVD"}]),
    ]
    return Case(
        triplets(split), rmse(split.test[2]), "test RMSE", None, contenders, learned(split.test[2])
    )


def recosystem_on_ratings(goal: float) -> Contender:
    settings = [{"rank": 32, "rate": 0.1, "lam": 0.028, "bias": True}]
    return Contender("recosystem", "r", "recosystem", settings, range(2, 11), goal=goal)


def complete_10m(shared: Shared) -> Case:
    split = shared.workload("ratings_10m")
    contenders = [
        OURS,
        replace(OURS, name="  on one thread", settings=[{"n_threads": 1}]),
        replace(WRMF_ON_RATINGS, name="rsparse WRMF, to 0.869", goal=0.869),
        replace(OURS, name="rankfill complete, to 0.866", efforts=range(1, 6), goal=0.866),
        replace(recosystem_on_ratings(0.866), name="recosystem, to 0.866"),
    ]
    return Case(
        triplets(split), rmse(split.test[2]), "test RMSE", None, contenders, learned(split.test[2])
    )


def complete_exact_10k(shared: Shared) -> Case:
    split = shared.workload("exact_10k")
    return Case(
        triplets(split), relative_error(split.test[2]), "relative test error", None, [OURS], _rank
    )


def complete_dense(shared: Shared) -> Case:
    table, truth = shared.workload("dense_impute")
    truth = truth[np.isnan(table)]
    fresh = truth + np.random.default_rng(shared.seed).normal(0, 0.3, len(truth))
    contenders = [
        OURS,
        Contender("fancyimpute SoftImpute", "python", "peers.fancyimpute", blas_threads=ANY_BLAS),
    ]
    data = holes(table, np.isnan(table))
    return Case(
        data, relative_error(truth), "relative error on the holes", None, contenders, learned(fresh)
    )


def hangzhou(shared: Shared) -> Case:
    flow = scipy.io.loadmat(shared.folder / "data/traffic/hangzhou.mat")["tensor"].astype(float)
    kept = np.round(np.random.RandomState(1000).rand(*flow.shape) + 0.1) > 0
    flow, kept = flow.reshape(80, -1).T, kept.reshape(80, -1).T
    scored = ~kept & (flow > 0)
    data = holes(np.where(kept & (flow > 0), flow, np.nan), scored)
    return Case(data, rmse(flow[scored]), "test RMSE", None, [OURS], learned(flow[scored]))


def _rank(result: Arrays) -> str:
    return f"rank {'/'.join(map(str, np.unique(result['rank'])))}"


def _stack(
    truths: np.ndarray, hidden: np.ndarray, unit, measure: str, contenders: list[Contender]
) -> Case:
    """One table for each seed. The score is the mean of their scaled RMSEs."""
    scored = hidden & ~np.isnan(truths)

    def score(result: Arrays) -> float:
        squares = np.where(scored, ((result["filled"] - truths) / unit) ** 2, np.nan)
        return float(np.sqrt(np.nanmean(squares, axis=(1, 2))).mean())

    def remark(result: Arrays) -> str:
        return learned(truths[scored])(
            result | {end: result[end][scored] for end in ("low", "high")}
        )

    ours = Contender("rankfill complete", "own", "ours.tables")
    data = {"tables": np.where(hidden, np.nan, truths)}
    return Case(data, score, f"{measure}, mean of 10 seeds", None, [ours, *contenders], remark)


def _air_quality(shared: Shared) -> np.ndarray:
    path = shared.folder / "data/tables/AirQualityUCI.csv"
    lines = pd.read_csv(path, sep=";", decimal=",", na_values=[-200]).dropna(subset="Date")
    return lines.iloc[:, 2:15].to_numpy(float)


TABLES = {
    "wine": lambda _: datasets.load_wine().data,
    "breast_cancer": lambda _: datasets.load_breast_cancer().data,
    "diabetes": lambda _: datasets.load_diabetes(scaled=False).data,
    "air_quality": _air_quality,
    "digits": lambda _: datasets.load_digits().data,
}


def table(shared: Shared, name: str) -> Case:
    truth = TABLES[name](shared)
    hidden = np.array([np.random.default_rng(seed).random(truth.shape) < 0.3 for seed in range(10)])
    deviations = np.nanstd(truth, axis=0)
    # Standardising only rescales the linear imputer's problem; the neighbours depend on it.
    peers = [
        Contender(
            model,
            "python",
            "peers.imputer",
            [{"model": model, "standardize": s} for s in choices],
            blas_threads=(1,),
        )
        for model, choices in (("IterativeImputer", [True, False]), ("KNNImputer", [True]))
    ]
    unit = np.where(deviations > 0, deviations, 1)
    return _stack(np.broadcast_to(truth, hidden.shape), hidden, unit, "standardised RMSE", peers)


def planted(shared: Shared, condition: float | None) -> Case:
    """300 x 300 with 10% observed: of rank 5 without noise, or else pure noise."""
    rng = np.random.default_rng(shared.seed)
    if condition is None:
        truths = rng.standard_normal((10, 300, 300))
    else:
        left, right = np.linalg.qr(rng.standard_normal((2, 10, 300, 5)))[0]
        truths = left * np.geomspace(1, 1 / condition, 5) @ right.mT
    hidden = rng.random(truths.shape) > 0.1
    means = truths.mean(axis=(1, 2), where=~hidden, keepdims=True)
    unit = np.sqrt(np.mean((truths - means) ** 2, axis=(1, 2), where=hidden, keepdims=True))
    return _stack(truths, hidden, unit, "error relative to that of the mean", [])


def top_10(shared: Shared) -> Case:
    import rankfill as rf

    split = shared.workload("ratings_10m")
    fit = rf.complete(rf.Observations(*split.train, split.shape))
    factors = {
        "left": np.c_[fit.u * fit.s, np.ones(len(fit.u))],
        "right": np.c_[fit.vt.T, fit.col_bias],
    }
    scores = factors["left"][:500] @ factors["right"].T
    rows, cols, _ = split.train
    scores[rows[rows < 500], cols[rows < 500]] = -np.inf
    best = np.argsort(-scores, axis=1)[:, :10]
    contenders = [
        Contender("rankfill recommend", "own", "ours.recommend"),
        Contender("implicit", "python", "peers.implicit", blas_threads=ANY_BLAS),
    ]
    measure = f"share of wrong places in 500 lists, at rank {fit.rank} and a bias"
    return Case(
        triplets(split) | factors,
        lambda result: np.mean(result["best"][:500] != best),
        measure,
        1e-3,
        contenders,
    )


CASES = {
    case.__name__: case
    for case in (
        complete_movielens,
        complete_10m,
        complete_exact_10k,
        complete_dense,
        hangzhou,
        top_10,
    )
}
CASES |= {name: partial(table, name=name) for name in TABLES}
CASES |= {f"condition_{c}": partial(planted, condition=c) for c in (1, 100)}
CASES["pure_noise"] = partial(planted, condition=None)
