"""`lda` as a scikit-learn classifier and transformer."""

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.decomposition.lda import lda
from rankfill.sklearn.projection import Projection, sound


class LDA(ClassifierMixin, Projection):  # type: ignore[misc]
    """A stand-in for scikit-learn's `LinearDiscriminantAnalysis`, with its attributes.

    Parameters
    ----------
    n_components, shrinkage, priors, n_threads
        As for `rankfill.lda`. Shrinkage is towards the diagonal, so unlike scikit-learn's it does not
        depend on the units. There is no `covariance_estimator`.
    store_covariance : bool
        Keep the pooled covariance within classes, before shrinkage, as `covariance_`.
    solver, tol
        Accepted and not used.

    Examples
    --------
    >>> LDA().fit([[0], [1], [5], [6]], ["low", "low", "high", "high"]).predict([[2], [4]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: Any = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        *,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.store_covariance = store_covariance
        self.tol = tol
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any) -> Self:
        checks.choice("solver", self.solver, ("svd", "lsqr", "eigen"))
        X, y = validate_data(
            self, sound(X), y, dtype=[np.float64, np.float32], ensure_min_samples=2
        )
        check_classification_targets(y)
        options = {name: getattr(self, name) for name in ("shrinkage", "priors", "n_threads")}
        self.model_ = found = lda(X, y, self.n_components, **options)
        self.classes_, self.means_, self.priors_ = found.classes, found.class_means, found.priors
        self.xbar_ = found.mean
        self.scalings_ = found.directions
        self.components_ = found.components
        self.explained_variance_ratio_ = found.explained_variance_ratio
        weights, offsets = found.linear_rule()
        self.coef_, self.intercept_ = weights.T, offsets - found.mean @ weights
        if len(found.classes) == 2:
            self.coef_, self.intercept_ = np.diff(self.coef_, axis=0), np.diff(self.intercept_)
        if self.store_covariance:
            groups = np.searchsorted(found.classes, y).astype(np.int32)
            self.covariance_ = kernels.scatter(X, np.ascontiguousarray(self.means_), groups) / len(
                X
            )
        return self

    def transform(self, X: Any) -> Array:
        X = self._samples(X, False)
        return self.model_.transform(X)

    def decision_function(self, X: Any) -> Array:
        scores = self._class_scores(X)
        return np.asarray(scores[:, 1] - scores[:, 0]) if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> Array:
        best = self._class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_log_proba(self, X: Any) -> Array:
        return np.asarray(log_softmax(self._class_scores(X), axis=1))

    def predict_proba(self, X: Any) -> Array:
        return np.asarray(np.exp(self.predict_log_proba(X)))

    def _class_scores(self, X: Any) -> Array:
        X = self._samples(X, False)
        return self.model_.decision_function(X)
