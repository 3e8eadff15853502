"""`pca` as a scikit-learn transformer."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.decomposition.inputs import full_matrix
from rankfill.decomposition.pca import PrincipalComponents, analyse
from rankfill.observations.adapters.sparse import is_sparse
from rankfill.sklearn.projection import Projection, tolerance

_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")


class PCA(Projection):
    """A stand-in for scikit-learn's `PCA`, with its attributes and signs. It also takes NaN holes.

    Parameters
    ----------
    n_components : int, float, "mle" or None
        A count, a share of the variance, Minka's (2000) choice, or all; for sparse input too.
    tol : float, optional
        As for `rankfill.svd`: 1e-5 by default, and full precision if `svd_solver` names an exact one.
        For sparse input, on which scikit-learn is exact by default, so are our values.
    copy, iterated_power, n_oversamples, power_iteration_normalizer
        Accepted and not used: the input is never changed, and the iteration runs to its tolerance.

    Examples
    --------
    >>> PCA(1).fit_transform([[0.0, 0.0], [6.0, 8.0]]).round(9).tolist()
    [[-5.0], [5.0]]
    """

    _takes_sparse = _takes_holes = True

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float | None = None,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: checks.RandomState = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        self._fit(X, scores=False)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Array:
        return self._whitened(self._fit(X, scores=True))

    def transform(self, X: Any) -> Array:
        X = self._samples(X, False)
        with kernels.use(n_threads=self.n_threads):
            return self._whitened(self._model().transform(X))

    def inverse_transform(self, X: Any) -> Array:
        scores = self._scores(X)
        return self._model().inverse_transform(
            scores * self._deviations() if self.whiten else scores
        )

    def get_covariance(self) -> Array:
        """That of probabilistic PCA: the components' variances, and the noise's in all other directions."""
        return self._spectral(1)

    def get_precision(self) -> Array:
        return self._spectral(-1)

    def score_samples(self, X: Any) -> Array:
        """The log-likelihood of each sample under probabilistic PCA."""
        centred = full_matrix("X", self._samples(X, False)).cells - self.model_.mean
        scores, rest = centred @ self.components_.T, self.n_features_in_ - self.n_components_
        variances = np.square(self._deviations(), dtype=np.float64)
        total = (scores**2 / variances).sum(axis=1) + np.log(2 * math.pi * variances).sum()
        if rest:
            noise = max(self.noise_variance_, np.finfo(float).tiny ** 0.5)
            total += ((centred - scores @ self.components_) ** 2).sum(axis=1) / noise
            total += rest * math.log(2 * math.pi * noise)
        return np.asarray(-total / 2)

    def score(self, X: Any, y: object = None) -> float:
        return float(self.score_samples(X).mean())

    def _fit(self, X: Any, scores: bool) -> Array:
        X, wanted = self._samples(X, True, least=2), self.n_components
        tol = tolerance(self.tol, checks.choice("svd_solver", self.svd_solver, _SOLVERS))
        if self.tol is None and self.svd_solver == "auto" and is_sparse(X):
            tol = 1e-14  # scikit-learn's choice there is exact
        with kernels.use(n_threads=self.n_threads):
            if isinstance(wanted, str):
                checks.choice("n_components", wanted, ("mle",))
                every = analyse(X, None, False, tol, self.random_state, None, False)
                wanted = _most_evident(every.explained_variance.astype(np.float64), *X.shape)
            found = analyse(X, wanted, False, tol, self.random_state, None, scores)
        self.model_ = replace(found, scores=found.scores[:0].copy())
        self.components_, self.singular_values_ = found.components, found.singular_values
        self.explained_variance_ = found.explained_variance
        self.explained_variance_ratio_ = found.explained_variance_ratio
        self.mean_ = found.mean.astype(X.dtype)
        self.n_samples_, self.n_components_ = X.shape[0], found.n_components
        rest = max(found.total_variance - float(found.explained_variance.sum(dtype=float)), 0.0)
        others = min(X.shape) - found.n_components
        if (
            others
            and rest < 1e-6 * found.total_variance
            and not is_sparse(X)
            and found.filler is None
        ):
            # The difference of two sums has lost its digits.
            lost = X - found.inverse_transform(found.transform(X))
            rest = float(np.square(lost, dtype=np.float64).sum()) / (len(X) - 1)
        self.noise_variance_ = rest / others if others else 0.0
        return found.scores

    def _model(self) -> PrincipalComponents:
        """People flip the signs of `components_`, and expect `transform` to follow."""
        return replace(self.model_, components=self.components_)

    def _deviations(self) -> Array:
        deviations = np.sqrt(self.explained_variance_)
        least = np.finfo(deviations.dtype).eps * (deviations.max(initial=0) or 1)
        return np.asarray(np.maximum(deviations, least))

    def _whitened(self, scores: Array) -> Array:
        return (
            np.asarray(scores / self._deviations().astype(scores.dtype)) if self.whiten else scores
        )

    def _spectral(self, power: int) -> Array:
        check_is_fitted(self)
        v, width = self.components_, len(self.mean_)
        rest = np.float64(self.noise_variance_) ** power if len(v) < width else 0.0
        return np.asarray(v.T * (self.explained_variance_**power - rest) @ v + rest * np.eye(width))


def _most_evident(variances: Array, m: int, n: int) -> int:
    """The rank with the highest Laplace approximation of the evidence."""
    from scipy.special import gammaln

    if m < n:
        raise ValueError('n_components="mle" needs at least as many samples as features')
    best, scores = np.maximum(variances, 1e-15 * variances[0] + 1e-300), [-math.inf]
    for k in range(1, min(n, int(np.count_nonzero(variances > 1e-15 * variances[0])) + 1)):
        fitted = np.append(best[:k], np.full(n - k, best[k:].mean()))
        halves = (n - np.arange(k)) / 2
        i, j = np.triu_indices(k, 1, n)
        with np.errstate(divide="ignore"):
            curvature = np.log(m * (best[i] - best[j]) * (1 / fitted[j] - 1 / fitted[i])).sum()
        prior = (gammaln(halves) - halves * math.log(math.pi) - math.log(2)).sum()
        volume = (len(i) + k) * math.log(2 * math.pi) - curvature - k * math.log(m)
        scores.append(prior - m / 2 * np.log(fitted).sum() + volume / 2)
    return max(int(np.argmax(scores)), 1)
