import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer

import rankfill as rf
from problems import from_ratings, hidden, planted, ratings, rms


def spoilt(shape, rank, noise, share, size, seed=0):
    """A table with gross errors, the same without them, and the truth."""
    rng = np.random.default_rng(seed + 100)
    clean, truth = planted(shape, rank, observed=0.6, noise=noise, seed=seed)
    return clean + (rng.random(shape) < share) * rng.normal(0, size, shape), clean, truth


def on_holes(table, truth, **options):
    return rms((rf.complete(table, **options).fill() - truth)[np.isnan(table)])


@pytest.mark.parametrize(
    ("shape", "rank", "noise", "share", "size", "most"),
    [
        ((300, 60), 4, 0.4, 0.03, 20, 1.12),
        ((300, 60), 4, 0.02, 0.05, 2, 1.15),  # within the range of the values
        ((500, 10), 2, 0.4, 0.03, 14, 1.3),  # which a Gaussian fit absorbs whole
        ((900, 100), 6, 1.0, 0.01, 25, 1.12),  # tried on a part first
        ((60, 400), 3, 0.4, 0.03, 20, 1.12),
    ],
)
def test_they_cost_little_more_than_holes_would(shape, rank, noise, share, size, most):
    table, clean, truth = spoilt(shape, rank, noise, share, size)
    assert on_holes(table, truth) < most * on_holes(clean, truth)


@pytest.mark.parametrize("code", [9999, -999, 9.97e36])
@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize("units", [1, np.geomspace(1e-3, 1, 30)], ids=["shared", "own"])
def test_a_code_for_a_hole_that_was_not_marked(code, count, units):
    clean, truth = planted((200, 30), 3, observed=0.7, noise=0.3)
    table = clean * units
    rows = np.flatnonzero(clean[:, 7] == clean[:, 7])[:count]
    table[rows, 7] = code
    fit = rf.complete(table)
    assert rms((fit.fill() / units - truth)[np.isnan(table)]) < 1.1 * on_holes(clean, truth)
    found = fit.outliers()
    assert (sorted(found.rows), set(found.cols), set(found.values)) == (list(rows), {7}, {code})


def test_exact_data_under_gross_errors_is_recovered_exactly():
    table, _, truth = spoilt((150, 60), 3, 0, 0.05, 5)
    fit = rf.complete(table)
    assert (fit.rank, fit.spec.noise) == (3, "student")
    assert_allclose(fit.to_dense(), truth, atol=1e-6)


def test_heavy_tails_that_other_columns_predict_stay_gaussian(rng):
    truth = load_breast_cancer().data
    table, holes = hidden(truth, 0.3, rng)
    chosen, student = rf.complete(table), rf.complete(table, noise="student")
    errors = [rms(((fit.fill() - truth) / truth.std(axis=0))[holes]) for fit in (chosen, student)]
    assert chosen.spec.noise == "gaussian"
    assert errors[0] < errors[1]


@pytest.mark.parametrize(("drawn", "low", "high"), [(3, 4, 4), (8, 5, 16), (np.inf, 30, 256)])
def test_the_tails_are_learned(rng, drawn, low, high):
    table, _ = planted((300, 100), 2, observed=0.8)
    table += 0.3 * rng.standard_t(min(drawn, 1e6), table.shape)
    assert low <= rf.complete(table, noise="student", tol=1e-6).model.likelihood.freedom <= high


def test_new_rows_with_gross_errors():
    table, clean, truth = spoilt((400, 60), 4, 0.4, 0.03, 20)
    errors = [
        rms((rf.complete(each[:300]).transform(each[300:]) - truth[300:])[np.isnan(each[300:])])
        for each in (table, clean)
    ]
    assert errors[0] < 1.15 * errors[1]


def test_intervals_and_draws_hold_for_the_ordinary_cells(rng):
    table, _, truth = spoilt((300, 60), 4, 0.4, 0.03, 20)
    fit, holes = rf.complete(table), np.isnan(table)
    fresh = rng.normal(truth, 0.4)[holes]
    low, high = fit.interval(*np.nonzero(holes))
    assert 0.88 < np.mean((low < fresh) & (fresh < high)) < 0.96
    drawn = fit.sample()[0][holes]
    assert 0.85 < np.mean((low < drawn) & (drawn < high)) < 0.95
    assert "student" in repr(fit)


def test_the_distrusted_cells_come_by_label_and_worst_first(tmp_path):
    frame = ratings(300, 200)
    frame.loc[[5, 50], "stars"] = 55, -300
    fit = rf.complete(from_ratings(frame))
    found = pd.DataFrame(fit.outliers(10)._asdict())
    assert found.iloc[:, :3].to_numpy().tolist() == frame.loc[[50, 5]].to_numpy().tolist()
    assert_allclose(found.predicted, fit.predict(found.rows, found.cols))
    assert found.scores[0] < -found.scores[1] < -10
    fit.save(tmp_path / "model")
    loaded = rf.load(tmp_path / "model")
    assert_array_equal(loaded.outliers(10, data=from_ratings(frame)).scores, found.scores)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_clean_data_has_no_outlier(noise, dtype):
    fit = rf.complete(planted((100, 40), 3, noise=noise)[0].astype(dtype))
    assert (fit.spec.noise, len(fit.outliers().rows)) == ("gaussian", 0)


def test_a_named_solver_has_no_outliers():
    with pytest.raises(ValueError, match="outliers needs a fit from complete"):
        rf.als(np.eye(3), 1, 0.1).outliers()
