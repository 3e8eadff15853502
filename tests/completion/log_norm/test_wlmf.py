"""`wlmf`, its penalty and its family."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankfill as rf
from problems import error, planted
from rankfill.linalg.log_penalty import LogPenalty


@pytest.mark.parametrize(
    ("a", "alpha", "w", "c", "x"),
    [
        (3, 1, 1, 0.8, 2.801503),
        (1.2, 1, 1, 0.8, 0.715291),
        (1, 1, 1, 0.8, 0),
        (3, 1, 1, 1, 2.732051),
        (2, 1, 4, 0.5, 1.761092),
        (3, 1, 10, 2, 2.044720),
        (3, 1, 100, 2, 0.015272),
    ],
)
def test_known_values_of_the_prox(a, alpha, w, c, x):
    assert LogPenalty(w, c).prox(np.array([a]), alpha)[0] == pytest.approx(x, abs=1e-6)


def test_no_grid_point_beats_the_prox(rng):
    for a, alpha, w, c in zip(
        *10 ** rng.uniform(-1, [[1], [1], [2.5]], (3, 3000)),
        rng.uniform(0.05, 2, 3000),
        strict=True,
    ):
        x = np.append(LogPenalty(w, c).prox(np.array([a]), alpha), a * np.linspace(0, 1, 500) ** 2)
        values = 0.5 * (x - a) ** 2 + alpha * np.log1p(w * x**c)
        assert values[0] <= values.min() + 1e-12


@given(st.integers(2, 4), st.floats(0.1, 2), st.integers(0, 99))
def test_no_factorisation_has_less_penalty_than_its_product(n, c, seed):
    factors = np.random.default_rng(seed).normal(size=(n, 4, 4))
    whole = LogPenalty(0.7, c / n).value(
        np.linalg.svd(np.linalg.multi_dot(factors), compute_uv=False)
    )
    assert whole <= LogPenalty(0.7, c).value(np.linalg.svd(factors, compute_uv=False)) / n + 1e-12


def without_bias(table, fit):
    for theta in (5e-2, 5e-3, 5e-4, 5e-5):
        fit = rf.wlmf(table, 10, theta=theta, init=fit, tol=1e-6, max_iter=2000)
    return fit


@pytest.mark.parametrize("seed", range(3))
def test_finds_the_rank_under_noise_and_beats_the_nuclear_norm(seed):
    table, truth = planted((150, 150), 5, observed=0.2, noise=0.5, seed=seed)
    fit = rf.wlmf(table, 10, theta=0.5)
    assert fit.rank == 5
    assert np.all(np.diff(fit.history) <= 1e-12 * fit.objective)
    assert error(fit.to_dense(), truth) < 0.2 < error(rf.soft_impute(table).to_dense(), truth)
    assert error(rf.wlmf(table, 10).to_dense(), truth) < 0.2
    oracle = error(rf.als(table, 5, 0).to_dense(), truth)
    assert error(without_bias(table, fit).to_dense(), truth) == pytest.approx(oracle, rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_without_noise_the_bias_can_be_removed(seed):
    table, truth = planted((150, 150), 5, observed=0.2, seed=seed)
    fit = rf.wlmf(table, 10, theta=0.5)
    assert 0.08 < error(fit.to_dense(), truth) < 0.12
    assert error(without_bias(table, fit).to_dense(), truth) < 2e-5
    assert error(rf.wlmf(table, 10).to_dense(), truth) < 1e-3


@pytest.mark.parametrize(
    ("options", "exponent", "w0"),
    [
        ({}, 0.4, 0.1),
        ({"n_factors": 3, "c": 1.2}, 0.4, 0.1),
        ({"n_factors": 4, "c": 2}, 0.5, 0.1),
        ({"c": 1.4, "w0": 0.3}, 0.7, 0.3),
        ({"model": "lrmf"}, 0.5, 0.1),
        ({"model": "wnnm"}, 1, 3),
    ],
)
def test_each_member_is_stationary_for_its_objective(options, exponent, w0):
    table, _ = planted((70, 60), 3, noise=0.5)
    fit = rf.wlmf(table, 6, theta=0.5, tol=1e-8, max_iter=5000, **options)
    deviation, residual = np.nanstd(table), np.nan_to_num(table - fit.to_dense())
    assert fit.lam == pytest.approx(0.5 * 130 * deviation**2 / np.log1p(w0))
    z = w0 * (fit.s / (deviation * np.sqrt(70 * 60))) ** exponent
    assert fit.rank >= 3
    assert fit.objective == pytest.approx(0.5 * np.sum(residual**2) + fit.lam * np.log1p(z).sum())
    slopes = fit.lam * exponent * z / (fit.s * (1 + z))
    assert error(residual @ fit.vt.T, fit.u * slopes) < 1e-3
    assert error(residual.T @ fit.u, fit.vt.T * slopes) < 1e-3


@pytest.mark.parametrize(
    "options",
    [{"c": 0}, {"c": 2.5}, {"w0": 0}, {"lam": 1, "theta": 1}, {"model": "rlmf", "theta": 1}],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        rf.wlmf(np.eye(3), 1, **options)


@pytest.fixture(scope="module")
def spoiled():
    table, truth = planted((150, 150), 5, observed=0.4)
    rng = np.random.default_rng(1)
    return table + (rng.random(table.shape) < 0.1) * rng.uniform(-20, 20, table.shape), truth


def test_the_absolute_loss_sees_through_gross_errors(spoiled):
    table, truth = spoiled
    fit = rf.als(table, 5, 1, loss="l1")
    assert error(fit.to_dense(), truth) < 1e-6
    assert fit.objective == pytest.approx(np.nansum(np.abs(table - fit.to_dense())) + fit.s.sum())
    assert error(fit.transform(table)[np.isnan(table)], truth[np.isnan(table)]) < 1e-3
    assert error(rf.als(table, 5).to_dense(), truth) > 0.5
    assert error(rf.als(table, 5, loss="l1").to_dense(), truth) < 1e-4


def test_rlmf_also_finds_the_rank(spoiled):
    table, truth = spoiled
    fit = rf.wlmf(table, 10, model="rlmf")
    assert fit.rank == 5
    assert error(fit.to_dense(), truth) < 1e-4


def test_the_chosen_penalty_lets_in_weak_directions():
    table, truth = planted((100, 100), 4, observed=0.4, condition=30)
    assert error(rf.wlmf(table, 4).to_dense(), truth) < 0.1 / 30  # a tenth of the weakest


def test_one_factor_keeps_descending_where_the_mean_dominates():
    table = planted((200, 200), 8, observed=0.3, noise=0.5)[0] + 50
    one, two = (
        rf.wlmf(table, 12, theta=0.5, w0=3, **options) for options in ({"model": "wnnm"}, {"c": 2})
    )
    assert one.objective < 1.01 * two.objective
