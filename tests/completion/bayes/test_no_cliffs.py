"""Ordinary data on which a threshold could change the answer by a large factor."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import rankfill as rf
from bench import sweep
from problems import hidden, planted, rms, scores

pytestmark = pytest.mark.filterwarnings("ignore::rankfill.DataWarning")


@pytest.mark.parametrize(
    ("shape", "spread", "seed"),
    [
        ((100, 49), 1, 0),
        ((100, 49), 1, 4),
        ((100, 51), 1, 1),
        ((300, 40), 2, 2),
        ((60, 200), 1.5, 3),
    ],
)
def test_a_percentage_beside_amounts_that_scale_with_the_row(shape, spread, seed):
    rng, (m, n) = np.random.default_rng(seed), shape
    logs = (
        spread * rng.normal(size=(m, 1)) + 0.5 * rng.normal(size=n) + 0.3 * rng.normal(size=shape)
    )
    truth = 2e4 * np.exp(logs)
    truth[:, -1] = rng.normal(50, 10, m)
    table, holes = hidden(truth, 0.2, rng)
    fit = rf.complete(table)
    errors = [
        (guess - truth)[holes[:, -1], -1] for guess in (fit.fill(), np.nanmean(table, axis=0))
    ]
    assert fit.spec.variables == "columns"
    assert rms(errors[0]) < 1.1 * rms(errors[1])


@pytest.mark.parametrize("seed", range(4))
def test_ten_rows_of_celsius_and_fahrenheit(seed):
    celsius = np.random.default_rng(seed).permutation(10) * 5.0
    truth = np.column_stack([celsius, 32 + 1.8 * celsius])
    table = truth.copy()
    table[0, 0] = table[1, 1] = np.nan
    np.testing.assert_allclose(rf.complete(table).fill(), truth, atol=1e-6)


@pytest.mark.parametrize("share", [0.05, 0.1])
def test_a_refit_grows_with_the_data(share):
    table, truth = planted((400, 150), 10, observed=1, noise=1.6)
    lots = np.random.default_rng(1).random(table.shape)
    early, later = (np.where(lots < each, table, np.nan) for each in (share, 0.4))
    first, cold = rf.complete(early), rf.complete(later)
    warm = rf.complete(later, init=first)
    assert first.rank < warm.rank == cold.rank == 10
    assert rms(warm.to_dense() - truth) < 1.01 * rms(cold.to_dense() - truth)


@pytest.mark.parametrize("count", [2, 6])
def test_a_few_equal_scores_do_not_make_a_constant(count):
    table, _ = scores(900, 400)
    table[:, -1] = np.nan
    table[:count, -1] = 100
    fit = rf.complete(table.round())
    low, high = fit.interval(50, 399)
    assert fit.spec.variables == "shared"
    assert high - low > 20


@pytest.mark.parametrize("variables", [None, "columns"])
def test_new_users_of_items_that_had_only_equal_scores(variables):
    table = scores(1500, 500)[0].round()
    old, new = table[:1200], table[1200:]
    old[:, -20:] = np.nan
    old[:3, -20:], new[:, -20:] = 60, 20
    filled = rf.complete(old, variables=variables, bounds=(None, None)).transform(new)
    assert np.abs(filled).max() < 200


def test_a_finer_scale_is_no_worse():
    table, truth = scores(1500, 500)
    rare = np.isnan(table) & (np.sum(table == table, axis=0) < 10)
    fine, coarse = (
        rms((rf.complete((table / step).round() * step).to_dense() - truth)[rare])
        for step in (100 / 40, 100 / 30)
    )
    assert fine < 1.02 * coarse


@pytest.mark.parametrize("count", [9000, 22_500])
def test_one_more_entry_where_high_values_are_seen_more(rng, count):
    table, truth = planted((300, 150), 6, observed=1, noise=3.5)
    order = np.argsort(-0.6 * truth - rng.logistic(size=truth.shape), axis=None).argsort()
    order = order.reshape(truth.shape)
    errors = [
        rms(
            (rf.complete(np.where(order < each, table, np.nan), **choice).to_dense() - truth)[
                order > count
            ]
        )
        for each, choice in ((count - 1, {}), (count + 1, {}), (count, {"pattern": False}))
    ]
    assert errors[1] == pytest.approx(errors[0], rel=0.03)
    assert errors[1] < 0.9 * errors[2]


@pytest.mark.parametrize("columns", [40, 128, 129])
@pytest.mark.parametrize("entries_in_a_row", [7, 9])
def test_one_more_column_where_rows_have_few_entries(columns, entries_in_a_row):
    table, truth = planted((2000, columns), 5, observed=entries_in_a_row / columns, noise=0.3)
    found, full = (rms(rf.complete(table, covariance=c).to_dense() - truth) for c in (None, "full"))
    assert found < 1.02 * full


def test_intervals_in_a_column_that_is_known_in_ten_rows(rng):
    truth, covered = load_breast_cancer().data[:250], []
    for column in range(1, 30, 2):
        table, lost = truth.copy(), rng.permutation(len(truth))[10:]
        table[lost, column] = np.nan
        low, high = rf.complete(table, noise="gaussian").interval(lost, column)
        covered.append((low <= truth[lost, column]) & (truth[lost, column] <= high))
    assert 0.85 < np.mean(covered) < 0.95


SMALL_PROBLEMS = [seed for seed in range(45) if seed % 9 < 3]


@pytest.mark.parametrize("seed", SMALL_PROBLEMS)
def test_no_column_of_the_sweep_is_much_worse_than_its_mean(seed):
    assert sweep.Problem.numbered(seed).score(20, sweep.by_default).worst < sweep.LIMIT
