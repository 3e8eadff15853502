"""What is known of a row before its values are: where its entries lie, and side information."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.observations import Axis, Entries
from rankfill.observations.adapters.tables import as_table

if TYPE_CHECKING:
    import pandas as pd

MAX_FEATURES = 1000  # every sweep decomposes their Gram matrix
_SIDE_WEIGHT = 16  # a few side features together weigh as much as so many of the pattern's
_LEAST_DEVIATION = 1e-2  # of a pattern feature, whose size is about 1; less would magnify new rows'
_COUNT_WEIGHT = 2  # of the log count, over a coordinate of the direction: it says more than any one
_CONSTANT = 2  # the last feature, which weighs as much


class SideInformation(NamedTuple):
    values: Array  # a row of NaN for a label that the features lack
    names: pd.Index[Any] | None = None

    @classmethod
    def of(cls, name: str, features: Any, axis: Axis) -> SideInformation:
        """The user's features, one row for each label or index of `axis`."""
        if features is None:
            return cls(np.zeros((axis.size, 0)))
        if len(shape := np.shape(features)) == 2 and shape[1] > MAX_FEATURES:
            raise ValueError(
                f"{name} has over {MAX_FEATURES:,} columns; reduce them with rankfill.svd"
            )
        key = None if axis.labels is None else axis.labels.name
        cells, labels, names = as_table(name, features, key)
        values = checks.finite(name, cells).astype(np.float64)
        if labels is None or axis.labels is None:
            if len(values) != axis.size:
                raise ValueError(
                    f"{name} has {len(values)} rows, but needs {axis.size}, one for each {axis.noun}"
                )
            return cls(values, names)
        source = Axis(axis.noun, len(values), labels)
        present = axis.carry(source, np.ones(len(values), bool))
        if not present.any():
            raise ValueError(f"the index of {name} holds none of the {axis.noun} labels")
        return cls(np.where(present[:, None], axis.carry(source, values), np.nan), names)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def in_order(self, names: pd.Index[Any] | None) -> Array:
        """The values, with their columns matched to `names` if both have names."""
        if names is None or self.names is None or names.equals(self.names):
            return self.values
        indices = self.names.get_indexer_for(names)
        if len(indices) != len(names) or np.any(indices < 0):
            raise ValueError(
                f"the fit was made with the features {names.tolist()}, but got {self.names.tolist()}"
            )
        return self.values[:, indices]


@dataclass(frozen=True, eq=False)
class Features:
    """The rule that gives a row its centred and scaled features.

    They are the direction of the sum of `basis` over the row's entries, and the log of their count;
    then the side information; and last a constant.
    """

    basis: Array | None  # one row for each index of the other axis; None leaves out the pattern
    least_count: float  # a row with fewer entries counts as having these
    pattern_centres: Array
    pattern_factors: Array  # which multiply the centred features; 0 for one that did not vary
    side_centres: Array
    side_factors: Array
    side_names: pd.Index[Any] | None

    @classmethod
    def learn(
        cls, entries: Entries, basis: Array | None, side: SideInformation
    ) -> tuple[Features, Array]:
        """The rule, and the features that it gives these rows."""
        counts, known = entries.counts(), np.isfinite(side.values).all(axis=1, keepdims=True)
        centres = side.values.mean(axis=0, where=known)
        deviations = side.values.std(axis=0, where=known)
        weight = np.sqrt(max(1.0, _SIDE_WEIGHT / max(side.width, 1)))
        factors = weight / np.where(deviations > 1e-12 * np.abs(centres), deviations, np.inf)
        least_count, empty = float(counts[counts > 0].min()), np.zeros(0)
        rule = cls(basis, least_count, empty, empty, centres, factors, side.names)

        pattern = rule._pattern(entries)
        centres = pattern.mean(axis=0, dtype=np.float64)
        squares = kernels.inner(pattern, pattern).diagonal() / len(counts)
        deviations = np.sqrt(np.maximum(squares - centres**2, 0))
        if pattern.shape[1] > 1:  # the coordinates of a direction keep their relative sizes
            deviations[:-1] = np.sqrt(np.mean(deviations[:-1] ** 2))
            deviations[-1] /= _COUNT_WEIGHT
        factors = 1 / np.where(deviations > _LEAST_DEVIATION, deviations, np.inf)
        rule = replace(rule, pattern_centres=centres, pattern_factors=factors)
        return rule, rule._assemble(pattern, side.values)

    def of(self, entries: Entries, side: SideInformation) -> Array:
        """The features of other rows."""
        values, width = side.in_order(self.side_names), len(self.side_centres)
        if values.shape[1] != width:
            raise ValueError(
                f"the fit was made with {width} features, but got {values.shape[1]}; "
                "pass them as row_features"
            )
        return self._assemble(self._pattern(entries), values)

    def of_empty(self) -> Array:
        """Those of one row that has no entries, and no side information."""
        pattern = np.zeros((1, len(self.pattern_centres)), np.float32)
        pattern[:, -1:] = np.log1p(self.least_count)
        return self._assemble(pattern, self.side_centres[None])

    def _pattern(self, entries: Entries) -> Array:
        if self.basis is None:
            return np.zeros((entries.shape[0], 0), np.float32)
        sums = entries.pattern_product(self.basis)
        pattern = np.empty((len(sums), sums.shape[1] + 1), np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))
        np.divide(sums, np.maximum(lengths, 1e-20)[:, None], out=pattern[:, :-1])
        pattern[:, -1] = np.log1p(np.maximum(entries.counts(), self.least_count))
        return pattern

    def _assemble(self, pattern: Array, side: Array) -> Array:
        width = pattern.shape[1]
        features = np.full((len(pattern), width + side.shape[1] + 1), _CONSTANT, np.float32)
        pattern -= self.pattern_centres.astype(np.float32)
        np.multiply(pattern, self.pattern_factors.astype(np.float32), out=features[:, :width])
        features[:, width:-1] = np.nan_to_num((side - self.side_centres) * self.side_factors)
        return features
