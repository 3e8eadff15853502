"""Categories, curved relations and clusters, and new rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import rankfill as rf
from problems import hidden, households, planted, rms

HOLED, TRUTH = households()


def test_a_curve_is_followed(rng):
    x = rng.uniform(-2, 2, (500, 2))
    truth = np.c_[x, np.sin(2 * x[:, 0]) + x[:, 0] * x[:, 1] + rng.normal(0, 0.1, 500)]
    table = truth.copy()
    table[:100, 2] = np.nan
    refined, plain = (rf.complete(table, refine=wanted) for wanted in (None, False))
    assert rms((refined.fill() - truth)[:100, 2]) < 0.3 < 1 < rms((plain.fill() - truth)[:100, 2])
    assert_allclose(refined.predict(np.arange(100), 2), refined.fill()[:100, 2])
    assert (refined.spec.refine, plain.spec.refine) == (True, False)


@pytest.mark.parametrize("seed", range(3))
def test_a_plain_table_keeps_the_formula(seed):
    fit = rf.complete(planted((200, 20), 3, observed=0.7, noise=0.5, seed=seed)[0])
    low_rank = np.outer(fit.row_scale, fit.col_scale) * (fit.u * fit.s @ fit.vt)
    assert fit.spec.refine
    assert_allclose(fit.to_dense(), fit.mean + fit.row_bias[:, None] + fit.col_bias + low_rank)


def test_hundreds_of_levels_predict_and_are_predicted(rng):
    towns, level = rng.normal(size=(200, 3)), rng.integers(200, size=2400)
    truth = pd.DataFrame(towns[level] + rng.normal(0, 0.05, (2400, 3))).assign(
        town=level.astype(str)
    )
    table = truth.copy()
    table.loc[:199, "town"], table.loc[200:399, 0] = None, np.nan
    filled = rf.complete(table).fill()
    assert np.mean(filled.town[:200] == truth.town[:200]) > 0.85
    assert rms((filled[0] - truth[0])[200:400]) < 0.12


def test_probabilities_are_calibrated():
    holed, truth = households(1500, seed=1)
    found, holes = rf.complete(holed).probabilities("region"), holed.region.isna()
    assert list(found.columns) == ["west", "north", "east", "south"]
    assert_allclose(found.sum(axis=1), 1)
    assert_array_equal(found[~holes], pd.get_dummies(truth.region)[~holes])
    right = (found.idxmax(axis=1) == truth.region)[holes].mean()
    assert 0.55 < right == pytest.approx(found.max(axis=1)[holes].mean(), abs=0.06)


def test_a_category_that_nothing_predicts_gets_its_shares(rng):
    table = pd.DataFrame(rng.normal(size=(400, 3))).assign(
        coin=rng.choice(["h", "t"], 400, p=[0.7, 0.3])
    )
    table.loc[:99, "coin"] = None
    assert rms(rf.complete(table).probabilities("coin").h[:100] - 0.7) < 0.07


def test_categories_alone(rng, tmp_path):
    a, b = rng.integers(3, size=(2, 300))
    truth = pd.DataFrame(
        {"a": a, "b": b, "c": rng.integers(2, size=300), "sum": (a + b) % 3}
    ).astype(str)
    table = truth.copy()
    table.loc[:39, "sum"] = None
    fit = rf.complete(table)
    fit.save(tmp_path / "model")
    for filled in (fit.fill(), fit.sample()[0], rf.load(tmp_path / "model").transform(table)):
        assert np.mean((filled == truth)["sum"][:40]) > 0.9


def test_a_wide_table_fills_its_category_from_the_scores(rng):
    numbers = planted((80, 300), 2, noise=0.3, observed=1)[0]
    truth = np.where(numbers[:, :20] @ numbers[0, :20] > 0, "ill", "well")
    table = pd.DataFrame(hidden(numbers, 0.2, rng)[0]).assign(state=truth)
    table.loc[:19, "state"] = None
    fit = rf.complete(table)
    for filled in (fit.fill(), fit.transform(table[:20])):
        assert np.mean(filled.state[:20] == truth[:20]) >= 0.85
    new = table[:19:-1].assign(state=None).reset_index(drop=True)  # under the labels of other rows
    assert np.mean(fit.probabilities("state", data=new).idxmax(axis=1) == truth[:19:-1]) >= 0.85


def test_new_rows_match_by_name_and_keep_new_levels():
    fit, (new, truth) = rf.complete(HOLED), households(seed=2)
    filled = fit.transform(new)
    assert rms((filled.age - truth.age)[new.age.isna()]) < 0.65 * truth.age.std()
    assert_frame_equal(fit.transform(new.iloc[:, ::-1]), filled.iloc[:, ::-1])
    assert_frame_equal(fit.transform(new[:1]), filled[:1], rtol=1e-4)
    odd = new[:3].assign(tenure=["squats", None, "owns"], region=np.nan)
    assert fit.transform(odd).tenure[0] == "squats"
    assert fit.transform(odd).region.isin(truth.region).all()


def test_a_loaded_fit_does_all_that_the_fit_did(tmp_path):
    fit = rf.complete(HOLED.assign(band=pd.cut(HOLED.age, 3)))
    data, cells = HOLED.assign(band=pd.cut(HOLED.age, 3)), (np.arange(400), "income")
    fit.save(tmp_path / "model")
    loaded = rf.load(tmp_path / "model")
    assert (repr(loaded), loaded.spec) == (repr(fit), fit.spec)
    assert_array_equal(loaded.interval(*cells), fit.interval(*cells))
    assert_frame_equal(loaded.fill(data), fit.fill())
    assert_frame_equal(loaded.transform(data[:50]), fit.transform(data[:50]))
    assert_frame_equal(loaded.sample(data=data)[0], fit.sample()[0])
    assert_frame_equal(loaded.probabilities("region", data=data), fit.probabilities("region"))
    assert_frame_equal(loaded.summary(), fit.summary())


def test_any_number_of_threads_gives_the_same_bits():
    one, three = (rf.complete(HOLED, n_threads=count).fill() for count in (1, 3))
    assert_frame_equal(one, three, check_exact=True)


def test_a_thin_column_is_learned_from_a_sample_of_the_rows(rng, monkeypatch):
    monkeypatch.setattr("rankfill.completion.tables.assemble._MOST_ROWS", 300)
    monkeypatch.setattr("rankfill.model.tables.refinement._BLOCK", 2000)
    x = rng.uniform(-2, 2, (4000, 2))
    table = np.c_[x, x[:, 0] ** 2]
    table[100:, 2] = np.nan
    assert rms(rf.complete(table).fill()[:, 2] - x[:, 0] ** 2) < 0.3 * np.std(x[:, 0] ** 2)


def test_a_file_of_version_2_keeps_its_refinement():
    folder = Path(__file__).parents[2] / "data"
    fit, expected = (
        rf.load(folder / "version2_mixed.rf"),
        pd.read_csv(folder / "version2_mixed.csv"),
    )
    holed = expected.mask(np.eye(3, dtype=bool).repeat(2, axis=0))
    assert "refined" in repr(fit)
    assert_frame_equal(fit.transform(holed), expected, rtol=1e-3)
