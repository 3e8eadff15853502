"""What the estimators that project on components share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rankfill import checks
from rankfill.checks import Array
from rankfill.observations.adapters.sparse import checked_sparse, is_sparse, summed


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    components_: Array
    _takes_sparse = _takes_holes = False

    def _samples(self, X: Any, reset: bool, least: int = 1) -> Any:
        """Cells that are not finite are found by the first pass that reads them, not by one more."""
        if not reset:
            check_is_fitted(self)
        X = sound(X)
        plain = type(X) is np.ndarray and X.dtype in (np.float64, np.float32) and X.ndim == 2
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=plain and X.flags.aligned and len(X) >= least and X.size > 0,
            dtype=[np.float64, np.float32],
            accept_sparse=self._takes_sparse and ("csr", "csc"),
            ensure_all_finite=False,
            ensure_min_samples=least,
        )

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        scores = checks.finite("X", checks.matrix("X", X))
        if scores.shape[1] != len(self.components_):
            raise ValueError(f"X has {scores.shape[1]} columns, not {len(self.components_)}")
        return scores

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = self._takes_sparse, self._takes_holes
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def sound(X: Any) -> Any:
    """scikit-learn would drop a mask, trust a sparse matrix's indices, and sum its repeats in silence."""
    if is_sparse(X) and X.ndim == 2:
        return checked_sparse(X) if X.format in ("csr", "csc") else summed(checked_sparse(X))
    return checks.reals("X", X) if np.ma.is_masked(X) else X


def tolerance(tol: float | None, solver: str) -> float:
    """Those who name one of scikit-learn's exact solvers get full precision."""
    if tol is not None:
        return tol
    return 1e-5 if solver in ("auto", "randomized") else 0.0
