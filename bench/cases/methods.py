"""The classic solvers: against their peers, and against `als`."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy.io

from bench.cases.complete import movielens, recosystem_on_ratings
from bench.cases.entries import relative_error, rmse, triplets
from bench.cases.solvers import RATINGS, ours
from bench.spec import Case, Contender, Shared


def sgd_10m(shared: Shared) -> Case:
    """The last two lines run 20 epochs more than the two before, which gives an epoch's time."""
    split, peer = shared.workload("ratings_10m"), recosystem_on_ratings(0.869)
    contenders = [*ours("rankfill sgd", "ours.sgd", RATINGS, range(1, 8)), peer]
    for epochs in (1, 21):
        contenders += [
            Contender(
                f"rankfill sgd, {epochs} epochs", "own", "ours.sgd", [RATINGS], [epochs], goal=1
            ),
            replace(peer, name=f"recosystem, {epochs} epochs", efforts=[epochs], goal=1),
        ]
    return Case(triplets(split, np.float32), rmse(split.test[2]), "test RMSE", 0.869, contenders)


def svdpp_movielens(shared: Shared) -> Case:
    split = movielens(shared)
    settings = [{"rank": 20, "lam": lam, "bias": True, "svdpp": True} for lam in (10, 15, 20)]
    contenders = [
        Contender("rankfill SVD++", "own", "ours.sgd", settings, range(1, 12)),
        Contender("Surprise SVD++", "python", "peers.surprise", [{"model": "SVDpp"}], (20,)),
    ]
    return Case(triplets(split), rmse(split.test[2]), "test RMSE", 0.856, contenders)


def solvers_exact_10k(shared: Shared) -> Case:
    split, rank = shared.workload("exact_10k"), {"rank": 10}
    contenders = [Contender("als, to 1e-3", "own", "ours.als", [rank | {"lam": 0}], range(1, 9))]
    calls = {"als": rank | {"lam": 0}, "svt": {}, "min_nuclear_norm": {}, "optspace": {}}
    calls |= {"altmin": rank, "wlmf": rank, "gauss_newton": rank, "sgd": rank | {"lam": 0}}
    contenders += [
        Contender(f"{name}, default stop", "own", f"ours.{name}", [call])
        for name, call in calls.items()
    ]
    return Case(
        triplets(split), relative_error(split.test[2]), "relative test error", 1e-3, contenders
    )


def structure_from_motion(shared: Shared, name: str, rank: int, best: float) -> Case:
    stored = scipy.io.loadmat(shared.folder / f"data/sfm/{name}.mat")
    table = np.where(stored["W"] > 0, stored["M"], np.nan)

    def misses(result):
        return np.mean(
            np.sqrt(2 * result["objectives"] / np.count_nonzero(stored["W"])) > best + 1e-6
        )

    def remark(result):
        seconds = result["seconds"]
        return f"gauss_newton's seeds took {seconds.min():.2f} to {seconds.max():.2f} s each"

    contenders = [
        Contender(
            "gauss_newton, 10 seeds",
            "own",
            "ours.seeds",
            [{"method": "gauss_newton", "rank": rank, "count": 10}],
        ),
        Contender(
            "als, 5,000 sweeps",
            "own",
            "ours.seeds",
            [{"method": "als", "rank": rank, "lam": 0, "max_iter": 5000, "tol": 0, "count": 1}],
        ),
    ]
    return Case(
        {"table": table},
        misses,
        f"share of seeds that miss the RMS {best}",
        None,
        contenders,
        remark,
    )


CASES = {case.__name__: case for case in (sgd_10m, svdpp_movielens, solvers_exact_10k)}
CASES["dino"] = partial(structure_from_motion, name="dino_trimmed", rank=4, best=1.084673)
CASES["giraffe"] = partial(structure_from_motion, name="giraffe", rank=6, best=0.322795)
