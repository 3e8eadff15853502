"""Every choice shows, and an argument overrides each."""

import dataclasses
import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

import rankfill as rf
from problems import from_ratings, hidden, planted, ratings, rms

WINE = hidden(load_wine().data, 0.2, np.random.default_rng(0))[0]
TABLE = planted((80, 60), 3, noise=0.3)[0]
DATA = {
    "columns": WINE,
    "rows": WINE.T,
    "shared": from_ratings(ratings()),
}


def test_each_field_is_an_argument():
    fields = [field.name for field in dataclasses.fields(rf.ModelSpec)]
    assert list(rf.complete(TABLE).spec) == fields
    assert set(fields) < set(inspect.signature(rf.complete).parameters)
    assert rf.als(TABLE, 3, 1).spec is None


@pytest.mark.parametrize("variables", DATA)
def test_a_spec_can_be_passed_back(variables):
    fit = rf.complete(DATA[variables])
    again = rf.complete(DATA[variables], **fit.spec)
    assert fit.spec.variables == variables
    assert dataclasses.replace(again.spec, rank=fit.rank) == fit.spec
    units = np.outer(fit.model.rows.scales, fit.model.cols.scales)
    assert rms((again.to_dense() - fit.to_dense()) / units) < 0.15


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("variables", "columns"),
        ("variables", "rows"),
        ("noise", "student"),
        ("noise_by", "rows"),
        ("rank", 2),
        ("bounds", (None, 1.0)),
        ("pattern", True),
        ("covariance", "diagonal"),
    ],
)
def test_an_argument_overrides_each_choice(name, value):
    default, fit = rf.complete(TABLE), rf.complete(TABLE, **{name: value})
    assert default.spec[name] != fit.spec[name] == value
    assert 0 < rms(fit.to_dense() - default.to_dense()) < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "cols"}, "variables must be one of"),
        ({"noise": 0.1}, "noise must be one of 'gaussian', 'student'"),
        ({"pattern": "yes"}, "pattern must be True"),
        ({"covariance": "none"}, "covariance must be one of"),
        ({"variables": "rows", "noise_by": "columns"}, "noise_by cannot be 'columns'"),
    ],
)
def test_a_bad_choice_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rf.complete(TABLE, **options)


@pytest.mark.parametrize("variables", ["shared", "columns", "rows"])
def test_an_unknown_label_is_predicted_as_an_empty_row_or_column_is(variables):
    frame = ratings(300, 200)
    empty = pd.DataFrame({"user": ["idle"], "film": [3], "stars": [np.nan]})
    with pytest.warns(rf.DataWarning, match="no entry"):
        fit = rf.complete(
            from_ratings(pd.concat([frame, empty])), variables=variables, pattern=True
        )
    users, films = ["u001", "u002", "nobody", "nobody"], [4, 5, 7, 4]
    same = ["u001", "u002", "idle", "idle"], [3, 3, 7, 3]
    with pytest.warns(
        rf.DataWarning, match=r"1 row label \('nobody'\) and 2 column labels"
    ) as heard:
        assert_allclose(fit.predict(users, films), fit.predict(*same), atol=1e-5)
    assert len(heard) == 1
    with pytest.warns(rf.DataWarning, match="does not know"):
        assert_allclose(fit.interval(users, films), fit.interval(*same), rtol=0.02)
    with pytest.warns(rf.DataWarning, match="1 row label"):
        assert_allclose(fit.recommend("nobody")[1], fit.recommend("idle")[1], atol=1e-5)


@pytest.mark.filterwarnings("ignore::rankfill.DataWarning")
@pytest.mark.parametrize("transposed", [False, True])
def test_a_variable_with_no_value_stays_empty_unless_the_scale_is_shared(transposed):
    for table, stays_empty in ((WINE.copy(), True), (TABLE.copy(), False)):
        table[:, 2] = table[5] = np.nan
        fit = rf.complete(table.T if transposed else table)
        holes = np.isnan(fit.fill().T if transposed else fit.fill())
        assert holes.sum() == holes[:, 2].sum() == len(table) * stays_empty
        assert np.isfinite(fit.to_dense()).all()


def test_named_side_features_are_matched_by_name(rng):
    features = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"))
    table = TABLE + 2 * features[["a"]].to_numpy() - features[["c"]].to_numpy()
    fit, new = rf.complete(table, row_features=features), np.full((4, 60), np.nan)
    expected = fit.transform(new, row_features=features[:4])
    assert_allclose(fit.transform(new, row_features=features[list("cab")][:4]), expected)
    assert rms(fit.transform(new, row_features=features[list("cab")][:4].to_numpy()) - expected) > 1
    with pytest.raises(ValueError, match=r"features \['a', 'b', 'c'\], but got \['a', 'b', 'd'\]"):
        fit.transform(new, row_features=features[:4].rename(columns={"c": "d"}))
