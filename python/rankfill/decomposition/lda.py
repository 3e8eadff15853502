"""Fisher's linear discriminant analysis."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankfill import checks, kernels, lapack
from rankfill.checks import Array
from rankfill.decomposition.inputs import full_matrix, in_column_order
from rankfill.decomposition.samples import Samples
from rankfill.linalg import direct
from rankfill.linalg.factors import leading_signs
from rankfill.observations.adapters.tables import Labels

# A share of the largest eigenvalue of a scatter, in units of the variables' standard deviations.
_NULL = 1e-10


@dataclass(frozen=True, eq=False, repr=False)
class Discriminants:
    """The directions that best separate classes.

    Attributes
    ----------
    directions : (variables, classes - 1 at most)
        All of them, best first, scaled so that the pooled variance within classes is 1.
    eigenvalues
        Of S_between w = eigenvalue S_within w, for each direction.
    n_components
        How many `transform` keeps.
    shrinkage
        The share by which the within-class scatter was drawn to its diagonal.
    """

    directions: Array
    eigenvalues: Array
    n_components: int
    classes: Array
    class_means: Array
    priors: Array
    shrinkage: float
    columns: Labels = None

    @property
    def mean(self) -> Array:
        return np.asarray(self.priors @ self.class_means)

    @property
    def components(self) -> Array:
        return self.directions[:, : self.n_components].T

    @property
    def explained_variance_ratio(self) -> Array:
        return np.asarray(self.eigenvalues[: self.n_components] / (self.eigenvalues.sum() or 1.0))

    def __repr__(self) -> str:
        return (
            f"<Discriminants: {self.n_components} for {len(self.classes)} classes of "
            f"{len(self.directions):,} variables, shrinkage {self.shrinkage:.3g}>"
        )

    def transform(self, X: Any) -> Array:
        return self._project(X, self.components.T)

    def decision_function(self, X: Any) -> Array:
        """Each class's log probability, up to a constant for each sample."""
        weights, offsets = self.linear_rule()
        return np.asarray(self._project(X, weights) + offsets)

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes[self.decision_function(X).argmax(axis=1)])

    def linear_rule(self) -> tuple[Array, Array]:
        """The decision function is (X - mean) weights + offsets."""
        centres = (self.class_means - self.mean) @ self.directions
        with np.errstate(divide="ignore"):
            offsets = np.log(self.priors) - 0.5 * (centres**2).sum(axis=1)
        return self.directions @ centres.T, offsets

    def _project(self, X: Any, weights: Array) -> Array:
        cells = in_column_order("X", full_matrix("X", X), self.columns, len(self.directions))
        return Samples(cells).project(self.mean, weights)


def lda(
    X: Any,
    y: Any,
    n_components: int | None = None,
    *,
    shrinkage: float | str | None = None,
    priors: Any = None,
    n_threads: int | None = None,
    backend: str | None = None,
) -> Discriminants:
    """Solve S_between w = eigenvalue S_within w for samples X with the class labels y.

    The result does not depend on the variables' units. It costs O(samples * variables * the lesser).

    Parameters
    ----------
    shrinkage : float, "auto" or None
        Draws S_within towards its diagonal. "auto" takes the oracle approximating share (Chen, Wiesel,
        Eldar and Hero 2010). By default that happens only if S_within is singular along a direction in
        which the samples vary, as when variables outnumber them; constant and repeated variables do not
        count.
    priors : optional
        The probability of each class, in sorted order. By default its share of the samples.

    Examples
    --------
    >>> X = [[0, 1], [1, 3], [0, 5], [4, 2], [5, 1], [4, 6]]
    >>> lda(X, ["a", "a", "a", "b", "b", "b"]).predict([[1, 9], [5, 0]]).tolist()
    ['a', 'b']
    """
    cells, _, columns = full_matrix("X", X)
    (m, n), (classes, groups) = cells.shape, _classes(y, len(cells))
    counts, most = np.bincount(groups), min(len(classes) - 1, n)
    wanted = most if n_components is None else checks.integer("n_components", n_components, 1, most)
    if shrinkage not in (None, "auto") and checks.number("shrinkage", shrinkage) > 1:
        raise ValueError(f'shrinkage must be "auto" or at most 1, not {shrinkage}')
    priors = counts / m if priors is None else _checked_priors(priors, len(classes))
    with kernels.use(backend, n_threads):
        samples, means = Samples(cells), _class_means(cells, groups, counts)
        deviations = np.sqrt(samples.squares / m)
        deviations[deviations <= 1e-14 * np.abs(samples.mean)] = 0
        whitener = _Whitener(cells, groups, means, deviations)
        between = (means - priors @ means) * np.sqrt(priors)[:, None]
        share = whitener.choose(shrinkage, between)
        root = whitener.inverse_root(share, between)
        _, s, vt = lapack.svd(between @ root, full_matrices=False)
    count = min(most, len(s))
    directions = np.pad(root @ vt[:count].T, ((0, 0), (0, most - count)))
    eigenvalues = np.pad(s[:count] ** 2 * m / whitener.freedom, (0, most - count))
    directions *= leading_signs(directions.T)
    return Discriminants(directions, eigenvalues, wanted, classes, means, priors, share, columns)


