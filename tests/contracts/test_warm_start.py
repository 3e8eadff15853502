"""A start from any earlier fit is as good as a cold one, and a start from a good fit is quick."""

from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rankfill as rf
from problems import error, planted
from rankfill import completion

# Penalties are given, since a search for one begins by shrinking any start to nothing.
SOLVERS = {
    "complete": rf.complete,
    "als": partial(rf.als, rank=4, lam=0),
    "als biased": partial(rf.als, rank=4, lam=0.01, bias=True, scale_lam=True),
    "als l1": partial(rf.als, rank=4, lam=1, loss="l1", tol=1e-4),
    "sgd": partial(rf.sgd, rank=4, lam=0.5),
    "sgd svdpp": partial(rf.sgd, rank=4, lam=0.5, bias=True, svdpp=True),
    "soft_impute": partial(rf.soft_impute, lam=2),
    "soft_impute proximal": partial(rf.soft_impute, lam=2, method="proximal"),
    "svt": partial(rf.svt, tol=0.06),
    "min_nuclear_norm": partial(rf.min_nuclear_norm, delta=5),
    "optspace": partial(rf.optspace, rank=4),
    "optspace at its own rank": rf.optspace,
    "altmin": partial(rf.altmin, rank=4),
    "iterative_svd": partial(rf.iterative_svd, rank=4),
    "gauss_newton": partial(rf.gauss_newton, rank=4, restarts=0),
    "wlmf": partial(rf.wlmf, rank=6, theta=0.05),
    "wlmf validated": partial(rf.wlmf, rank=6),
    "wlmf lrmf": partial(rf.wlmf, rank=6, theta=0.05, model="lrmf"),
    "wlmf wnnm": partial(rf.wlmf, rank=4, theta=0.05, model="wnnm"),
    "wlmf of three factors": partial(rf.wlmf, rank=4, theta=0.05, n_factors=3, c=1.2),
    "wlmf rlmf": partial(rf.wlmf, rank=6, lam=3, model="rlmf", tol=1e-3),
    "complete_subspaces": partial(rf.complete_subspaces, n_subspaces=1, rank=4),
}
# A schedule of smoothings, rates or ridges, or a dual variable, begins anew in each of their runs.
SCHEDULED = {
    "als l1",
    "wlmf rlmf",
    "sgd",
    "sgd svdpp",
    "svt",
    "complete_subspaces",
}

TABLE, TRUTH = planted((60, 50), 4, observed=0.6, noise=0.1)
FEW = np.where(np.random.default_rng(1).random(TABLE.shape) < 0.15, TABLE, np.nan)
POORER_FITS = {
    "rank 0": lambda solve: rf.als(TABLE, 0, 1),
    "rank 1": lambda solve: rf.als(TABLE, 1, 1),
    "a large penalty": lambda solve: rf.soft_impute(TABLE, 0.9 * rf.lambda_max(TABLE)),
    "few entries": lambda solve: solve(FEW, max_iter=30, tol=0),
    "few entries, interpolated": lambda solve: rf.als(FEW, 4, 0, max_iter=100, tol=0),
    "other data": lambda solve: rf.als(planted(TABLE.shape, 6, seed=9)[0], 6, 1),
}


@cache
def cold_fit(name):
    return SOLVERS[name](TABLE)


def test_every_solver_has_joined():
    assert {name.split()[0] for name in SOLVERS} == set(completion.SOLVERS)


@pytest.mark.filterwarnings("ignore::rankfill.DataWarning")
@pytest.mark.parametrize("poorer", POORER_FITS)
@pytest.mark.parametrize("name", SOLVERS)
def test_a_start_from_a_poorer_fit_is_as_good_as_a_cold_one(name, poorer):
    solve = SOLVERS[name]
    warm = solve(TABLE, init=POORER_FITS[poorer](solve))
    assert warm.converged
    assert error(warm.to_dense(), TRUTH) < 1.05 * error(cold_fit(name).to_dense(), TRUTH)


@pytest.mark.parametrize("name", [name for name in SOLVERS if name not in SCHEDULED])
def test_a_start_from_a_good_fit_ends_at_once(name):
    warm = SOLVERS[name](TABLE, init=cold_fit(name))
    assert warm.n_iter <= (5 if name == "complete" else 3)  # which weighs the pattern anew
    assert error(warm.to_dense(), cold_fit(name).to_dense()) < 1e-3


@pytest.mark.parametrize("name", sorted(SCHEDULED))
def test_a_start_from_a_good_fit_is_no_slower_on_a_schedule(name):
    warm = SOLVERS[name](TABLE, init=cold_fit(name))
    assert warm.n_iter <= cold_fit(name).n_iter
    assert error(warm.to_dense(), TRUTH) < 1.05 * error(cold_fit(name).to_dense(), TRUTH)


@pytest.mark.parametrize(("name", "rank"), [("iterative_svd", 4), ("wlmf", 5)])
def test_a_start_that_has_shrunk_a_large_mean(name, rank):
    table, truth = (each + 20 for each in planted((80, 60), 4, 0.4, 0.1, seed=2, condition=3))
    solve = partial(SOLVERS[name], rank=rank)
    shrunk = rf.soft_impute(table, 0.9 * rf.lambda_max(table))
    warm, cold = (error(solve(table, init=init).to_dense(), truth) for init in (shrunk, None))
    assert warm < 1.05 * cold


@pytest.mark.parametrize("name", ["wlmf", "wlmf lrmf", "wlmf wnnm", "wlmf of three factors"])
def test_wlmf_grows_from_its_own_fit_under_a_far_larger_penalty(name):
    warm = SOLVERS[name](TABLE, init=SOLVERS[name](TABLE, theta=8))
    assert error(warm.to_dense(), TRUTH) < 1.05 * error(cold_fit(name).to_dense(), TRUTH)


def test_a_start_that_is_worse_than_zero_is_not_used(rng):
    wild = rf.als(TABLE + 1e4 * rng.normal(size=50), 4, 0, bias=True)
    warm = SOLVERS["sgd svdpp"](TABLE, init=wild)
    assert_array_equal(warm.to_dense(), cold_fit("sgd svdpp").to_dense())


def test_a_start_loses_only_the_directions_that_the_entries_contradict(rng):
    wrong = np.outer(rng.normal(size=60), rng.normal(size=50))
    start = rf.als(TRUTH + 10 * wrong, 5, 0)
    # With no iteration and no penalty, this solver returns its start.
    kept = rf.iterative_svd(TABLE, 5, init=start, max_iter=0, tol=0)
    assert kept.rank == 4
    assert error(kept.to_dense(), TRUTH) < 0.3
