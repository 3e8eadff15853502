"""`svd` as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.decomposition.samples import Samples
from rankfill.linalg.svd import Iteration
from rankfill.sklearn.projection import Projection, tolerance


class TruncatedSVD(Projection):
    """A stand-in for scikit-learn's `TruncatedSVD`, with its attributes and signs. It does not centre.

    Parameters
    ----------
    tol : float, optional
        As for `rankfill.svd`: 1e-5 by default, and full precision with ``algorithm="arpack"``.
    n_iter, n_oversamples, power_iteration_normalizer
        Accepted and not used, since the iteration runs to its tolerance.

    Examples
    --------
    >>> TruncatedSVD(1).fit_transform([[3.0, 4.0], [6.0, 8.0]]).round(9).tolist()
    [[5.0], [10.0]]
    """

    _takes_sparse = True

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: checks.RandomState = 0,
        tol: float | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        self._fit(X, scores=False)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Array:
        return self._fit(X, scores=True)

    def transform(self, X: Any) -> Array:
        with kernels.use(n_threads=self.n_threads):
            return Samples.finite_only(self._samples(X, False)).project(None, self.components_.T)

    def inverse_transform(self, X: Any) -> Array:
        return np.asarray(self._scores(X) @ self.components_)

    def _fit(self, X: Any, scores: bool) -> Array:
        X = self._samples(X, True)
        m, n = X.shape
        solver = checks.choice("algorithm", self.algorithm, ("randomized", "arpack"))
        if checks.integer("n_components", self.n_components, 1) > n:
            raise ValueError(f"n_components is {self.n_components}, but n_features = {n}")
        iteration = Iteration.of(tolerance(self.tol, solver), 1000, self.random_state)
        with kernels.use(n_threads=self.n_threads):
            samples = Samples.finite_only(X)
            found, s, vt = samples.components(min(self.n_components, m), iteration, scores, False)
            variances = np.square(s, dtype=np.float64) / m - (vt @ samples.mean) ** 2
            if np.any(variances * m < 1e-4 * s**2):  # the mean has taken their digits
                variances = kernels.column_moments(samples.project(samples.mean, vt.T))[1] / m
        self.components_, self.singular_values_ = vt, s
        self.explained_variance_ = variances.astype(s.dtype)
        self.explained_variance_ratio_ = self.explained_variance_ / float(
            samples.squares.sum() / m or 1
        )
        return found