class _Whitener:
    """The pooled covariance within classes, as eigenpairs in units of each variable's deviation."""

    def __init__(self, cells: Array, groups: Array, means: Array, deviations: Array) -> None:
        (m, n), self.freedom = cells.shape, len(cells) - len(means)
        if m >= n:
            scatter = kernels.scatter(cells, means, groups) / self.freedom
            within = np.sqrt(scatter.diagonal())
        else:
            centred = (cells - means[groups]) / np.sqrt(self.freedom)
            within = np.linalg.norm(centred, axis=0)
        # A variable that is constant within each class has only its overall deviation to go by.
        units = np.where(within > 1e-10 * deviations, within, deviations)
        self.scale = np.divide(1, units, out=np.zeros(n), where=deviations > 0)
        if m >= n:
            values, vectors = lapack.eigh(scatter * self.scale * self.scale[:, None])
        else:
            s, vectors = direct.right_singular(centred * self.scale, m, -1.0, 1e-5)
            values = s**2
        live = values > _NULL * values.max()
        self.values, self.vectors = values[live], vectors[:, live]
        self.size = max(int(np.count_nonzero(deviations)), 1)

    def choose(self, shrinkage: float | str | None, between: Array) -> float:
        if not isinstance(shrinkage, str) and shrinkage is not None:
            return float(shrinkage)
        if shrinkage is None and self._beyond(between).shape[1] == 0:
            return 0.0
        p, first, second = self.size, self.values.sum() ** 2, self.values @ self.values
        excess = (self.freedom + 1 - 2 / p) * (second - first / p)
        return (
            float(np.clip(((1 - 2 / p) * second + first) / excess, 1e-6, 1)) if excess > 0 else 1.0
        )

    def inverse_root(self, share: float, between: Array) -> Array:
        """W with W' S_within W = I, over every direction that the samples or the class means span."""
        vectors, values = self.vectors, (1 - share) * self.values + share
        if share > 0:
            vectors = np.hstack([vectors, self._beyond(between)])
            values = np.pad(values, (0, vectors.shape[1] - len(values)), constant_values=share)
        return np.asarray(vectors * self.scale[:, None] / np.sqrt(values))

    def _beyond(self, between: Array) -> Array:
        """The directions in which the class means differ, and no class varies."""
        scaled = (between * self.scale).T
        u, s, _ = lapack.svd(scaled - self.vectors @ (self.vectors.T @ scaled), full_matrices=False)
        return np.asarray(u[:, s > 1e-5 * np.linalg.norm(scaled)])


def _class_means(cells: Array, groups: Array, counts: Array) -> Array:
    from scipy.sparse import csc_array

    member = csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)))
    return np.asarray(member @ cells / counts[:, None])


def _classes(y: Any, size: int) -> tuple[Array, Array]:
    import pandas as pd

    labels = np.asarray(y)
    if labels.shape != (size,):
        raise ValueError(
            f"y must have one label for each of {size} samples, not shape {labels.shape}"
        )
    groups, classes = pd.factorize(labels, sort=True)
    checks.refuse("y", labels, groups < 0, "but every sample needs a class")
    if len(classes) < 2:
        raise ValueError("y has only 1 class; there must be at least 2")
    if len(classes) == size:
        raise ValueError("every class has one sample, so there is no scatter within classes")
    return np.asarray(classes), groups.astype(np.int32)


def _checked_priors(priors: Any, count: int) -> Array:
    shares = checks.finite("priors", checks.reals("priors", priors)).astype(np.float64)
    if shares.shape != (count,) or np.any(shares < 0) or not shares.any():
        raise ValueError(f"priors must be {count} probabilities, one for each class")
    return np.asarray(shares / shares.sum())
