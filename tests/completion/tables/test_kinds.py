"""What each column is taken for, and that it gets only values that it can hold."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import rankfill as rf
from problems import hidden, households, planted

HOLED, TRUTH = households()
ROWS = np.arange(len(HOLED))


@pytest.fixture(scope="module")
def fit():
    return rf.complete(HOLED)


def test_the_summary_has_each_column(fit):
    summary = fit.summary()
    assert summary.kind.to_dict() == {
        "region": "category",
        "age": "real",
        "balance": "real",
        "income": "positive",
        "savings": "positive",
        "visits": "count",
        "rating": "ordinal",
        "retired": "binary",
        "tenure": "binary",
    }
    assert_array_equal(summary.holes, HOLED.isna().sum())
    assert np.all(summary.error < 0.9 * summary.baseline)
    off = (fit.fill().age - TRUTH.age)[HOLED.age.isna()]
    assert summary.error["age"] == pytest.approx(np.sqrt(np.mean(off**2)), rel=0.25)


def test_fills_and_draws_keep_types_and_known_cells(fit):
    for filled in (fit.fill(), *fit.sample(2), fit.transform(HOLED)):
        assert not filled.isna().any(axis=None)
        assert_frame_equal(filled.mask(HOLED.isna()), HOLED)
        assert set(filled.rating) == {5, 10, 15, 20}
        assert filled[["age", "income", "savings", "visits"]].min(axis=None) >= 0
        assert filled.balance[HOLED.balance.isna()].min() < 0


def test_intervals_keep_to_each_range(fit):
    low, high = fit.interval(ROWS[:, None], ["savings", "rating", "balance"], 0.99)
    assert (low[:, 0].min(), low[:, 1].min(), high[:, 1].max()) == (0, 5, 20)
    assert low[:, 2].min() < HOLED.balance.min()


def test_a_float_gets_the_expected_value_and_its_draws_are_possible():
    table = HOLED.astype({"visits": float, "rating": float, "retired": float})
    fit = rf.complete(table)
    assert fit.fill().retired.between(0, 1).all()
    assert fit.fill().retired.nunique() > 10
    drawn = fit.sample()[0]
    assert set(drawn.retired) == {0, 1}
    assert set(drawn.rating) == {5, 10, 15, 20}
    assert not (drawn.visits % 1).any()


def test_draws_have_a_columns_zeros(fit):
    holes = HOLED.savings.isna()
    zeros = np.mean([drawn.savings[holes] == 0 for drawn in fit.sample(10)])
    assert zeros == pytest.approx(np.mean(TRUTH.savings[holes] == 0), abs=0.05)


@pytest.mark.parametrize("shape", [(300, 12), (60, 100)])
def test_amounts_stay_positive_beside_a_column_of_both_signs(rng, shape):
    truth = np.exp(planted(shape, 2)[1] / 1.5 + rng.normal(0, 0.5, shape))
    truth[:, 0] -= 2
    fit = rf.complete(hidden(truth, 0.2, rng)[0], variables="columns")
    low, _ = fit.interval(np.arange(shape[0])[:, None], np.arange(shape[1]))
    for cells in (fit.fill(), fit.sample()[0], low):
        assert cells[:, 1:].min() >= 0 > cells[:, 0].min()


def test_a_percentage_stays_below_100(rng):
    x = rng.normal(size=300)
    table = np.c_[x, 100 / (1 + np.exp(-2 * x + rng.normal(size=300)))]
    table[x > 1.2, 1] = np.nan
    fit = rf.complete(table)
    assert fit.interval(np.arange(300), 1)[1].max() == 100


def test_exact_recovery_leaves_the_known_range():
    x = np.arange(-3.0, 40)
    table = np.c_[x, 2 * x + 1, -x, x + 0.5]
    holed = np.where((x[:, None] < 0) & [True, True, False, False], np.nan, table)
    assert_allclose(rf.complete(holed).fill(), table, atol=1e-6)


def test_text_identifiers_and_dates_pass_through():
    gaps = ROWS % 9 == 0
    others = pd.DataFrame(
        {
            "name": [f"person {row}" for row in ROWS],
            "customer_id": [f"c{row % 20}" for row in ROWS],
            "born": pd.Timestamp("1990") + pd.to_timedelta(ROWS % 30, "D"),
            "seen": [f"2020-01-{1 + row % 9:02}" for row in ROWS],
            "flag": "yes",
            "tags": [[row % 2] for row in ROWS],
        }
    )
    others = others.mask(np.tile(gaps[:, None], 6)).assign(number=ROWS)
    fit = rf.complete(pd.concat([others, HOLED], axis=1))
    assert_frame_equal(fit.fill()[others.columns], others)
    passed = fit.summary().query("not modelled").kind.tolist()
    assert passed == ["text", "identifier", "time", "time", "one value", "text", "row counter"]
    assert "passes through 'name'" in repr(fit)


def test_kinds_ignore_and_bounds_override():
    chosen = {"kinds": {"rating": "category", "visits": "real"}, "ignore": ["age", "region"]}
    fit = rf.complete(HOLED, **chosen, bounds={"income": (20_000, 50_000)})
    filled = fit.fill()
    assert_frame_equal(filled[["age", "region"]], HOLED[["age", "region"]])
    assert list(fit.probabilities("rating").columns) == [5, 10, 15, 20]
    assert filled.income[HOLED.income.isna()].agg(["min", "max"]).tolist() == pytest.approx(
        [20_000, 50_000]
    )
    assert fit.predict(ROWS, "savings").min() == 0
    assert_frame_equal(fit.transform(HOLED).isna(), filled.isna())
    again = rf.complete(HOLED, **fit.spec)
    assert again.summary().kind.equals(fit.summary().kind)
    assert_array_equal(again.bounds, fit.bounds)


@pytest.mark.filterwarnings("ignore:no entry")
def test_an_arrays_columns_are_named_by_position():
    table = HOLED[["age", "rating", "income", "balance"]].to_numpy(float, na_value=np.nan)
    fit = rf.complete(table, kinds={1: "category"}, ignore=[0], bounds=([30_000, None], None))
    for filled in (fit.fill(), fit.transform(table)):
        assert_array_equal(filled[:, 0], table[:, 0])
        assert set(filled[:, 1]) == {5, 10, 15, 20}
        assert filled[np.isnan(table[:, 2]), 2].min() == 30_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": {"agee": "real"}}, "'agee'.*no such column"),
        ({"ignore": "age"}, "list of columns"),
        ({"kinds": {"age": "number"}}, "kind of 'age'"),
        ({"kinds": {"region": "count"}}, "'region' holds 'west'"),
        ({"kinds": {"balance": "positive"}}, "'balance' holds -"),
        ({"kinds": {"rating": "binary"}}, "4 different values"),
        ({"bounds": {"region": (0, 1)}}, "'region'"),
        ({"bounds": ([0, 1], None)}, "2 items, for 6"),
        ({"refine": "yes"}, "refine must be"),
    ],
)
def test_a_wrong_choice_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rf.complete(HOLED, **options)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_libraries_keep_their_types(fit, convert):
    table = convert(HOLED)
    filled = rf.complete(table).fill()
    assert filled.schema == table.schema
    expected = fit.fill()
    for name in ("region", "rating", "retired", "tenure"):
        assert (
            np.mean(filled.to_pandas()[name].astype(expected[name].dtype) == expected[name]) > 0.97
        )


def test_numbers_among_text_can_be_set_aside():
    table = HOLED.assign(code=HOLED.tenure.astype(object).replace({"owns": 1}))
    assert rf.complete(table, ignore=["code"]).transform(table).code.equals(table.code)
    assert set(rf.complete(table, kinds={"code": "category"}).fill().code) == {1, "rents"}


def test_a_name_does_not_hide_a_flag():
    table = HOLED.rename(columns={"retired": "has_phone", "region": "area_code"})
    assert rf.complete(table, refine=False).summary().modelled.all()


def test_rounding_keeps_to_the_bounds():
    fit = rf.complete(HOLED, bounds={"visits": (0.5, 2.5)})
    for filled in (fit.fill(), fit.sample()[0]):
        assert set(filled.visits[HOLED.visits.isna()]) == {1, 2}


def test_a_boolean_may_come_back_as_floats(fit):
    assert set(fit.transform(HOLED.astype({"retired": float})).retired) == {0, 1}


def test_a_constant_text_is_filled_with_its_value():
    fit = rf.complete(HOLED.assign(country=np.where(ROWS % 5, "Peru", None)), refine=False)
    assert set(fit.fill().country) == set(fit.sample()[0].country) == {"Peru"}


def test_parts_of_a_total_stay_positive_where_it_does_not_determine_them(rng):
    parts = rng.lognormal(size=(300, 3))
    truth = np.c_[parts, parts.sum(axis=1)]
    holes = rng.random(truth.shape) < [0.25, 0.25, 0.25, 0]
    fit = rf.complete(np.where(holes, np.nan, truth))
    alone = holes.sum(axis=1) == 1
    assert_allclose(fit.fill()[alone], truth[alone], atol=0.01)
    assert min(fit.fill().min(), fit.sample()[0].min()) >= 0


def test_an_exact_fit_keeps_to_the_range_if_a_row_is_too_thin_for_it(rng):
    table = hidden(rng.lognormal(size=(80, 2)) @ rng.lognormal(size=(2, 30)), 0.2, rng)[0]
    assert rf.complete(table).bounds is None
    table[0, 1:] = np.nan
    thin = rf.complete(table)
    assert thin.noise < 1e-6
    assert np.min(thin.sample(20)) >= 0 == np.max(thin.bounds[0])
