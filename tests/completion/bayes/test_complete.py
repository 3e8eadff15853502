from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_wine

import rankfill as rf
from problems import error, from_ratings, planted, ratings


def hide(truth, seed=0):
    hidden = np.random.default_rng(seed).random(truth.shape) < 0.3
    return np.where(hidden, np.nan, truth), hidden


@pytest.mark.parametrize("condition", [1, 100])
@pytest.mark.parametrize("seed", range(3))
def test_exact_recovery_finds_the_rank(condition, seed):
    table, truth = planted((300, 300), 5, observed=0.1, condition=condition, seed=seed)
    fit = rf.complete(table)
    assert fit.rank == 5
    assert error(fit.to_dense(), truth) < 1e-6


def test_the_rank_grows_past_the_first_offer():
    table, truth = planted((400, 300), 45, observed=0.8, noise=1.0)
    fit = rf.complete(table)
    assert fit.rank == 45
    assert fit.noise == pytest.approx(1.0, rel=0.05)
    assert error(fit.to_dense(), truth) < 1.02 * error(rf.als(table, 45, 1).to_dense(), truth)


@pytest.mark.parametrize(
    ("shape", "observed"), [((300, 300), 0.1), ((200, 100), 0.7), ((500, 12), 0.7)]
)
def test_pure_noise_gets_rank_zero(rng, shape, observed):
    noise = rng.normal(3, 2, shape)
    known = rng.random(shape) < observed
    fit = rf.complete(np.where(known, noise, np.nan))
    assert fit.rank == 0
    assert error(fit.to_dense()[~known], noise[~known]) < 1.01 * error(
        noise[known].mean(), noise[~known]
    )


@pytest.mark.parametrize(("load", "limit"), [(load_wine, 0.80), (load_breast_cancer, 0.45)])
def test_real_tables_in_raw_units_and_their_intervals(load, limit):
    truth, errors, covered = load().data, [], []
    for seed in range(4):
        table, hidden = hide(truth, seed)
        fit = rf.complete(table)
        errors.append(((fit.fill() - truth) / truth.std(axis=0))[hidden])
        low, high = fit.interval(*np.nonzero(hidden))
        covered.append((low <= truth[hidden]) & (truth[hidden] <= high))
    assert np.sqrt(np.mean(np.concatenate(errors) ** 2)) < limit
    assert 0.87 < np.concatenate(covered).mean() < 0.93


def test_neither_units_nor_orientation_matter(rng):
    complete = partial(rf.complete, refine=False)
    truth = load_wine().data
    table, _ = hide(truth)
    filled, deviations = complete(table).fill(), truth.std(axis=0)
    units = 10.0 ** rng.integers(-9, 10, 13)
    offsets = 1e4 * units * rng.normal(size=13)
    others = (
        (complete(table * units + offsets).fill() - offsets) / units,
        complete(table.T).fill().T,
    )
    for other in others:
        assert np.sqrt(np.mean(((other - filled) / deviations) ** 2)) < 0.04


def test_a_constant_column_stays_constant():
    table, truth = planted((80, 12), 2, observed=0.8, noise=0.05)
    table[:, 4], truth[:, 4] = table[:, 4] * 0 + 7.1, 7.1
    filled = rf.complete(table).fill()
    assert_array_equal(filled[:, 4], 7.1)
    assert error(filled, truth) < 0.05


def test_ratings_beat_tuned_als_and_stay_on_their_scale():
    train, test = from_ratings(ratings(300, 200)).split(0.2)
    fit = rf.complete(train)
    tuned = min(rf.als(train, 10, lam, bias=True).evaluate(test).rmse for lam in (3, 5, 8, 12))
    assert fit.evaluate(test).rmse < tuned
    assert (fit.rank, fit.bounds) == (2, (1, 5))
    assert (fit.to_dense().min(), fit.to_dense().max()) == (1, 5)
    assert rf.complete(train, bounds=(None, None)).to_dense().max() > 5


