"""`svt` and `min_nuclear_norm`."""

import cvxpy as cp
import numpy as np
import pytest

import rankfill as rf
from problems import error, planted, sampled


def semidefinite(table, objective, delta=0.0):
    """|X|_* is half the least trace of a positive semidefinite matrix with X off its diagonal."""
    m, known = len(table), ~np.isnan(table)
    block = cp.Variable((sum(table.shape),) * 2, PSD=True)
    x = block[:m, m:]
    misfit = x[known] - table[known]
    constraint = cp.norm(misfit) <= delta if delta else misfit == 0
    problem = cp.Problem(cp.Minimize(objective(cp.trace(block) / 2, x)), [constraint])
    return problem.solve(solver=cp.CLARABEL), x.value


@pytest.mark.parametrize("seed", range(3))
def test_svt_agrees_with_the_semidefinite_form(backend, seed):
    table, _ = planted((10, 8), 2, observed=0.6, noise=0.1, seed=seed)
    best, x = semidefinite(table, lambda nuclear, x: 10 * nuclear + 0.5 * cp.sum_squares(x))
    fit = rf.svt(table, 10, tol=1e-7, max_iter=20_000, backend=backend)
    assert fit.objective == pytest.approx(best, rel=1e-5)
    assert error(fit.to_dense(), x) < 1e-3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("delta", [0, 0.5, 3])
def test_min_nuclear_norm_agrees_with_the_semidefinite_form(backend, seed, delta):
    table, _ = planted((10, 8), 2, observed=0.6, noise=0.1, seed=seed)
    best, x = semidefinite(table, lambda nuclear, _: nuclear, delta)
    fit = rf.min_nuclear_norm(table, delta, tol=1e-7, backend=backend)
    assert fit.objective == pytest.approx(best, rel=1e-5)
    assert fit.gap <= 1e-7
    assert error(fit.to_dense(), x) < 5e-3


@pytest.mark.parametrize(
    ("side", "rank", "count", "steps"), [(200, 5, 11_850, 131), (1000, 10, 119_400, 117)]
)
def test_svt_at_its_published_settings(side, rank, count, steps):
    data, truth = sampled(side, rank, count)
    fit = rf.svt(data, 5 * side, step=1.2 * side**2 / count)
    assert fit.rank == rank
    assert fit.n_iter == pytest.approx(steps, rel=0.15)
    assert error(fit.to_dense(), truth) < 2e-4


def test_svt_by_default_takes_the_same_steps_at_any_scale():
    data, truth = sampled(200, 5, 11_850)
    fits = [rf.svt(rf.Observations(data.rows, data.cols, data.values * c)) for c in (1, 100, 0.01)]
    assert {fit.n_iter for fit in fits} == {fits[0].n_iter}
    assert fits[0].n_iter < 140
    assert error(fits[0].to_dense(), truth) < 2e-4


def test_svt_shortens_its_own_step_but_not_a_given_one(rng):
    _, truth = planted((120, 100), 2)
    table = np.where(
        rng.random(truth.shape) < np.where(np.arange(120) < 20, 1, 0.2)[:, None], truth, np.nan
    )
    with pytest.warns(rf.ConvergenceWarning, match="diverged.*lower step"):
        rf.svt(table, step=12)
    assert error(rf.svt(table, max_iter=5000, tol=1e-3).to_dense(), truth) < 0.05


def test_exact_completion_by_the_nuclear_norm():
    data, truth = sampled(200, 5, 11_850)
    fit = rf.min_nuclear_norm(data, tol=1e-6)
    assert fit.rank == 5
    assert error(fit.to_dense(), truth) < 1e-5


def test_noise_constrained_completion_is_soft_impute_at_its_penalty():
    data, truth = sampled(200, 5, 11_850, noise=0.1)
    delta = 0.1 * np.sqrt(len(data) + np.sqrt(8 * len(data)))
    fit = rf.min_nuclear_norm(data, delta, tol=1e-9)
    residual = np.zeros(truth.shape)
    residual[data.rows, data.cols] = data.values - fit.predict(data.rows, data.cols)
    assert np.linalg.norm(residual) == pytest.approx(delta, rel=1e-8)
    assert error(fit.to_dense(), truth) < 0.04
    assert fit.lam == pytest.approx(np.linalg.norm(residual, 2))
    assert error(fit.to_dense(), rf.soft_impute(data, fit.lam, tol=1e-10).to_dense()) < 1e-7


def test_a_bound_that_zero_meets_gives_zero():
    fit = rf.min_nuclear_norm([[2, None], [3, 6]], 7)
    assert (fit.rank, fit.converged) == (0, True)
