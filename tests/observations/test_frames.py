"""Frames of any library give what the same pandas frame gives, and come back in their own type."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import from_ratings, planted, ratings
from rankfill.observations.adapters.tables import as_table

VALUES = planted((30, 4), 1, observed=0.85, noise=0.1)[0].round(2)
NUMBERS = pd.DataFrame(VALUES, columns=list("abcd"))
MIXED = NUMBERS.assign(
    note=[f"line {row}" if row % 3 else None for row in range(30)],
    day=pd.date_range("2024-01-01", periods=30),
    user_id=pd.array([2**60 + 1, None, 5] * 10, "Int64"),
)
FILLED = rf.complete(NUMBERS).fill()
LIBRARIES = {
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "batch": pa.RecordBatch.from_pandas,
}


@pytest.fixture(params=LIBRARIES)
def convert(request):
    return LIBRARIES[request.param]


def test_a_wide_table_comes_back_in_its_own_type(convert):
    table = convert(MIXED)
    fit = rf.complete(table)
    for result in (fit.fill(), fit.transform(table), fit.sample()[0]):
        assert (type(result), result.schema) == (type(table), table.schema)
        assert all(result[name].equals(table[name]) for name in ("note", "day", "user_id"))
        assert not result.to_pandas()[list("abcd")].isna().any(axis=None)
    assert_array_equal(fit.fill().to_pandas()[list("abcd")], FILLED)


def test_a_long_table_is_never_a_matrix_of_three_columns(convert):
    frame = ratings(30, 20)
    table = convert(frame)
    with pytest.raises(ValueError, match="from_frame"):
        rf.complete(table)
    fit, expected = (rf.als(from_ratings(each), 1, 1) for each in (table, frame))
    assert_array_equal(
        fit.predict(table["user"], table["film"]), expected.predict(frame.user, frame.film)
    )
    filled = fit.fill()
    assert isinstance(filled, pl.DataFrame if isinstance(table, pl.DataFrame) else pa.Table)
    pd.testing.assert_frame_equal(
        filled.to_pandas().set_index("user"),
        expected.fill().rename(columns=str),
        check_names=False,
    )
    chunks = rf.Observations.from_chunks(
        [table[:50], table[50:]], row="user", col="film", value="stars"
    )
    assert_array_equal(chunks.values, from_ratings(frame).values)


def test_whole_matrix_methods_take_any_table(convert):
    table = convert(FILLED)
    assert_allclose(rf.svd(table, 2).s, rf.svd(FILLED, 2).s)
    found = rf.pca(table, 2)
    assert found.columns.tolist() == list("abcd")
    assert_allclose(found.transform(convert(FILLED[list("dcba")])), rf.pca(FILLED, 2).scores)
    assert_allclose(rf.robust_pca(table, 1).to_dense(), rf.robust_pca(FILLED, 1).to_dense())


def test_applications_take_any_table(convert):
    counts = pd.DataFrame([[8, 2], [1, 9]], columns=["wet", "dry"])
    assert rf.estimate_transitions(counts=convert(counts)).states.tolist() == ["wet", "dry"]
    points = {"p": (0, 0), "q": (3, 0), "r": (0, 4), "s": (3, 4)}
    edges = [
        (i, j, np.hypot(*np.subtract(points[i], points[j])))
        for i in points
        for j in points
        if i < j
    ]
    anchors = pd.DataFrame([(name, *points[name]) for name in "pqr"], columns=["node", "x", "y"])
    found = rf.localize(convert(pd.DataFrame(edges, columns=list("ijd"))), anchors=convert(anchors))
    assert_allclose(found.positions, list(points.values()), atol=1e-5)


def test_a_table_without_an_index_is_labelled_by_its_key_column(convert):
    table = convert(pd.DataFrame({"user": [7, 3], "age": [20.0, 30.0]}))
    cells, rows, cols = as_table("features", table, "user")
    assert (cells.tolist(), rows.tolist(), cols.tolist()) == ([[20], [30]], [7, 3], ["age"])
    assert as_table("features", table).row_labels is None


def test_floats_and_integers_keep_their_types(convert):
    frame = NUMBERS.astype({"a": np.float32}).assign(b=(9 * NUMBERS.b).round().astype("Int16"))
    filled = pa.table(rf.complete(convert(frame)).fill())
    assert filled.schema.types[:2] == [pa.float32(), pa.int16()]
    assert_allclose(
        filled.to_pandas(ignore_metadata=True), rf.complete(frame).fill().astype(float), 1e-6
    )


@pytest.mark.parametrize("dtype", ["Float64", "Int64", "int64[pyarrow]"])
@pytest.mark.parametrize("library", ["pandas", *LIBRARIES])
def test_a_column_with_no_value_stays_null_in_its_own_type(library, dtype):
    frame = (NUMBERS * [1, 30, 900, 5]).assign(spare=pd.array([None] * 30, dtype))
    table = LIBRARIES.get(library, pd.DataFrame)(frame)
    with pytest.warns(rf.DataWarning, match="spare"):
        filled = pa.table(rf.complete(table).fill())
    assert [column.null_count for column in filled.columns] == [0, 0, 0, 0, 30]
    assert filled["spare"].type == pa.table(table)["spare"].type


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match="collect"):
        rf.complete(pl.from_pandas(NUMBERS).lazy())


@pytest.mark.parametrize("absent", [np.nan, 0.0])
def test_sparse_columns_are_filled(absent):
    dtype = pd.SparseDtype(float, absent)
    pd.testing.assert_frame_equal(rf.complete(NUMBERS.astype(dtype)).fill(), FILLED.astype(dtype))


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_decimals_are_filled_at_their_scale(library):
    prices = [None if np.isnan(value) else Decimal(f"{value:.2f}") for value in NUMBERS.a]
    column = pd.array(prices, pd.ArrowDtype(pa.decimal128(7, 2)))
    table = LIBRARIES.get(library, pd.DataFrame)(NUMBERS.assign(a=column))
    filled = pa.table(rf.complete(table).fill())["a"]
    assert filled.type == pa.decimal128(7, 2)
    assert filled.to_pylist() == [Decimal(f"{value:.2f}") for value in FILLED.a]


@pytest.mark.parametrize(
    ("name", "values", "measured"),
    [
        ("n", np.arange(30), False),
        ("n", np.arange(501.0, 531), False),
        ("PassengerId", np.arange(30)[::-1] * 7, False),
        ("zip_code", [2134, np.nan, 90210] * 10, False),
        ("timestamp", np.arange(30) * 60.5, False),
        ("time", 1_700_000_000 + np.arange(30) * 60, False),
        ("tag", 2024013100 + np.arange(30) % 24, False),
        ("people", 20_240_131 + 1357 * np.arange(30), True),
        ("n", [np.nan, *range(1, 30)], True),
        ("humid", np.arange(30) % 7, True),
        ("pipe ID", np.arange(30) / 8, True),
        ("time", np.arange(30) % 7, True),
    ],
)
def test_counters_identifiers_and_times_are_not_measurements(name, values, measured):
    frame = NUMBERS.assign(**{name: values})
    fit = rf.complete(frame)
    assert (name in fit.col_labels) == measured
    assert rf.Observations.from_dense(frame).shape == (30, 5)
    if not measured:
        pd.testing.assert_frame_equal(fit.fill(), FILLED.assign(**{name: values}))


def test_a_fitted_column_stays_a_measurement_where_new_rows_count_up():
    fit = rf.als(pd.DataFrame(np.outer([3, 1, 4, 7], [1, 2, 5]), columns=list("abc")), 1, 0)
    new = pd.DataFrame({"a": np.arange(1, 11), "b": np.nan, "c": np.nan})
    assert_allclose(fit.transform(new), np.outer(new.a, [1, 2, 5]))
