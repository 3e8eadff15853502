import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import from_ratings, planted, ratings

FRAME = ratings()
unknown_labels = pytest.mark.filterwarnings("ignore:the fit does not know")


@pytest.fixture(scope="module")
def fit():
    return rf.complete(from_ratings(FRAME), bounds=(None, None))


def unseen_scores(fit, user):
    scores = pd.Series(fit.predict(user, fit.col_labels), fit.col_labels)
    return scores.drop(FRAME.film[FRAME.user == user]).sort_values(ascending=False)


@unknown_labels
def test_lists_are_the_best_unseen_columns(fit):
    everyone, _ = fit.recommend(n=5)
    assert everyone.shape == (150, 5)
    for user in ("u000", "u149", "nobody"):
        films, scores = fit.recommend(user, 5)
        assert films.tolist() == unseen_scores(fit, user).index[:5].tolist()
        assert_allclose(scores, unseen_scores(fit, user).iloc[:5])
    assert_array_equal(fit.recommend(["u149", "u000"], 5)[0], everyone[[-1, 0]])


def test_lists_that_run_out_are_short(fit):
    films, scores = fit.recommend(["u000", "u001"], 10**9)
    for user, own, values in zip(["u000", "u001"], films, scores, strict=True):
        assert own.tolist() == unseen_scores(fit, user).index.tolist()
        assert np.isfinite(values).all()
    assert len(fit.recommend("u000", 0)[0]) == len(fit.recommend("u000", candidates=[])[0]) == 0


def test_candidates(fit):
    unseen, seen = unseen_scores(fit, "u000").index, FRAME.film[FRAME.user == "u000"].iloc[0]
    films, _ = fit.recommend("u000", candidates=[unseen[9], seen, 12345, unseen[3], unseen[9]])
    assert films.tolist() == [unseen[3], unseen[9]]


@unknown_labels
def test_a_new_user_is_served_like_a_known_one_with_the_same_ratings(fit):
    own = FRAME[FRAME.user == "u004"].assign(user="new")
    new = from_ratings(pd.concat([own, own[:1].assign(film=12345)]))
    films, scores = fit.recommend(new_rows=new)
    assert_array_equal(films[0], fit.recommend("u004")[0])
    assert_allclose(scores[0], fit.recommend("u004")[1], atol=0.01)
    filled = fit.transform(new)
    assert filled.shape == (1, 101)
    assert_allclose(filled.loc["new", films[0]], scores[0])
    assert filled.loc["new", 12345] == own.stars.iloc[0]


def test_transform_matches_a_frames_columns_by_name():
    table, _ = planted((60, 8), 2, observed=0.8, noise=0.1)
    frame = pd.DataFrame(table * np.geomspace(1, 1e4, 8), columns=list("abcdefgh"))
    fit = rf.complete(frame)
    pd.testing.assert_frame_equal(fit.transform(frame.iloc[:9, ::-1]), fit.fill().iloc[:9, ::-1])
    with pytest.raises(ValueError, match="7 columns, but the fit has 8"):
        fit.transform(table[:, :7])


def test_clicks_are_refused():
    fit = rf.complete(from_ratings(FRAME.assign(stars=1)))
    with pytest.raises(ValueError, match="all observed values are equal"):
        fit.recommend("u000")


def test_similar_lines(fit):
    low_rank = fit.u * fit.s @ fit.vt
    for similar, labels, lines in (
        (fit.similar_rows, fit.row_labels, low_rank),
        (fit.similar_cols, fit.col_labels, low_rank.T),
    ):
        cosines = lines @ lines[3] / np.linalg.norm(lines, axis=1) / np.linalg.norm(lines[3])
        order = np.argsort(-cosines)[1:5]
        names, found = similar(labels[3], 4)
        assert names.tolist() == labels[order].tolist()
        assert_allclose(found, cosines[order])
    with pytest.raises(ValueError, match="no row 'nobody'"):
        fit.similar_rows("nobody")


@unknown_labels
def test_error_and_ranking_scores_by_hand(fit):
    first, second = (unseen_scores(fit, user).index for user in ("u000", "u001"))
    lines = [
        ("u000", first[1], 5),
        ("u000", first[20], 4),
        ("u000", first[0], 1),
        ("u001", second[0], 5),
        ("u001", 12345, 5),
    ]
    held = pd.DataFrame(lines, columns=FRAME.columns)
    errors = fit.predict(held.user, held.film) - held.stars
    assert_allclose(
        fit.evaluate(from_ratings(held)), [np.sqrt(np.mean(errors**2)), np.abs(errors).mean()]
    )
    gain = 1 / np.log2(3)
    scores = fit.evaluate_ranking(from_ratings(held), 3, relevant=4)
    assert_allclose(scores, [1 / 3, 1 / 2, (gain / (1 + gain) + 1 / (1 + gain)) / 2])


@pytest.mark.parametrize(
    ("rows", "cols", "message"),
    [
        ([0, 3], [0, 0], r"rows\[1\] is 3"),
        (-1, 0, "negative"),
        (0.5, 0, "whole"),
        ("a", 0, "'a'"),
        ([0, 1], [0, 1, 2], "pair up"),
    ],
)
def test_bad_positions(rows, cols, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rf.als(np.eye(3), 1, 0.1).predict(rows, cols)


@pytest.mark.parametrize("film", ["7", 7.5, True, None])
def test_labels_of_the_wrong_type(fit, film):
    with pytest.raises(TypeError, match="column labels are whole numbers"):
        fit.predict("u000", film)
