"""Small cases of nuclear-norm completion whose answers are known in closed form or by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rankfill as rf
from problems import nuclear_objective

Y = np.array([[2, np.nan], [3, 6]])
ROOT = np.sqrt(73)


@pytest.fixture
def steps(backend):
    def take(count, lam=1, data=Y):
        return rf.soft_impute(data, lam, method="proximal", max_iter=count, tol=0, backend=backend)

    return take


def test_three_entries_determine_a_rank_one_matrix(backend):
    fit = rf.als(Y, 1, lam=0, backend=backend)
    assert_allclose(fit.to_dense(), np.outer([2, 3], [1, 2]), atol=1e-8)


@pytest.mark.parametrize("t", [2, 4])
def test_a_diagonal_does_not(backend, t):
    member = np.array([[2, t], [12 / t, 6]])
    start = rf.als(member, 1, lam=0, backend=backend)
    fit = rf.als([[2, None], [None, 6]], 1, lam=0, init=start, backend=backend)
    assert_allclose(fit.to_dense(), member, atol=1e-8)


def test_an_observed_zero_is_an_equation(backend):
    fit = rf.als([[0, None], [2, 4]], 1, lam=0, backend=backend)
    assert_allclose(fit.to_dense(), [[0, 0], [2, 4]], atol=1e-8)


@pytest.mark.parametrize(
    ("diagonal", "tau", "shrunk", "objective", "unshrunk_objective"),
    [([3, 1], 0.5, [2.5, 0.5], 1.75, 2), ([5, 2], 3, [2, 0], 12.5, 21)],
)
def test_thresholding_a_whole_matrix(backend, diagonal, tau, shrunk, objective, unshrunk_objective):
    whole = np.diag(diagonal)
    assert_allclose(
        rf.threshold(whole, tau, backend=backend).to_dense(), np.diag(shrunk), atol=1e-12
    )
    assert nuclear_objective(whole, whole, tau) == pytest.approx(unshrunk_objective)
    for method in ("auto", "proximal"):
        fit = rf.soft_impute(whole, tau, method=method, tol=1e-10, backend=backend)
        assert_allclose(fit.to_dense(), np.diag(shrunk), atol=1e-7)
        assert fit.objective == pytest.approx(objective)
        assert fit.rank == np.count_nonzero(shrunk)


def test_the_svd_of_the_zero_filled_table(backend):
    u, s, vt = rf.svd(Y, 2, missing="zero", backend=backend)
    assert_allclose(s, [(ROOT + 5) / 2, (ROOT - 5) / 2])
    assert_allclose(u @ vt, np.array([[8, -3], [3, 8]]) / ROOT)
    assert rf.lambda_max(Y, backend=backend) == pytest.approx((ROOT + 5) / 2)


def test_the_first_step(steps):
    assert steps(0).objective == pytest.approx(24.5)
    first = steps(1)
    assert_allclose(first.to_dense(), [[2 - 8 / ROOT, 3 / ROOT], [3 - 3 / ROOT, 6 - 8 / ROOT]])
    assert_allclose(first.to_dense(), [[1.063671, 0.351123], [2.648877, 5.063671]], atol=1e-6)
    assert first.objective == pytest.approx(ROOT - 2 + 137 / 146)
    assert first.objective == pytest.approx(7.482360, abs=1e-6)


def test_a_hundred_steps(steps):
    fit = steps(100)
    assert fit.n_iter == 100
    assert np.all(np.diff(fit.history) <= 1e-10)
    assert fit.objective == pytest.approx(7.073338, abs=1e-6)
    assert_allclose(fit.to_dense(), [[1.195942, 2.147222], [2.813096, 5.050696]], atol=1e-6)


def test_a_penalty_above_the_largest_value_gives_zero(steps, backend):
    for fit in (steps(1, lam=7), rf.soft_impute(Y, 7, backend=backend)):
        assert fit.rank == 0
        assert fit.objective == pytest.approx(24.5)


def test_scaling_the_data_and_the_penalty_scales_the_objective_by_the_square(steps):
    assert steps(5, lam=10, data=10 * Y).objective == pytest.approx(100 * steps(5).objective)


def test_a_vanishing_penalty_gives_the_least_nuclear_norm_and_not_the_least_rank(backend):
    fit = rf.soft_impute(Y, 1e-4, tol=1e-7, backend=backend)
    assert fit.predict(0, 1) == pytest.approx(3, abs=0.01)
    assert fit.s.sum() == pytest.approx(8, abs=1e-3)
