"""The decompositions as scikit-learn estimators, beside scikit-learn's own exact solvers."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets, decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import parametrize_with_checks

from problems import corrupted, error
from rankfill.sklearn import LDA, PCA, RobustPCA, TruncatedSVD

bundled = pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
SHARED = ("components_", "singular_values_", "explained_variance_", "explained_variance_ratio_")


def load(name):
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-6, atol=1e-7 * np.abs(theirs).max())


@pytest.mark.filterwarnings("ignore::rankfill.DataWarning", "ignore::rankfill.ConvergenceWarning")
@parametrize_with_checks(
    [TruncatedSVD(), PCA(), PCA(1, whiten=True), RobustPCA(), RobustPCA(1), LDA()]
)
def test_conventions(estimator, check):
    check(estimator)


@bundled
@pytest.mark.parametrize("count", [2, 0.99, "mle"])
@pytest.mark.parametrize("whiten", [False, True])
def test_pca(name, count, whiten):
    X = load(name)[0]
    ours, theirs = (
        PCA(count, whiten=whiten),
        decomposition.PCA(count, whiten=whiten, svd_solver="full"),
    )
    close(ours.fit_transform(X), scores := theirs.fit_transform(X))
    for attribute in (*SHARED, "mean_", "n_components_", "n_samples_"):
        close(getattr(ours, attribute), getattr(theirs, attribute))
    assert_allclose(ours.noise_variance_, theirs.noise_variance_, atol=1e-9)
    close(ours.transform(X), scores)
    close(ours.inverse_transform(scores), theirs.inverse_transform(scores))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    if count == 2 and not whiten:
        close(ours.score_samples(X), theirs.score_samples(X))
        close(ours.get_covariance(), theirs.get_covariance())
        close(ours.get_precision(), theirs.get_precision())


@bundled
@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
def test_truncated_svd(name, form):
    X = form(load(name)[0])
    ours, theirs = TruncatedSVD(3), decomposition.TruncatedSVD(3, algorithm="arpack")
    close(ours.fit_transform(X), scores := theirs.fit_transform(X))
    for attribute in SHARED:
        close(getattr(ours, attribute), getattr(theirs, attribute))
    close(ours.transform(X), scores)
    close(ours.inverse_transform(scores), theirs.inverse_transform(scores))


@bundled
def test_lda(name):
    X, y = load(name)
    ours, theirs = (
        model(store_covariance=True).fit(X, y) for model in (LDA, LinearDiscriminantAnalysis)
    )
    scores, expected = ours.transform(X), theirs.transform(X)
    close(scores * (scores * expected).sum(axis=0) / (scores**2).sum(axis=0), expected)
    for attribute in ("explained_variance_ratio_", "means_", "xbar_", "priors_", "covariance_"):
        close(getattr(ours, attribute), getattr(theirs, attribute))
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.01)
    close(ours.decision_function(X), (X @ ours.coef_.T + ours.intercept_).squeeze())


@pytest.mark.parametrize("count", [None, 3])
def test_robust_pca_is_pca_of_the_clean_data(rng, count):
    X, truth, _ = corrupted((300, 80), 3)
    X[rng.random(X.shape) < 0.1] = np.nan
    ours, clean = RobustPCA(count).fit(X[:200] + 3), PCA(3).fit(truth[:200] + 3)
    assert ours.n_components_ == 3
    assert_allclose(ours.components_, clean.components_, atol=1e-5)
    assert_allclose(ours.explained_variance_, clean.explained_variance_, rtol=1e-5)
    assert error(ours.inverse_transform(ours.transform(X + 3)), truth + 3) < 1e-5
