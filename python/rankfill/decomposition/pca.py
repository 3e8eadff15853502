"""Principal component analysis."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.completion.bayes.complete import complete
from rankfill.completion.building_blocks import solve_rows
from rankfill.decomposition.holes import fill_incomplete_rows
from rankfill.decomposition.inputs import in_column_order, refuse_infinite, whole_matrix
from rankfill.decomposition.samples import Samples
from rankfill.linalg.svd import Iteration
from rankfill.model import Fit
from rankfill.model.bayes.model import BayesModel
from rankfill.observations.adapters.sparse import is_sparse
from rankfill.observations.adapters.tables import Labels


@dataclass(frozen=True, eq=False, repr=False)
class PrincipalComponents:
    """A sample is about ``mean + scale * (scores @ components)``.

    Attributes
    ----------
    components : (k, variables)
        Orthonormal rows, each with its largest entry positive.
    scores : (samples, k)
    loadings : (variables, k)
        The components times their standard deviations. With `standardize`, these are the correlations
        of the variables with the scores.
    explained_variance, explained_variance_ratio, singular_values, total_variance
    columns
        The names of a DataFrame's variables.
    """

    components: Array
    explained_variance: Array
    singular_values: Array
    total_variance: float
    mean: Array
    scale: Array
    scores: Array
    columns: Labels = None
    filler: Fit | None = None  # if the samples had holes

    @property
    def n_components(self) -> int:
        return len(self.components)

    @cached_property
    def explained_variance_ratio(self) -> Array:
        return self.explained_variance / (self.total_variance or 1.0)

    @cached_property
    def loadings(self) -> Array:
        return np.asarray(self.components.T * np.sqrt(self.explained_variance))

    def __repr__(self) -> str:
        return (
            f"<PrincipalComponents: {self.n_components} of {len(self.mean):,} variables, "
            f"explaining {self.explained_variance_ratio.sum():.1%} of the variance>"
        )

    def transform(self, X: Any) -> Array:
        """The scores of new samples, which may have holes."""
        width, weights = len(self.mean), self.components.T / self.scale[:, None]
        if not is_sparse(X):
            X = in_column_order("X", whole_matrix("X", X), self.columns, width)
        elif X.shape[1] != width:
            raise ValueError(f"X has {X.shape[1]} columns, but the fit has {width}")
        samples = Samples(X)
        if not samples.finite:
            refuse_infinite("X", X)
            fill = self._conditional_means if self.filler is None else self.filler.transform
            samples = Samples(fill_incomplete_rows(X, fill))
        return samples.project(self.mean, weights)

    def inverse_transform(self, scores: Any) -> Array:
        scores = checks.finite("scores", checks.matrix("scores", scores))
        if scores.shape[1] != self.n_components:
            raise ValueError(f"scores has {scores.shape[1]} columns, not {self.n_components}")
        return np.asarray(self.mean + scores @ (self.components * self.scale), scores.dtype)

    def _conditional_means(self, X: Array) -> Array:
        """The holes' expected values, if what the components leave out is noise of one size."""
        loadings, (k, width) = self.loadings.astype(np.float64), self.components.shape
        rest = (self.total_variance - self.explained_variance.sum()) / max(width - k, 1)
        noise = max(rest, 1e-10 * self.total_variance) or 1.0
        loadings *= np.sqrt(np.maximum(1 - noise / np.maximum(self.explained_variance, noise), 0))
        latent = solve_rows((X - self.mean) / self.scale, loadings, noise)
        expected = self.mean + self.scale * (latent @ loadings.T)
        return np.where(np.isnan(X), expected, X)


