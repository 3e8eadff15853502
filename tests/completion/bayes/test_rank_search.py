"""Each test fails without one mechanism of the iteration or of the rank search."""

from functools import partial

import numpy as np
import pytest

import rankfill as rf
from problems import hidden, planted, rms, scores
from rankfill.completion.bayes import iterate

pytestmark = pytest.mark.filterwarnings("ignore::rankfill.DataWarning")
complete = partial(rf.complete, refine=False, variables="shared", noise="gaussian")


@pytest.mark.parametrize("seed", [0, 3])
def test_components_that_fade_gradually_into_the_noise_stay(seed):
    """They need annealing to take hold, and no gap sets them apart to be dropped."""
    table, truth = planted((120, 80), 12, observed=0.4, noise=3.5, seed=seed)
    assert rms(complete(table).to_dense() - truth) < 0.9 * rms(truth)


@pytest.mark.parametrize("seed", [0, 3])
def test_dropping_weak_components_is_undone_if_they_were_real(seed):
    assert complete(planted((100, 60), 2, observed=0.4, noise=3, seed=seed)[0]).rank == 2


def test_surplus_components_are_pruned_within_a_few_sweeps():
    assert complete(planted((100, 60), 3, noise=0.5)[0], max_iter=8).rank == 3


def test_recentring_fits_factors_whose_mean_is_not_zero(rng):
    truth = rng.normal(2, 1, (150, 3)) @ rng.normal(2, 1, (3, 80))
    table, _ = hidden(truth + 0.3 * rng.normal(size=truth.shape), 0.8, rng)
    assert rms(complete(table).to_dense() - truth) < 0.24


def test_over_relaxation_reaches_exact_data_sooner():
    table, truth = planted((100, 60), 4, observed=0.25, seed=3)
    fit = complete(table)
    assert rms(fit.to_dense() - truth) < 1e-8
    assert fit.n_iter < 78


def test_a_large_exact_problem_goes_on_in_double_precision():
    table, truth = planted((260, 260), 2, observed=0.8)
    assert rms(complete(table, max_iter=40).to_dense() - truth) < 1e-9


def test_a_pattern_that_says_nothing_is_dropped():
    assert not complete(planted((100, 60), 3, noise=0.5)[0]).spec.pattern


def test_a_pattern_that_sets_one_row_apart_is_not_used():
    table, truth = planted((60, 20), 2, observed=1, noise=0.5)
    table[0] *= 6
    table[0, :3] = np.nan
    fit = complete(table)
    assert not fit.spec.pattern
    assert rms(fit.fill()[0, :3] - 6 * truth[0, :3]) < 1.2


@pytest.mark.parametrize(("seed", "most"), [(4, 10.95), (11, 11.5)])
def test_the_regression_does_not_overshoot_where_items_have_few_scores(seed, most):
    table, truth = scores(300, 200, seed)
    assert rms(complete(table, pattern=True).to_dense() - truth) < most


def test_covariances_are_full_where_that_is_cheap():
    assert complete(planted((60, 40), 2, observed=0.6, noise=0.3)[0]).spec.covariance == "full"


@pytest.mark.parametrize(
    ("shape", "observed", "form"), [((400, 40), 0.18, "full"), ((200, 150), 0.6, "diagonal")]
)
def test_where_they_are_not_cheap_the_leverage_decides(monkeypatch, shape, observed, form):
    monkeypatch.setattr(iterate, "_CHEAP", 0)
    assert complete(planted(shape, 4, observed, noise=0.3)[0]).spec.covariance == form
