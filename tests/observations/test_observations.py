import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import rankfill as rf
from problems import from_ratings, ratings
from rankfill import Observations
from rankfill.observations import as_observations

TABLE = np.array([[0.0, np.nan, 2.0], [3.0, 4.0, np.nan]])
ROWS, COLS, VALUES = [0, 0, 1, 1], [0, 2, 0, 1], [0.0, 2.0, 3.0, 4.0]
COO = sp.coo_array((VALUES, (ROWS, COLS)))


def triples(known):
    return list(zip(known.rows.tolist(), known.cols.tolist(), known.values.tolist(), strict=True))


@pytest.mark.parametrize(
    "data",
    [
        TABLE,
        [[0, None, 2], [3, 4, None]],
        np.ma.masked_array(np.nan_to_num(TABLE, nan=np.inf), np.isnan(TABLE)),
        pd.DataFrame(TABLE).assign(name=["a", "b"], day=pd.to_datetime(["2020-01-01", None])),
        pd.DataFrame(TABLE).astype("Int64"),
        pd.DataFrame([[0, None, 2], [3, 4, None]], dtype=object),
        COO,
        COO.tocsr(),
        sp.csc_matrix(COO),
        Observations(ROWS[::-1], np.array(COLS[::-1], float), VALUES[::-1]),
        Observations.from_dense(np.nan_to_num(TABLE, nan=9), observed=~np.isnan(TABLE)),
        Observations.from_dense(TABLE.T).T,
    ],
)
def test_every_form_gives_the_same_entries_zeros_included(data):
    known = as_observations(data)
    assert known.shape == (2, 3)
    assert triples(known) == list(zip(ROWS, COLS, VALUES, strict=True))


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(-3, 3)), min_size=1))
def test_repeats_follow_their_rule(lines):
    groups = {}
    for i, j, value in lines:
        groups.setdefault((i, j), []).append(value)
    columns = list(zip(*lines, strict=True))
    for rule, merge in (("last", lambda values: values[-1]), ("mean", np.mean)):
        expected = [(*place, pytest.approx(merge(groups[place]))) for place in sorted(groups)]
        assert triples(Observations(*columns, duplicates=rule)) == expected
    if all(len(set(values)) == 1 for values in groups.values()):
        assert len(Observations(*columns)) == len(groups)
    else:
        with pytest.raises(ValueError, match=r'position \(\d, \d\).*duplicates="mean"'):
            Observations(*columns)


def test_the_mean_of_repeats_is_weighted():
    known = Observations([0, 0], [0, 0], [1, 5], weights=[3, 1], duplicates="mean")
    assert (known.values.tolist(), known.weights.tolist()) == ([2.0], [2.0])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Observations([0, -1], [0, 1], [1, 2]), r"rows\[1\] is -1.*negative"),
        (lambda: Observations([0, 1], [0.5, 1], [1, 2]), r"cols\[0\] is 0.5.*whole"),
        (lambda: Observations([0, 5], [0, 1], [1, 2], (3, 3)), r"rows\[1\] is 5.*below 3"),
        (lambda: Observations([2**40], [0], [1]), "from_frame"),
        (lambda: Observations(["a"], [0], [1]), r"rows\[0\].*'a'"),
        (lambda: Observations([0, 1], [0, 1], [1]), r"rows \(2,\), cols \(2,\), values \(1,\)"),
        (lambda: Observations([0, 1], [0, 3], [1, np.inf]), "row 1, column 3 is inf"),
        (lambda: Observations([0, 1], [0, 3], [np.nan, 1]), "row 0, column 0 is nan"),
        (lambda: Observations([0, 1], [0, 1], [1, 2j]), r"values\[1\] is complex"),
        (lambda: Observations([0], [0], [1], weights=[-1]), r"weights\[0\].*negative"),
        (lambda: Observations([0], [0], [1], weights=[0]), "all weights are zero"),
        (lambda: Observations([0], [0], [1], (10**12, 1)), "number of rows"),
        (lambda: Observations([0], [0], [1], duplicates="sum"), "duplicates must be"),
        (lambda: as_observations([[1, 2], [3, "x"]]), r"data\[1, 1\].*'x'"),
        (lambda: as_observations([[1, 2], [3]]), "differ in length"),
        (lambda: as_observations([1, 2]), "two dimensions"),
        (lambda: as_observations(COO.tobsr()), "BSR"),
        (lambda: as_observations(COO.todia()), "DIA"),
        (lambda: as_observations(sp.coo_array(([1, 2], ([0, 0], [0, 0])))), "both 1.0 and 2.0"),
        (lambda: as_observations(ratings()), "from_frame"),
        (lambda: as_observations(pd.DataFrame({"a": [1, "oops", None]})), "'a' holds 'oops'"),
        (lambda: as_observations(pd.DataFrame({"a": ["x"]})), "no numeric column"),
        (lambda: Observations.from_dense(TABLE, observed=np.ones((2, 3))), "boolean"),
        (lambda: Observations.from_dense(TABLE, observed=np.ones((2, 3), bool)), "column 1 is nan"),
        (lambda: from_ratings(ratings().rename(columns={"film": "f"})), "no column named 'film'"),
        (lambda: from_ratings(ratings().assign(user=None)), "no row label at index 0"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_labels_are_never_positions_nor_merged():
    frame = pd.DataFrame(
        {"user": ["007", "7", "NA", "7"], "film": [7, 1_000_003, 7, 7], "stars": [1, 2, 3, None]}
    )
    for each in (frame, frame.astype({"user": "category", "film": "category"})):
        known = from_ratings(each)
        assert known.row_labels.tolist() == ["007", "7", "NA"]
        assert known.col_labels.tolist() == [7, 1_000_003]
        assert triples(known) == [(0, 0, 1), (1, 1, 2), (2, 0, 3)]


def test_later_changes_to_the_input_do_not_reach_the_observations():
    values = np.array(VALUES)
    known = Observations(ROWS, COLS, values)
    values[:] = 9
    assert_array_equal(known.values, VALUES)
    assert not known.values.flags.writeable


@pytest.mark.parametrize("fraction", [0.1, 0.9])
def test_a_split_leaves_every_line_an_entry(rng, fraction):
    known = rf.Observations.from_dense(np.where(rng.random((200, 150)) < 0.02, 1.0, np.nan))
    train, test = known.split(fraction)
    assert sorted(triples(train) + triples(test)) == triples(known)
    assert set(train.rows) == set(known.rows)
    assert set(train.cols) == set(known.cols)
    assert 0.5 * fraction < len(test) / len(known) <= fraction + 0.01


def test_a_split_takes_its_share_of_the_entries_that_have_weight(rng):
    weights = rng.random((100, 100)) < 0.15
    _, test = Observations.from_dense(np.ones((100, 100)), weights=weights).split(0.2)
    assert len(test) == test.weights.sum() == round(0.2 * weights.sum())


def test_cells_of_a_frame_that_are_not_observed_are_filled():
    frame = pd.DataFrame({"name": ["x", "y"], "a": [2, 3], "b": [-999, 6]})
    known = Observations.from_dense(frame, observed=[[True, False], [True, True]])
    filled = rf.als(known, 1, 0).fill()
    pd.testing.assert_frame_equal(filled, frame.assign(b=[4, 6]))