def test_who_rated_what_is_information(rng):
    """Each group watches films of its own, and the groups disagree on the few that both watch."""
    group, shelf = rng.choice([-1, 1], 600), np.repeat([-1, 1, 0], [100, 100, 20])
    chance = np.where(shelf == 0, 0.05, 0.1 * (group[:, None] == shelf))
    truth = np.outer(group, (shelf == 0) * np.resize([-1, 1], 220))
    known = rng.random(truth.shape) < chance
    fit = rf.complete(np.where(known, truth + rng.normal(0, 0.3, truth.shape), np.nan))
    silent = ~known[:, shelf == 0].any(axis=1)
    assert error(fit.to_dense()[silent][:, shelf == 0], truth[silent][:, shelf == 0]) < 0.5


def test_rank_and_bounds_pin_things_down():
    table, _ = planted((80, 60), 5, noise=0.1)
    fit = rf.complete(table, rank=2, bounds=(-1, None))
    assert fit.rank == 2
    assert fit.to_dense().min() == -1
    assert np.nanmin(fit.fill()) == np.nanmin(table)
    with pytest.raises(ValueError, match="bounds"):
        rf.complete(table, bounds=(2, 1))


@pytest.mark.parametrize("transposed", [False, True])
def test_side_information_serves_lines_without_entries(rng, transposed):
    features = rng.normal(size=(200, 4)) * [1, 100, 1e-3, 1] + 5
    standard = (features - 5) / [1, 100, 1e-3, 1]
    truth = standard[:, :3] @ rng.normal(size=(3, 50)) + 2 * standard[:, 3:]
    table = np.where(rng.random(truth.shape) < 0.3, truth + rng.normal(0, 0.2, truth.shape), np.nan)
    table[:20] = np.nan
    if transposed:
        dense = rf.complete(table.T, col_features=features).to_dense().T
    else:
        fit = rf.complete(table, row_features=features)
        dense = fit.to_dense()
        assert_allclose(
            fit.transform(table[:20], row_features=features[:20]), dense[:20], atol=1e-3
        )
        with pytest.raises(ValueError, match="4 features, but got 0"):
            fit.transform(table[:20])
    assert error(dense[:20], truth[:20]) < 0.1


def test_labelled_side_information_adds_its_lines():
    frame = ratings()
    harshness = frame.groupby("user")[["stars"]].mean()
    features = pd.concat([harshness, pd.DataFrame({"stars": [2.0, 4.5]}, ["grump", "fan"])]).iloc[
        :2:-1
    ]
    fit = rf.complete(from_ratings(frame), row_features=features)
    grump, fan = fit.predict([["grump"], ["fan"]], fit.col_labels).mean(axis=1)
    assert fan - grump > 1.5


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (np.ones((3, 2)), "3 rows, but needs 40"),
        (np.full((40, 1), np.nan), r"row_features\[0, 0\] is nan"),
    ],
)
def test_bad_side_information(features, message):
    with pytest.raises(ValueError, match=message):
        rf.complete(planted((40, 30), 2)[0], row_features=features)


def test_a_refit_after_more_ratings_is_quick_and_as_good():
    frame = ratings(300, 200)
    test, frame = from_ratings(frame[:1000]), frame[1000:]
    old = frame[(frame.user > "u005") & (frame.film > 5000)][500:]
    cold = rf.complete(from_ratings(frame))
    warm = rf.complete(from_ratings(frame), init=rf.complete(from_ratings(old)))
    assert warm.n_iter < 0.6 * cold.n_iter
    assert warm.evaluate(test).rmse < 1.01 * cold.evaluate(test).rmse


@pytest.mark.parametrize(("shape", "observed"), [((300, 20), 0.6), ((900, 800), 0.05)])
def test_intervals_and_samples_cover_new_measurements(rng, shape, observed):
    table, truth = planted(shape, 4, observed, noise=0.5)
    fresh, holes = truth + rng.normal(0, 0.5, shape), np.isnan(table)
    fit = rf.complete(table)
    for level in (0.5, 0.9, 0.999):
        low, high = fit.interval(*np.nonzero(holes), level)
        assert np.mean((low < fresh[holes]) & (fresh[holes] < high)) == pytest.approx(
            level, abs=0.04
        )
    first, second = fit.sample(2)
    assert_array_equal(first[~holes], table[~holes])
    assert np.std((first - second)[holes]) == pytest.approx(
        np.std((first - fresh)[holes]), rel=0.08
    )
    assert_array_equal(fit.sample(1)[0], first)


