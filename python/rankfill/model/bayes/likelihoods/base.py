"""What the sweep, the fold-in and the fit ask of a likelihood."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rankfill.checks import Array
from rankfill.model.bayes.axis import AxisModel
from rankfill.observations import Entries


class Targets(NamedTuple):
    """A Gaussian problem that stands in for the entries during one sweep."""

    entries: Entries  # with the values and the weights to fit
    bound_term: float  # what the likelihood adds to that problem's bound
    likelihood: Likelihood  # with its parameters as they now are


@dataclass(frozen=True)
class Likelihood(ABC):
    """A subclass is a frozen dataclass. Its fields are numbers with defaults, and are saved."""

    name: ClassVar[str]

    @abstractmethod
    def overall_moments(self, entries: Entries) -> tuple[float, float]:
        """The centre and the scale of all the values, before anything is fitted."""

    @abstractmethod
    def row_moments(self, entries: Entries) -> tuple[Array, Array]:
        """The same for each row. The scale is 0 where the values are all equal."""

    @abstractmethod
    def targets(self, entries: Entries, rows: AxisModel, cols: AxisModel, learn: bool) -> Targets:
        """The best stand-in under these posteriors. With `learn`, the parameters may move too."""

    @abstractmethod
    def multiplier(self, level: float) -> float:
        """The number of scales that holds the share `level` of the noise."""

    @abstractmethod
    def add_noise(
        self, cells: Array, row_scales: Array, col_scales: Array, rng: np.random.Generator
    ) -> None:
        """Add a draw of the noise to each cell, at its row's scale times its column's."""
