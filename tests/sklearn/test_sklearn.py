import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import rankfill as rf
from problems import households

LowRankImputer = rf.sklearn.LowRankImputer
WINE, CULTIVAR = load_wine(return_X_y=True, as_frame=True)
HOLED = WINE.mask(np.random.default_rng(0).random(WINE.shape) < 0.3)


@pytest.mark.filterwarnings("ignore::rankfill.DataWarning")
@parametrize_with_checks([LowRankImputer()])
def test_conventions(estimator, check):
    check(estimator)


def test_in_a_grid_search():
    steps = [
        ("impute", LowRankImputer()),
        ("scale", StandardScaler()),
        ("model", LogisticRegression()),
    ]
    search = GridSearchCV(Pipeline(steps), {"impute__rank": [0, None]}, cv=3).fit(HOLED, CULTIVAR)
    assert search.best_score_ > 0.85


def test_output_as_a_frame_agrees_with_complete():
    filled = LowRankImputer().set_output(transform="pandas").fit_transform(HOLED)
    pd.testing.assert_frame_equal(filled, rf.complete(HOLED).fill(), rtol=1e-6)


def test_new_rows_are_filled_better_than_by_means():
    def error(imputer):
        filled = imputer.fit(HOLED[::2]).transform(HOLED[1::2])
        return np.linalg.norm((filled - WINE[1::2]) / WINE.std())

    assert error(LowRankImputer()) < 0.88 * error(SimpleImputer())


def test_a_marker_for_holes():
    marked = LowRankImputer(missing_values=-200).fit_transform(HOLED.fillna(-200))
    single = LowRankImputer(missing_values=np.float64(-9.9)).fit_transform(
        HOLED.fillna(-9.9).astype("f4")
    )
    assert_allclose(single, marked, rtol=0.02)
    assert_allclose(marked, LowRankImputer().fit_transform(HOLED))


def test_a_mixed_frame_comes_back_without_holes():
    holed, _ = households()
    holed = holed.assign(
        note=[f"note {row}" if row % 3 else None for row in holed.index], blank=np.nan
    )
    imputer = LowRankImputer(add_indicator=True).fit(holed[:300])
    filled = imputer.transform(holed[300:])
    assert not filled.isna().any(axis=None)
    assert list(filled.columns) == list(imputer.get_feature_names_out())
    pd.testing.assert_frame_equal(filled[holed.columns].mask(holed[300:].isna()), holed[300:])
    assert_allclose(filled.missingindicator_region, holed.region[300:].isna())


def test_text_can_mark_holes():
    holed = households()[0][["age", "income", "tenure"]]
    marked = LowRankImputer(missing_values="?").fit_transform(holed.astype(str).fillna("?"))
    pd.testing.assert_frame_equal(marked, LowRankImputer().fit_transform(holed), check_dtype=False)


@pytest.mark.parametrize(("keep", "names"), [(True, ["x0", "x1", "x2"]), (False, ["x0", "x2"])])
def test_an_empty_column_is_zero_or_dropped(keep, names):
    table = np.c_[WINE.alcohol, np.full(len(WINE), np.nan), HOLED.hue]
    imputer = LowRankImputer(keep_empty_features=keep)
    filled = imputer.fit_transform(table)
    assert list(imputer.get_feature_names_out()) == names
    assert np.count_nonzero(filled, axis=0).tolist() == [178, *[0] * keep, 178]
    assert np.isfinite(filled).all()