def test_an_unknown_label_gets_a_wider_interval():
    fit = rf.complete(from_ratings(ratings()), bounds=(None, None))
    with pytest.warns(rf.DataWarning, match="1 row label"):
        low, high = fit.interval(["u001", "nobody"], 7)
    assert high[1] - low[1] > 1.2 * (high[0] - low[0])


def test_fill_keeps_all_but_the_holes_of_a_frame():
    table, _ = planted((30, 4), 1, observed=0.8, noise=0.1)
    frame = pd.DataFrame(table, [f"r{i % 29}" for i in range(30)], list("abcd")).astype(
        {"b": "float32"}
    )
    frame["c"] = frame["c"].round().astype("Int64")
    frame.insert(1, "name", ["x", None] * 15)
    frame["day"], frame["count"] = pd.date_range("2020", periods=30), np.arange(30) + 2**60
    filled = rf.complete(frame).fill()
    assert not filled[list("abcd")].isna().any().any()
    pd.testing.assert_frame_equal(filled.mask(frame.isna()), frame, check_exact=True)


@pytest.mark.parametrize("seed", range(8))
def test_one_column_in_large_units_does_not_leak_into_a_sparse_table(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(20, 40))
    truth[:, -1] = 5e4 + 1e4 * truth[:, -1]
    known = (rng.random(truth.shape) < 0.2) | np.tile(np.eye(20, dtype=bool), 2)
    assert np.abs(rf.complete(np.where(known, truth, np.nan)).fill()[:, :-1]).max() < 10


@pytest.mark.parametrize("seed", range(8))
def test_a_duplicated_column_does_not_collapse_the_intervals(seed):
    truth, _ = planted((200, 5), 2, observed=1, noise=1, seed=seed)
    truth[:, 4] = truth[:, 0]
    hidden = np.random.default_rng(seed).random(truth.shape) < 0.5
    hidden[hidden.all(axis=1), 1] = False
    low, high = rf.complete(np.where(hidden, np.nan, truth)).interval(*np.nonzero(hidden))
    assert np.mean((low <= truth[hidden]) & (truth[hidden] <= high)) > 0.75


def test_skewed_counts_stay_counts(rng):
    counts = rng.poisson(np.exp(planted((500, 20), 2)[1]))
    fit = rf.complete(hide(counts)[0])
    assert fit.fill().min() == 0
    assert np.all(fit.row_scale == 1)


def test_transform_agrees_on_noise_free_rows_with_few_entries():
    table, _ = planted((120, 6), 2, observed=0.65, seed=1)
    fit = rf.complete(table[~np.isnan(table).all(axis=1)])
    assert_allclose(fit.transform(fit.data), fit.fill(), atol=0.05)
    assert fit.transform(table[:0]).shape == (0, 6)


class TestASmallTable:
    table, truth = (each + 3 for each in planted((40, 8), 2, observed=0.7, noise=0.1))

    def test_init_from_other_units_or_a_higher_rank(self):
        fit = rf.complete(self.table)
        assert (
            error(rf.complete(self.table + 100, init=fit).to_dense() - 100, fit.to_dense()) < 0.01
        )
        assert rf.complete(self.table, rank=1, init=fit).rank == 1

    def test_one_heavy_weight(self):
        weights = np.ones(self.table.shape)
        weights.flat[np.nanargmax(self.table)] = 1e4
        fit = rf.complete(rf.Observations.from_dense(self.table, weights=weights))
        assert error(fit.to_dense(), self.truth) < 0.06

    def test_a_feature_that_was_constant_is_ignored(self):
        fit = rf.complete(self.table, row_features=np.c_[np.full(40, 0.1), self.truth[:, 0]])
        filled = fit.transform(self.table[:1], row_features=[[0.2, self.truth[0, 0]]])
        assert_allclose(filled, fit.fill()[:1], atol=1e-3)

    def test_frames_with_other_columns_or_several_levels_of_labels(self):
        frame = pd.DataFrame(
            self.table, pd.MultiIndex.from_product([range(20), list("xy")]), list("abcdefgh")
        )
        fit = rf.complete(frame)
        assert fit.predict([(1, "x")], "a") == pytest.approx(fit.to_dense()[2, 0])
        assert fit.predict((1, "y"), "a") == pytest.approx(fit.to_dense()[3, 0])
        with pytest.raises(ValueError, match="knows none of these columns"):
            fit.transform(frame.rename(columns=str.upper))