def pca(
    X: Any,
    n_components: float | None = None,
    *,
    standardize: bool = False,
    tol: float = 1e-5,
    random_state: checks.RandomState = 0,
    dtype: DTypeLike | None = None,
    n_threads: int | None = None,
    backend: str | None = None,
) -> PrincipalComponents:
    """The directions along which the rows of X vary most.

    Parameters
    ----------
    X : array, DataFrame or SciPy sparse matrix
        A sparse matrix is centred without being made dense, and its absent entries are zeros. Holes
        (NaN, masked cells, or what `Observations` lack) are filled by `complete`, and the variances
        include the predictive variance of the fills.
    n_components : int, float or None
        A count; a share of the variance to explain, between 0 and 1; or all.
    standardize : bool
        Divide each variable by its standard deviation, as suits variables in different units.
    tol : float
        As for `svd`.

    Examples
    --------
    >>> result = pca([[0, 0], [1, 2], [2, 4], [3, 6]], 0.95)
    >>> result.components.round(3), result.explained_variance_ratio.round(3)
    (array([[0.447, 0.894]]), array([1.]))
    """
    with kernels.use(backend, n_threads):
        return analyse(X, n_components, standardize, tol, random_state, dtype, scores=True)


def analyse(
    X: Any,
    n_components: float | None,
    standardize: bool,
    tol: float,
    random_state: checks.RandomState,
    dtype: DTypeLike | None,
    scores: bool,
) -> PrincipalComponents:
    """`pca`, which without `scores` may leave them empty."""
    columns = filler = None
    if not is_sparse(X):
        X, _, columns = whole_matrix("X", X, dtype)
    samples, (m, n) = Samples(X, dtype), X.shape
    if m < 2:
        raise ValueError(f"pca needs at least 2 samples, but X has {m}")
    hole_variances = np.zeros(n)
    if not samples.finite:
        refuse_infinite("X", X)
        filler = complete(X, refine=False, random_state=random_state)
        holes = np.isnan(X)
        samples = Samples(np.where(holes, filler.to_dense(), X))
        hole_variances = _hole_variances(filler, holes)
        filler = replace(filler, data=None)
    mean, variances, scale = samples.mean, samples.squares / (m - 1) + hole_variances, np.ones(n)
    if standardize:
        scale = np.sqrt(np.where(variances > 0, variances, 1))
        samples = samples.scaled(scale)
        variances = variances / scale**2
        hole_variances = hole_variances / scale**2
    total = float(variances.sum())

    def explained(s: Array, vt: Array) -> Array:
        of_fill = np.square(s, dtype=np.float64) / (m - 1)
        return np.asarray(of_fill if filler is None else of_fill + vt**2 @ hole_variances)

    count = _counter(n_components, min(m, n), lambda s, vt: explained(s, vt) / (total or 1.0))
    found, s, vt = samples.components(count, Iteration.of(tol, 1000, random_state), scores)
    variance = explained(s, vt)
    if filler is not None:
        order = np.argsort(-variance, kind="stable")
        found, s, vt, variance = found[:, order], s[order], vt[order], variance[order]
    return PrincipalComponents(
        vt, variance.astype(vt.dtype), s, total, mean, scale, found, columns, filler
    )


def _counter(
    wanted: object, most: int, shares: Callable[[Array, Array], Array]
) -> int | Callable[[Array, Array], int | None]:
    if wanted is None:
        return most
    if isinstance(wanted, numbers.Integral):
        return checks.integer("n_components", wanted, 0, most)
    share = checks.share("n_components, if it is not a count,", wanted)

    def count(s: Array, vt: Array) -> int | None:
        enough = int(np.searchsorted(np.cumsum(shares(s, vt)), share, side="right")) + 1
        if not s.any():
            return 1
        return enough if enough <= len(s) else None

    return count


def _hole_variances(fit: Fit, holes: Array) -> Array:
    """For each variable, the variance that its holes lost by being filled with their expectations."""
    assert isinstance(fit.model, BayesModel)
    rows, cols = np.nonzero(holes)
    variances = fit.model.deviations(rows, cols) ** 2 * (np.bincount(cols)[cols] < len(holes))
    return np.bincount(cols, variances, holes.shape[1]) / len(holes)
