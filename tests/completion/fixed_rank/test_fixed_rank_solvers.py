"""`optspace`, `altmin`, `iterative_svd` and `gauss_newton`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankfill as rf
from problems import error, planted, sampled

DATA, TRUTH = sampled(200, 5, 11_850)


@pytest.mark.parametrize("solve", [rf.optspace, rf.altmin, rf.iterative_svd, rf.gauss_newton])
def test_all_reach_the_same_optimum_without_ever_rising(solve):
    table, _ = planted((50, 40), 3, observed=0.6, noise=0.3)
    fit = solve(table, 3, tol=1e-10)
    assert fit.objective == pytest.approx(rf.als(table, 3, 0, tol=1e-12).objective, rel=1e-7)
    assert fit.objective == pytest.approx(0.5 * np.nansum((fit.to_dense() - table) ** 2))
    assert np.all(np.diff(fit.history) <= 1e-12 * fit.objective)


def test_optspace_recovers_and_finds_the_rank():
    fit = rf.optspace(DATA)
    assert fit.rank == 5
    assert fit.n_iter <= 51
    assert error(fit.to_dense(), TRUTH) < 3e-6
    assert [
        rf.optspace(sampled(200, 5, 12_000, seed=s)[0], max_iter=0, tol=0).rank for s in range(10)
    ] == [5] * 10


def test_optspace_trims_each_side_by_its_own_share(rng):
    """A few full, loud columns would own the start. No row is fuller than the others."""
    _, truth = planted((50, 400), 1)
    table = np.where(rng.random(truth.shape) < 0.3, truth, np.nan)
    table[:, :3] = rng.normal(0, 100, (50, 3))
    start = rf.optspace(table, 1, max_iter=0, tol=0)
    assert np.abs(start.vt[0, :3]).max() < 1e-6
    assert abs(start.u[:, 0] @ np.linalg.svd(truth)[0][:, 0]) > 0.95


@pytest.mark.parametrize(("rounds", "limit"), [(2, 4e-2), (10, 3e-6), (20, 1e-10)])
def test_altmin_converges_linearly(rounds, limit):
    assert error(rf.altmin(DATA, 5, max_iter=rounds, tol=0).to_dense(), TRUTH) < limit


def test_altmin_with_splitting_needs_many_more_entries():
    assert error(rf.altmin(DATA, 5, split=True, max_iter=2, tol=0).to_dense(), TRUTH) > 0.3
    plenty, truth = sampled(600, 2, 300_000)
    assert error(rf.altmin(plenty, 2, split=True, max_iter=4, tol=0).to_dense(), truth) < 1e-4


def test_altmin_clips_a_spike_out_of_its_start():
    table, truth = planted((200, 100), 1, observed=0.3)
    table[0, 0] = 100

    def after_a_round(**options):
        return error(
            rf.altmin(table, 1, max_iter=1, tol=0, **options).to_dense()[1:, 1:], truth[1:, 1:]
        )

    assert after_a_round(incoherence=2) < 0.5 * after_a_round()


@pytest.mark.parametrize(("start", "axis"), [("mean", None), ("column means", 0), ("row means", 1)])
def test_the_first_iterative_svd_is_that_of_the_mean_filled_table(backend, start, axis):
    table = planted((90, 70), 3, noise=0.1)[0] + 3
    u, s, vt = np.linalg.svd(
        np.where(np.isnan(table), np.nanmean(table, axis, keepdims=True), table)
    )
    fit = rf.iterative_svd(table, 4, start=start, max_iter=1, tol=0, backend=backend)
    assert_allclose(fit.to_dense(), u[:, :4] * s[:4] @ vt[:4], atol=1e-9)


@pytest.mark.parametrize(("side", "condition"), [(100, 1000), (400, 10), (400, 1000)])
def test_gauss_newton_needs_only_twice_the_degrees_of_freedom(rng, side, condition):
    _, truth = planted((side, side), 5, condition=condition)
    known = np.zeros(truth.shape, bool)
    while min(known.sum(axis=0).min(), known.sum(axis=1).min()) < 5:
        known = rng.random(truth.shape) < 2 * 5 * (2 * side - 5) / side**2
    assert error(rf.gauss_newton(np.where(known, truth, np.nan), 5).to_dense(), truth) < 1e-6


def test_gauss_newton_follows_a_narrow_band_where_als_is_lost():
    _, truth = planted((40, 120), 3)
    table = np.where(np.abs(np.arange(40)[:, None] - np.arange(120) / 3) < 5, truth, np.nan)
    assert error(rf.gauss_newton(table, 3, restarts=20).to_dense(), truth) < 1e-6
    assert error(rf.als(table, 3, 0, max_iter=200, tol=0).to_dense(), truth) > 0.1


def test_gauss_newton_honours_weights(rng):
    table, _ = planted((30, 45), 2, observed=0.7, noise=0.3)
    data = rf.Observations.from_dense(table, weights=rng.uniform(0.1, 5, table.shape))
    fit = rf.gauss_newton(data, 2, restarts=0)
    assert fit.objective == pytest.approx(rf.als(data, 2, 0, tol=1e-13).objective)
    assert fit.n_iter < 12
