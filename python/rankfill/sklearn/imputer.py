"""`complete` as a scikit-learn imputer."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.impute import MissingIndicator
from sklearn.utils.validation import check_is_fitted, validate_data

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.completion import complete
from rankfill.observations import Observations
from rankfill.observations.adapters import frames
from rankfill.sklearn.projection import sound


class LowRankImputer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fill missing values from a model that needs no tuning.

    Columns may be in any units, and a frame may have categories too. `transform` fills each row from
    its own known values, so test rows do not leak into the model. Numbers come back as an array, and a
    frame with other columns as a frame. No hole is left: where there is no model, as for free text,
    it gets the column's most frequent value.

    Parameters
    ----------
    rank, bounds, kinds, ignore, refine, max_iter, tol, random_state, n_threads
        As for `rankfill.complete`.
    missing_values : number, text or None
        A marker that stands for a hole, as NaN always does.
    add_indicator : bool
        Append a 0/1 column for each column that had holes in `fit`.
    keep_empty_features : bool
        Whether a column that had no value in `fit` is kept, and filled with 0.

    Attributes
    ----------
    model_ : rankfill.Fit
    indicator_ : sklearn.impute.MissingIndicator or None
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
        bounds: Any = None,
        kinds: Mapping[Any, str] | None = None,
        ignore: Collection[Any] = (),
        refine: bool | None = None,
        missing_values: Any = np.nan,
        add_indicator: bool = False,
        keep_empty_features: bool = True,
        max_iter: int = 500,
        tol: float = 1e-4,
        random_state: checks.RandomState = 0,
        n_threads: int | None = None,
    ) -> None:
        self.rank = rank
        self.bounds = bounds
        self.kinds = kinds
        self.ignore = ignore
        self.refine = refine
        self.missing_values = missing_values
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: object = None) -> Self:
        self._mixed = frames.is_frame(X) and not _is_numeric(self._unmarked(frames.as_pandas(X)))
        self._labels = frames.as_pandas(X).columns if frames.is_frame(X) else None
        table = self._table(X, reset=True)
        holes = table.isna().to_numpy()
        self._empty = holes.all(axis=0)
        self._kept = ~self._empty | bool(self.keep_empty_features)
        self.indicator_ = None
        if self.add_indicator:
            self.indicator_ = MissingIndicator(missing_values=1, error_on_new=False).fit(
                holes.astype(np.int8)
            )
        options = self._options(table.columns[self._empty].tolist())
        self.model_ = replace(complete(self._for_model(table), **options), data=None)
        self.rank_, self.n_iter_ = self.model_.rank, self.model_.n_iter
        unmodelled = np.flatnonzero(~self._empty)[~self.model_.summary().modelled.to_numpy()]
        self._most_frequent = {
            place: _most_frequent(table.iloc[:, place]) for place in unmodelled.tolist()
        }
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        table = self._table(X, reset=False)
        holes = table.isna().to_numpy()
        if holes.any():
            table = self._filled(table, holes)
        indicators = holes[:, self._indicated()]
        if not self._mixed:
            numbers = table.to_numpy()
            return np.hstack([numbers[:, self._kept], indicators], dtype=numbers.dtype)
        table = table.loc[:, self._kept]
        names = self.get_feature_names_out()[table.shape[1] :]
        table = (
            pd.concat([table, pd.DataFrame(indicators, table.index, names, float)], axis=1)
            if len(names)
            else table
        )
        return frames.in_library(table, str(frames.library_of(X) or "pandas"))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        indicators = [f"missingindicator_{name}" for name in names[self._indicated()]]
        return np.array([*names[self._kept], *indicators], object)

    def _filled(self, table: pd.DataFrame, holes: Array) -> pd.DataFrame:
        with kernels.use(n_threads=self.n_threads):
            known = self.model_.transform(self._for_model(table))
        result = table.copy(deep=False)
        for at, place in enumerate(np.flatnonzero(~self._empty).tolist()):
            result.isetitem(place, known.iloc[:, at].array)
        for place in [*np.flatnonzero(self._empty).tolist(), *self._most_frequent]:
            column, values = table.iloc[:, place], np.empty(holes[:, place].sum(), object)
            holds_numbers = column.dtype.kind in "fiub"
            values.fill(self._most_frequent.get(place, 0 if holds_numbers else "missing_value"))
            fill = frames.with_numbers if column.dtype.kind == "f" else frames.with_levels
            if len(values):
                result.isetitem(place, fill(column, holes[:, place], values))
        return result

    def _indicated(self) -> Array:
        return np.zeros(0, int) if self.indicator_ is None else self.indicator_.features_

    def _options(self, empty: list[Any]) -> dict[str, Any]:
        """For `complete`, which does not get the `empty` columns."""
        own = "missing_values", "add_indicator", "keep_empty_features"
        options = {name: value for name, value in self.get_params().items() if name not in own}
        for name in ("kinds", "bounds"):
            if isinstance(options[name], Mapping):
                options[name] = {
                    key: value for key, value in options[name].items() if key not in empty
                }
        if empty:
            options["ignore"] = [name for name in self.ignore if name not in empty]
        return options

    def _for_model(self, table: pd.DataFrame) -> Any:
        """Every numeric column is a feature, even one that looks like an identifier."""
        used = table.loc[:, ~self._empty] if self._empty.any() else table
        return Observations.from_dense(used) if frames.numeric_columns(used) else used

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        """With NaN in every hole, and the columns named as in `fit`."""
        if not self._mixed:
            dtypes = [np.float64, np.float32]
            X = self._unmarked(X) if frames.library_of(X) == "pandas" else X
            numbers = validate_data(
                self, sound(X), reset=reset, dtype=dtypes, ensure_all_finite="allow-nan"
            )
            return self._unmarked(pd.DataFrame(numbers, columns=self._labels, copy=False))
        table = frames.as_pandas(X) if frames.is_frame(X) else pd.DataFrame(X).infer_objects()
        validate_data(self, table, reset=reset, skip_check_array=True)
        assert self._labels is not None
        return self._unmarked(table.set_axis(self._labels, axis=1))

    def _unmarked(self, table: pd.DataFrame) -> pd.DataFrame:
        marker = self.missing_values
        if pd.isna(marker):
            return table
        # A marker is rounded as the cells are that hold it.
        markers = [marker] if isinstance(marker, str) else [marker, float(np.float32(marker))]
        marked = table.isin(markers)
        table = table.mask(marked) if marked.any(axis=None) else table
        for place in np.flatnonzero(marked.any()).tolist():
            with suppress(ValueError, TypeError):  # the marker alone may have made a column text
                if table.dtypes.iloc[place] != "category":
                    table.isetitem(place, pd.to_numeric(table.iloc[:, place]).array)
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _most_frequent(column: Any) -> Any:
    known = column.dropna()
    texts = known.map(str)  # since a cell may be a list
    return known[(texts == texts.mode()[0]).to_numpy()].iloc[0]


def _is_numeric(table: pd.DataFrame) -> bool:
    """Plain booleans count, since they have no holes to fill."""
    return (
        len(frames.numeric_columns(table)) + sum(table.dtypes == np.dtype(bool)) == table.shape[1]
    )
