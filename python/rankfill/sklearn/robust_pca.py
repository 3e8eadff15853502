"""`robust_pca` as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.decomposition.inputs import refuse_infinite
from rankfill.decomposition.robust.robust_pca import robust_pca
from rankfill.decomposition.robust.scores import robust_scores
from rankfill.linalg import LowRank, direct
from rankfill.linalg.factors import leading_signs
from rankfill.sklearn.projection import Projection


class RobustPCA(Projection):
    """Principal components that gross errors and NaN holes do not disturb, in `fit` or in `transform`.

    Parameters
    ----------
    n_components : int, optional
        The rank of the centred low-rank part. By default principal component pursuit finds it.
    lam, noise, max_iter, tol, random_state, n_threads
        As for `rankfill.robust_pca`.

    Attributes
    ----------
    components_, mean_, explained_variance_, explained_variance_ratio_, singular_values_, n_components_
        As for `PCA`, of the low-rank part.
    low_rank_, sparse_, n_iter_
        The two parts of the training data, as `rankfill.robust_pca` gives them.

    Examples
    --------
    >>> X = np.outer(np.linspace(-1, 1, 50), np.linspace(1, 2, 20)) + 5
    >>> model, spoilt = RobustPCA(1).fit(X), X[:1] + 100 * np.eye(1, 20)
    >>> np.allclose(model.inverse_transform(model.transform(spoilt)), X[:1])
    True
    """

    _takes_holes = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        lam: float | None = None,
        noise: float | None = None,
        max_iter: int = 1000,
        tol: float = 1e-7,
        random_state: checks.RandomState = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.lam = lam
        self.noise = noise
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        X, options = self._samples(X, True, least=2), self.get_params()
        count = options.pop("n_components")
        if count is not None and checks.integer("n_components", count, 1) > min(X.shape):
            raise ValueError(f"n_components is {count}, but n_samples, n_features = {X.shape}")
        # The mean takes a direction of its own.
        found = robust_pca(X, None if count is None else min(count + 1, *X.shape), **options)
        u, s, vt = found.low_rank
        scores = u * s.astype(np.float64)
        centre, kept = scores.mean(axis=0), LowRank.zero((len(X), 1), float)
        if found.rank:
            with kernels.use(n_threads=self.n_threads):
                kept = direct.svd(scores - centre, found.rank, -1.0, 0.0)
        if count is None:
            floor = max(30 * self.tol, 100 * np.finfo(X.dtype).eps) * s.max(initial=0)
            count = int(np.count_nonzero(kept.s > floor))
        components = kept.vt[:count] @ vt if found.rank else np.zeros((0, X.shape[1]))
        if len(components) < max(count, 1):  # a constant matrix has arbitrary components
            padded = np.pad(components.T, ((0, 0), (0, max(count, 1) - len(components))))
            components = kernels.orthonormalize(padded, np.float64).T
        values = np.pad(kept.s, (0, len(components)))[: len(components)]
        self.components_ = (components * leading_signs(components)[:, None]).astype(X.dtype)
        self.singular_values_, self.explained_variance_ = values, values**2 / (len(X) - 1)
        self.explained_variance_ratio_ = values**2 / (kept.s @ kept.s or 1.0)
        self.mean_, self.n_components_ = (centre @ vt).astype(X.dtype), len(components)
        self.low_rank_, self.sparse_, self.n_iter_ = found.low_rank, found.sparse, found.n_iter
        return self

    def transform(self, X: Any) -> Array:
        """Each sample's scores, by a regression on the components that sets gross errors aside."""
        X = self._samples(X, False)
        refuse_infinite("X", X)
        with kernels.use(n_threads=self.n_threads):
            return robust_scores(X - self.mean_, self.components_.T).astype(X.dtype)

    def inverse_transform(self, X: Any) -> Array:
        return np.asarray(self._scores(X) @ self.components_ + self.mean_)
