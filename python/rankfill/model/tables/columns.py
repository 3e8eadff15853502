"""What each column of a table is, and which values it can hold."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill.checks import Array

if TYPE_CHECKING:
    import pandas as pd

NUMBER_KINDS = ("real", "positive", "count", "ordinal", "binary")
KINDS = (*NUMBER_KINDS, "category")
IGNORED = "ignored"


@dataclass(frozen=True, eq=False)
class NumberColumns:
    """The columns of the fit's matrix."""

    dense: bool  # whether they came as a table, and not as entries
    codes: Array  # of each kind, in `NUMBER_KINDS`
    whole: Array  # whether all values are whole numbers
    # The values of an ordinal or binary column, ascending, as a row that its greatest fills up.
    # On a shared scale there is one row for all.
    levels: Array
    holes: Array
    # The RMSE on left-out entries, and that of the mean; negative where there are none.
    errors: Array

    @property
    def kinds(self) -> Array:
        return np.asarray(np.array(NUMBER_KINDS)[self.codes])

    @property
    def skewed(self) -> Array:
        return np.isin(self.kinds, ("positive", "count"))

    def possible(self, values: Array, cols: Array, chosen: Array, bounds: Any = None) -> Array:
        """In place: the nearest values that the `chosen` columns can hold. They are the fit's `cols`.

        Rounding does not leave the `bounds`.
        """
        chosen = chosen & (cols >= 0)
        whole = chosen & self.whole[cols]
        np.rint(values, out=values, where=whole)
        if bounds is not None and whole.any():
            np.clip(values, np.ceil(bounds[0]), np.floor(bounds[1]), out=values, where=whole)
        on_levels = np.isin(self.kinds[cols], ("ordinal", "binary"))
        for at in np.flatnonzero(chosen & on_levels):
            levels, column = self.levels[cols[at] % len(self.levels)], values[:, at]
            nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, column)]
            values[:, at] = np.where(np.isnan(column), np.nan, nearest)
        return values


@dataclass(frozen=True, eq=False)
class OtherColumn:
    """A category; or a column that passes through, whose `kind` then says why."""

    place: int  # among all the table's columns
    name: Hashable
    kind: str
    holes: int
    levels: pd.Index[Any] | None = None
    error: float = -1.0  # the share of left-out rows whose level is missed
    baseline: float = -1.0  # that of the most frequent level

    def place_in(self, names: pd.Index[Any]) -> int | None:
        """In a frame with these columns. Names may repeat in one of the fitted layout."""
        listed = names.tolist()
        if listed[self.place : self.place + 1] == [self.name]:
            return self.place
        return listed.index(self.name) if self.name in listed else None
