"""What a fit asks of the model behind it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from rankfill.checks import Array
from rankfill.model.linear_predictor import EmptyRow, LinearPredictor

if TYPE_CHECKING:
    from rankfill.model.bayes.priors.features import SideInformation
    from rankfill.model.bayes.spec import ModelSpec
    from rankfill.model.fit import Fit
    from rankfill.observations import Entries


class Model(ABC):
    @abstractmethod
    def fold_in(self, fit: Fit, entries: Entries, side: SideInformation) -> tuple[Array, Array]:
        """New rows' coefficients on the fit's vt, and their biases, in the data's units."""

    def empty(self, fit: Fit) -> tuple[EmptyRow, EmptyRow]:
        """What a row and a column without entries get, beside the factors u sqrt(s) and v sqrt(s)."""
        return EmptyRow(np.zeros(fit.rank), 0.0), EmptyRow(np.zeros(fit.rank), 0.0)

    def for_filling(self, predictor: LinearPredictor) -> LinearPredictor:
        """The same, with NaN for the rows and columns whose holes are to stay holes."""
        return predictor

    def spec(self, fit: Fit) -> ModelSpec | None:
        """The choices, if the solver made any by itself."""
        return None


class NoNumbers(Model):
    """A matrix without columns, as a table of categories alone has."""

    def fold_in(self, fit: Fit, entries: Entries, side: SideInformation) -> tuple[Array, Array]:
        return np.zeros((entries.shape[0], 0)), np.zeros(entries.shape[0])


class FullRank(Model):
    """Rows that span too few dimensions to determine others."""

    def fold_in(self, fit: Fit, entries: Entries, side: SideInformation) -> tuple[Array, Array]:
        raise ValueError(
            "this fit has full rank, so its rows do not determine new ones; refit with them"
        )
