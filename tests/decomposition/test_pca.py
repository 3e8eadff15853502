import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import error, planted


def reference(X, k):
    _, s, vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return s[:k] ** 2 / (len(X) - 1), vt[:k]


@pytest.mark.parametrize("shape", [(30, 5), (3000, 20), (40, 300), (900, 700)])
@pytest.mark.parametrize(
    "form", [np.array, np.asfortranarray, sp.csr_array, sp.csc_matrix, sp.coo_array]
)
def test_every_route(shape, form, backend):
    X = np.maximum(planted(shape, 4, observed=1, noise=0.1)[0], 0)
    found, (variances, vt) = rf.pca(form(X), 3, tol=1e-12, backend=backend), reference(X, 3)
    assert_allclose(found.explained_variance, variances)
    assert_allclose(found.explained_variance_ratio, variances / X.var(axis=0, ddof=1).sum())
    assert_allclose(np.abs(found.components @ vt.T), np.eye(3), atol=1e-5)
    assert_allclose(found.scores, (X - X.mean(axis=0)) @ found.components.T, atol=1e-8)
    assert_allclose(found.transform(form(X)), found.scores, atol=1e-8)
    assert_array_equal(found.components.max(axis=1), np.abs(found.components).max(axis=1))


@pytest.mark.parametrize("shape", [(200, 30), (60, 200), (900, 700)])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("share", [0.1, 0.9, 0.999])
def test_a_share_of_the_variance(rng, shape, form, share):
    X = rng.normal(size=shape) * 0.93 ** np.arange(shape[1])
    ratios = rf.pca(form(X), share).explained_variance_ratio
    assert ratios[:-1].sum() <= share < ratios.sum()


@pytest.mark.parametrize("shape", [(500, 8), (30, 200), (900, 700)])
def test_float32_around_a_large_offset(shape):
    X = (10 * planted(shape, 3, observed=1, noise=0.1)[0] + 1e6).astype(np.float32)
    found = rf.pca(X, 3)
    assert found.scores.dtype == np.float32
    assert_allclose(found.explained_variance, reference(X.astype(float), 3)[0], rtol=1e-4)
    assert_allclose(found.transform(X), found.scores, atol=1e-4 * np.abs(found.scores).max())


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_standardized_loadings_are_correlations(rng, form):
    X = planted((80, 5), 2, observed=1, noise=0.3)[0] * [1e-6, 1, 1e6, 3, 0]
    found = rf.pca(form(X), standardize=True)
    correlations = np.corrcoef(X[:, :4].T, found.scores[:, :4].T)[:4, 4:]
    assert_allclose(found.loadings[:4, :4], correlations, atol=1e-7)
    assert_allclose(found.inverse_transform(found.scores), X, rtol=1e-6, atol=1e-12)


def test_holes(rng):
    whole = planted((400, 20), 3, observed=1, noise=1.0)[0] + 5
    holed = np.where(rng.random(whole.shape) < 0.3, np.nan, whole)
    found, full = rf.pca(holed, 3), rf.pca(whole, 3)
    assert scipy.linalg.subspace_angles(found.components.T, full.components.T).max() < 0.08
    assert_allclose(found.explained_variance_ratio, full.explained_variance_ratio, rtol=0.04)
    assert_allclose(pickle.loads(pickle.dumps(found)).transform(holed), found.scores, atol=0.02)
    # A fit that saw no hole still scores samples that have them, better than by filling in means.
    means = full.transform(np.where(np.isnan(holed), full.mean, holed))
    assert error(full.transform(holed), full.scores) < 0.6 * error(means, full.scores)


@pytest.mark.parametrize("count", [0, 2])
def test_a_sample_of_nothing_but_holes_lies_at_the_mean(rng, count):
    scores = rf.pca(rng.normal(size=(20, 4)), count).transform(np.full((1, 4), np.nan))
    assert_allclose(scores, np.zeros((1, count)), atol=1e-12, strict=True)


def test_columns_are_matched_by_name(rng):
    frame = pd.DataFrame(rng.normal(size=(20, 3)), columns=list("abc"))
    found = rf.pca(frame, 2)
    assert_allclose(found.transform(frame[["c", "a", "b"]]), found.scores)
    with pytest.raises(ValueError, match="no column 'b'"):
        found.transform(frame[["a", "c"]])


def test_a_constant_matrix_explains_nothing():
    found = rf.pca(np.full((9, 3), 0.1), 0.9)
    assert_array_equal(found.explained_variance_ratio, [0])
    assert_allclose(found.inverse_transform(found.scores), 0.1)


def test_a_huge_sparse_matrix_stays_sparse():
    X = sp.coo_array(([3.0, 2, 1], ([0, 1, 2], [0, 1, 2])), (200_000, 200_000))
    assert_allclose(rf.pca(X, 2).singular_values, [3, 2], rtol=1e-4)


@pytest.mark.parametrize(
    ("X", "count", "message"),
    [
        ([[1, 2]], 1, "at least 2 samples"),
        (np.eye(3), 4, "between 0 and 3"),
        (np.eye(3), 1.5, "between 0 and 1"),
        ([[1, 2], [np.inf, 1]], 1, r"X\[1, 0\] is inf"),
        (sp.csr_array([[1, 2], [np.nan, 1]]), 1, r"X\[1, 0\] is nan"),
    ],
)
def test_faults_are_named(X, count, message):
    with pytest.raises(ValueError, match=message):
        rf.pca(X, count)


def classes(rng, m, n):
    y = rng.integers(3, size=m)
    return rng.normal(size=(m, n)) + 2 * rng.normal(size=(3, n))[y], y


def test_lda_solves_the_generalised_eigenproblem_in_any_units(rng, backend):
    X, y = classes(rng, 200, 6)
    within = sum(np.cov(X[y == c].T) * (np.sum(y == c) - 1) for c in range(3))
    values, vectors = scipy.linalg.eigh(np.cov(X.T) * 199 - within, within / 197)
    units = np.geomspace(1e-9, 1e9, 6)
    found = rf.lda((X + 1e3) * units, y, backend=backend)
    assert found.shrinkage == 0
    assert_allclose(found.eigenvalues * 197, values[:-3:-1])
    assert_allclose(np.abs(found.components * units), np.abs(vectors.T[:-3:-1]), atol=1e-9)


def test_lda_ignores_constant_and_repeated_variables(rng):
    X, y = classes(rng, 100, 4)
    padded = np.column_stack([X, X[:, 0], np.full(100, 0.1)])
    found = rf.lda(padded, y)
    assert found.shrinkage == 0
    assert_allclose(np.abs(found.transform(padded)), np.abs(rf.lda(X, y).transform(X)), atol=1e-8)


def test_lda_is_regularised_where_the_scatter_is_singular(rng):
    X, y = classes(rng, 230, 500)
    found = rf.lda(X[:30], y[:30])
    assert found.shrinkage > 0
    assert_array_equal(found.predict(X[30:]), y[30:])
    # A variable that does not vary within classes separates them perfectly.
    X = np.column_stack([rng.normal(size=(230, 2)), y])
    assert_array_equal(rf.lda(X, y).predict(X), y)
