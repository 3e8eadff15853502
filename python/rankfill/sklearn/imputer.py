"""`complete` as a scikit-learn imputer."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.completion import complete
from rankfill.decomposition.holes import fill_incomplete_rows
from rankfill.sklearn.projection import sound


class LowRankImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fill missing values from a low-rank model that needs no tuning.

    Columns may be in any units. `transform` fills each row from its own known values, so test rows
    do not leak into the model. No column is dropped, not even an empty one.

    Parameters
    ----------
    rank, bounds, max_iter, tol, random_state, n_threads
        As for `rankfill.complete`.
    missing_values : number
        A marker that stands for a hole, as NaN always does.

    Attributes
    ----------
    model_ : rankfill.Fit
    rank_, n_iter_ : int

    Examples
    --------
    >>> X = np.outer(np.arange(1.0, 21), [1, 10, 100])
    >>> LowRankImputer().fit(X).transform([[2.5, np.nan, 250]]).round(3).tolist()
    [[2.5, 25.0, 250.0]]
    """

    def __init__(
        self,
        rank: int | None = None,
        *,
        bounds: tuple[float | None, float | None] | None = None,
        missing_values: float = np.nan,
        max_iter: int = 500,
        tol: float = 1e-4,
        random_state: checks.RandomState = 0,
        n_threads: int | None = None,
    ) -> None:
        self.rank = rank
        self.bounds = bounds
        self.missing_values = missing_values
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        options = self.get_params()
        del options["missing_values"]
        self.model_ = replace(complete(self._table(X, reset=True), **options), data=None)
        self.rank_, self.n_iter_ = self.model_.rank, self.model_.n_iter
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        table = self._table(X, reset=False)
        with kernels.use(n_threads=self.n_threads):
            return fill_incomplete_rows(table, self.model_.transform)

    def _table(self, X: Any, reset: bool) -> Array:
        dtypes = [np.float64, np.float32]
        table = validate_data(
            self, sound(X), reset=reset, dtype=dtypes, ensure_all_finite="allow-nan"
        )
        marker = checks.reals("missing_values", self.missing_values).astype(table.dtype)
        return np.asarray(np.where(table == marker, np.nan, table))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
