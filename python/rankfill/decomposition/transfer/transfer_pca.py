"""Principal components from few samples, helped by a source that has many samples of fewer variables."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankfill import checks, kernels, lapack, limits
from rankfill.checks import Array
from rankfill.decomposition.inputs import full_matrix, in_column_order
from rankfill.decomposition.result import Decomposition
from rankfill.decomposition.transfer.anchored import Transfer, refuse_source_budgets
from rankfill.decomposition.transfer.anchors import Anchors
from rankfill.decomposition.transfer.budgets import Fold, fold_count
from rankfill.iteration import Controls
from rankfill.observations.adapters.tables import Table


@dataclass(frozen=True, eq=False, repr=False)
class TransferredComponents(Decomposition):
    """A covariance as ``low_rank + sparse + noise_variance * I``. It can be the next source.

    Attributes
    ----------
    components : (rank, variables)
    explained_variance
        Of each component, above the noise.
    mean
        Of the samples; zero for a covariance.
    """

    noise_variance: float = 0.0
    mean: Array = field(default_factory=lambda: np.zeros(0))

    @property
    def components(self) -> Array:
        return self.low_rank.vt

    @property
    def explained_variance(self) -> Array:
        return self.low_rank.s

    def covariance(self) -> Array:
        """The sum of the three parts, with no eigenvalue left below a tenth of the noise."""
        total = self.to_dense() + self.noise_variance * np.eye(self.shape[0])
        values, vectors = lapack.eigh(total)
        lift = np.maximum(0.1 * self.noise_variance - values, 0)
        return np.asarray(total + vectors * lift @ vectors.T)

    def transform(self, X: Any) -> Array:
        """The scores of samples."""
        cells = in_column_order("X", full_matrix("X", X), self.col_labels, self.shape[1])
        return np.asarray((cells - self.mean) @ self.components.T)


def transfer_pca(
    X: Any = None,
    source: Any = None,
    *,
    covariance: Any = None,
    source_covariance: Any = None,
    extra_rank: int | None = None,
    edits: int | None = None,
    source_rank: int | None = None,
    source_edits: int | None = None,
    cols: Any = None,
    noise_variance: float | None = None,
    refine: bool = False,
    max_iter: int = 300,
    tol: float = 1e-6,
    random_state: checks.RandomState = 0,
    n_threads: int | None = None,
    backend: str | None = None,
) -> TransferredComponents:
    """The `anchored_decomposition` of a covariance, less a floor of noise.

    Parameters
    ----------
    X : (samples, variables)
    source : samples, an earlier result, or None
    covariance, source_covariance : matrix or fitted scikit-learn covariance estimator
        In place of `X` or of `source`: a robust estimate, say.
    cols : integers, optional
        The position among the target's variables of each of the source's, or -1. By default DataFrames
        are matched by column name, and otherwise the source's variables come first.
    noise_variance : float, optional
        Of the target. By default it is estimated.
    extra_rank, edits, source_rank, source_edits, refine, max_iter, tol
        As for `anchored_decomposition`. With samples, budgets are validated on held-out samples.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> old, new = np.repeat([[1.0, 0], [0, 1]], [10, 20], axis=1)
    >>> source = rng.normal(size=(2000, 1)) + rng.normal(size=(2000, 10))
    >>> X = rng.normal(size=(100, 2)) @ [old, new] + rng.normal(size=(100, 30))
    >>> result = transfer_pca(X, source)
    >>> result.extra_rank, result.transform(X).shape
    (1, (100, 2))
    """
    if (X is None) == (covariance is None):
        raise ValueError("give either the samples X or their covariance")
    if source is not None and source_covariance is not None:
        raise ValueError("give source or source_covariance, not both")
    controls = Controls("transfer_pca", max_iter, tol)
    with kernels.use(backend, n_threads):
        task = Transfer(controls, checks.generator(random_state), True, True, refine)
        target = _Moments("X", X, "covariance", covariance)
        if source_covariance is None and (source is None or isinstance(source, Decomposition)):
            refuse_source_budgets(source_rank, source_edits)
        else:
            small = _Moments("source", source, "source_covariance", source_covariance)
            source = small.fit(
                task.quiet(), task.anchors(small.whole), source_rank, source_edits, None
            )
        anchors = task.anchors(target.whole, source, cols, cols)
        return target.fit(task, anchors, extra_rank, edits, noise_variance)


class _Moments:
    """A covariance, and the samples behind it if there are any."""

    def __init__(self, name: str, samples: Any, other_name: str, covariance: Any) -> None:
        self.samples: Array | None = None
        if samples is None:
            given = getattr(covariance, "covariance_", covariance)
            self.whole = full_matrix(other_name, given, np.float64, symmetric=True)
            self.mean = getattr(covariance, "location_", np.zeros(len(self.whole.cells)))
            return
        self.samples, _, labels = full_matrix(name, samples)
        if len(self.samples) < 4:
            raise ValueError(f"{name} needs at least 4 samples, but has {len(self.samples)}")
        self.mean = kernels.column_moments(self.samples)[0]
        limits.dense_size((len(self.mean),) * 2, np.float64, "that is the covariance; use pca")
        self.whole = Table(self._covariance(self.samples), labels, labels)

    def fit(
        self,
        task: Transfer,
        anchors: Anchors,
        extra_rank: int | None,
        edits: int | None,
        noise: float | None,
    ) -> TransferredComponents:
        cells = self.whole.cells

        def at(floor: float, task: Transfer, rank: int | None, count: int | None) -> Decomposition:
            shift = floor * np.eye(len(cells))
            folds = None if self.samples is None else lambda: self._folds(shift, task.rng)
            target = self.whole._replace(cells=cells - shift)
            return task.decompose(target, anchors, rank, count, folds)

        if noise is None:
            # The floor and the fit each need the other. From too high a floor, the edits never recover.
            noise = float(np.median(cells.diagonal()))
            if len(cells) <= 500:
                noise = min(noise, max(float(np.quantile(lapack.eigvalsh(cells), 0.25)), 0.0))
            trial = replace(task, controls=replace(task.controls, tol=1e-3, warns=False))
            chosen = extra_rank, edits
            for _ in range(20):
                fit, last = at(noise, trial, *chosen), noise
                chosen = fit.extra_rank, fit.edits
                rest = cells.trace() - fit.low_rank.s.sum() - fit.sparse.trace()
                noise = max(float(rest) / len(cells), 0.0)
                if abs(noise - last) <= 0.01 * noise:
                    break
        fit = at(checks.number("noise_variance", noise), task, extra_rank, edits)
        return TransferredComponents(**vars(fit), noise_variance=noise, mean=self.mean)

    def _folds(self, shift: Array, rng: np.random.Generator) -> list[Fold]:
        assert self.samples is not None
        parts = rng.permutation(len(self.samples)) % min(5, len(self.samples) // 2)
        return [
            Fold(*(self._covariance(self.samples[part]) - shift for part in (~held, held)))
            for held in np.unique(parts)[: fold_count(shift), None] == parts
        ]

    @staticmethod
    def _covariance(samples: Array) -> Array:
        scatter = kernels.scatter(samples, kernels.column_moments(samples)[:1])
        return np.asarray(scatter / (len(samples) - 1))
