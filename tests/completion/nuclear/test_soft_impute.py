import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankfill as rf
from problems import error, nuclear_objective, planted


def optimum(table, lam, weights):
    x, known = cp.Variable(table.shape), ~np.isnan(table)
    misfit = cp.multiply(np.sqrt(weights) * known, x - np.nan_to_num(table))
    problem = cp.Problem(cp.Minimize(0.5 * cp.sum_squares(misfit) + lam * cp.normNuc(x)))
    problem.solve(solver=cp.CLARABEL)
    return x.value, nuclear_objective(x.value, table, lam, weights)


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_cvxpy_and_the_gap_bounds_the_true_one(seed, backend):
    rng = np.random.default_rng(seed)
    table, _ = planted(rng.integers(6, 14, 2), 3, observed=0.7, noise=0.3, seed=seed)
    weights = rng.uniform(0.2, 3, table.shape) if seed % 2 else np.ones(table.shape)
    data = rf.Observations.from_dense(table, weights=weights if seed % 2 else None)
    lam = rf.lambda_max(data) * [0.5, 0.1, 0.03, 0.003][seed // 2]
    best_x, best = optimum(table, lam, weights)

    fit = rf.soft_impute(data, lam, tol=1e-8, backend=backend)
    assert fit.objective == pytest.approx(best, rel=1e-6)
    assert error(fit.to_dense(), best_x) < 5e-3
    for method in ("auto", "proximal"):
        for max_iter in (1, 2, 4, 9, 30):
            early = rf.soft_impute(
                data, lam, method=method, max_iter=max_iter, tol=0, backend=backend
            )
            objective = nuclear_objective(early.to_dense(), table, lam, weights)
            assert early.objective == pytest.approx(objective)
            assert early.gap >= (objective - best) / objective - 1e-12


@pytest.mark.parametrize("tol", [1e-4, 1e-9])
@pytest.mark.parametrize("share", [0.3, 0.05])
def test_the_gap_holds_against_a_dense_certificate_at_scale(share, tol):
    table, _ = planted((600, 450), 6, observed=0.4, noise=2.0)
    lam = share * rf.lambda_max(table)
    fit = rf.soft_impute(table, lam, tol=tol)
    residual = np.nan_to_num(table - fit.to_dense())
    dual = residual * min(1, lam / np.linalg.norm(residual, 2))
    bound = np.sum(dual * np.nan_to_num(table)) - 0.5 * np.sum(dual**2)
    assert 1 - bound / nuclear_objective(fit.to_dense(), table, lam) - 1e-13 <= fit.gap <= tol
    assert fit.u.dtype == np.float64


@pytest.mark.parametrize("step", [1, 0.3])
def test_proximal_steps_never_raise_the_objective(step):
    table, _ = planted((100, 80), 4, noise=0.3)
    fit = rf.soft_impute(table, 8, method="proximal", step=step)
    assert np.all(np.diff(fit.history) <= 1e-10 * fit.objective)
    assert fit.objective == pytest.approx(rf.soft_impute(table, 8).objective, rel=1e-4)


@pytest.mark.parametrize(
    "options",
    [{"step": 0.5}, {"method": "proximal", "step": 0}, {"method": "proximal", "step": 1.1}],
)
def test_bad_steps(options):
    with pytest.raises(ValueError, match="step"):
        rf.soft_impute(np.eye(2), 1, **options)


def test_lambda_max_is_where_the_answer_vanishes():
    table, _ = planted((120, 90), 3, noise=0.5)
    top = rf.lambda_max(table)
    assert top == pytest.approx(np.linalg.norm(np.nan_to_num(table), 2), rel=1e-12)
    assert [rf.soft_impute(table, share * top).rank for share in (1, 0.98)] == [0, 1]


def test_the_path_matches_separate_solves():
    table, _ = planted((60, 50), 3, noise=0.3)
    path = rf.soft_impute_path(table, n_lams=5, tol=1e-7)
    assert path[0].rank == 0
    assert path[-1].rank >= 3
    for fit in path:
        assert fit.objective == pytest.approx(rf.soft_impute(table, fit.lam, tol=1e-7).objective)


def test_the_chosen_penalty_is_near_the_best():
    table, truth = planted((120, 100), 4, observed=0.3, noise=1.0)
    fit = rf.soft_impute(table)
    best = min(error(each.to_dense(), truth) for each in rf.soft_impute_path(table, n_lams=20))
    assert error(fit.to_dense(), truth) < 1.05 * best
    assert fit.validation.lams[-1] < fit.lam < fit.validation.lams[0]


def test_without_noise_the_chosen_penalty_recovers_the_matrix():
    table, truth = planted((100, 100), 3, observed=0.4)
    assert error(rf.soft_impute(table).to_dense(), truth) < 1e-4


def test_no_penalty_interpolates():
    table, _ = planted((12, 10), 2, observed=0.7, noise=0.1)
    fit = rf.soft_impute(table, 0)
    assert_allclose(fit.to_dense()[~np.isnan(table)], table[~np.isnan(table)], atol=1e-7)


@pytest.mark.parametrize("method", ["auto", "proximal"])
def test_a_rank_cap_that_binds_is_reported(method):
    table, _ = planted((60, 50), 5, noise=0.1)
    with pytest.warns(rf.ConvergenceWarning, match="raise rank"):
        fit = rf.soft_impute(table, 3, rank=2, method=method)
    assert fit.rank == 2
    assert fit.n_iter < 500
