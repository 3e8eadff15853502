"""Intervals that follow the cell, and imputations that can be pooled."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rankfill as rf


def test_intervals_cover_the_cheap_and_the_dear_alike(rng):
    size = rng.normal(size=3000)
    truth = np.exp(np.c_[size, size, 2 * size] / 2 + rng.normal(0, 0.15, (3000, 3)))
    table = truth.copy()
    table[:1000, 2] = np.nan
    low, high = rf.complete(table).interval(np.arange(1000), 2)
    covered = (low <= truth[:1000, 2]) & (truth[:1000, 2] <= high)
    fifths = covered[np.argsort(size[:1000])].reshape(5, -1).mean(axis=1)
    assert 0.87 < covered.mean() < 0.93
    assert 0.82 < fifths.min() <= fifths.max() < 0.97


def test_an_interval_is_wider_where_the_best_predictor_is_missing(rng):
    x = rng.normal(size=1000)
    table = np.c_[x, x + rng.normal(0, 0.2, 1000), rng.normal(size=1000)]
    table[:200, 0], table[100:400, 1] = np.nan, np.nan
    widths = np.ptp(rf.complete(table).interval(np.arange(200), 0), axis=0)
    assert_allclose(widths.reshape(2, -1).mean(axis=1), [3.29 * 0.2, 3.29], rtol=0.2)


def test_a_relation_between_two_columns_survives(rng):
    found = []
    for _ in range(4):
        table = rng.normal(size=(300, 20))
        table[:, 1] = 0.6 * table[:, 0] + 0.8 * table[:, 1]
        table[:90, 1] = np.nan
        found += [np.corrcoef(drawn[:90, :2].T)[0, 1] for drawn in rf.complete(table).sample(3)]
    assert np.mean(found) > 0.5  # the noise of 19 slopes leaves 0.56 of the 0.6


def test_the_holes_of_a_row_agree(rng):
    side = rng.choice([-1, 1], 500)
    table = pd.DataFrame({"x": side + rng.normal(0, 0.1, 500), "noise": rng.normal(size=500)})
    table["side"] = np.where(side > 0, "right", "left")
    table.loc[:99, ["x", "side"]] = np.nan
    drawn = rf.complete(table).sample()[0][:100]
    assert np.mean((drawn.x > 0) == (drawn.side == "right")) > 0.95
    assert 0.3 < np.mean(drawn.x > 0) < 0.7


def test_draws_carry_the_uncertainty_of_the_mean(rng):
    """With 60 values of 1,000, the pooled error of their mean is that of 60, not of 1,000."""
    table = rng.normal(size=(1000, 3))
    table[60:, 0] = np.nan
    drawn = np.array(rf.complete(table).sample(60))[:, :, 0]
    pooled = rf.pool(drawn.mean(axis=1), drawn.var(axis=1, ddof=1) / 1000)
    assert pooled.std_error == pytest.approx(60**-0.5, rel=0.3)


def test_a_slope_is_not_weakened_by_holes_that_depend_on_the_outcome(rng):
    slopes = []
    for _ in range(12):
        x = 0.55 * rng.normal(size=(300, 1)) + 0.84 * rng.normal(size=(300, 9))
        table = np.c_[0.5 * x[:, 0] + 0.5 * x[:, 1] + rng.normal(size=300), x]
        table[rng.logistic(size=300) < table[:, 0] / 1.3 - 0.5, 1] = np.nan
        for drawn in rf.complete(table).sample(4):
            slopes.append(np.linalg.lstsq(np.c_[drawn[:, 1:], np.ones(300)], drawn[:, 0])[0][0])
    assert np.mean(slopes) == pytest.approx(0.5, abs=0.06)


def test_pool_follows_rubins_rules():
    estimates, variances = [[1.0, 5], [2, 5], [3, 5]], [[1.0, 4], [1, 4], [1, 4]]
    found = rf.pool(estimates, variances)
    assert_allclose(found.variance, [1 + 4 / 3, 4])
    assert_allclose(found.df, [2 * (7 / 4) ** 2, np.inf])
    assert_allclose(found.interval()[1][1], 5 + 2 * 1.959964)
    # Barnard and Rubin: 1 / df = 1 / 6.125 + 1 / (11 / 13 * 10 * 3 / 7)
    assert rf.pool(estimates, variances, df=10).df[0] == pytest.approx(2.27779, rel=1e-4)


@pytest.mark.parametrize("given", [([1.0], [1.0]), ([1.0, 2], [1.0]), ([1.0, 2], [1.0, -1])])
def test_pool_refuses_what_it_cannot_combine(given):
    with pytest.raises(ValueError, match="variances"):
        rf.pool(*given)


def test_a_long_tail_is_no_gross_error(rng):
    truth = np.exp(rng.normal(size=(1500, 1)) + rng.normal(size=(1500, 4)))
    table = truth.copy()
    table[:500, 0], table[600, 0] = np.nan, 1e7
    fit = rf.complete(table, noise="student")
    low, high = fit.interval(np.arange(500), 0)
    for filled in (fit.fill(), np.mean(fit.sample(5), axis=0)):
        assert filled[:500, 0].mean() == pytest.approx(truth[500:, 0].mean(), rel=0.25)
    assert np.mean((low <= truth[:500, 0]) & (truth[:500, 0] <= high)) > 0.86
