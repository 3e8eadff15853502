"""What is known of a line before its values are: who rated what, and the user's side information."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.observations import Axis, Entries
from rankfill.observations.adapters.tables import as_table

MAX_FEATURES = 1000


@dataclass(eq=False)
class Regression:
    """The prior mean of a line's factors and bias, as a ridge regression on its features.

    The features are the direction of the sum of `basis` over the line's entries, and the log of
    their count; the given side information; and a constant. All are centred and scaled.
    """

    basis: Array | None  # one row for each line of the other side
    least_count: float
    given_centres: Array
    given_scales: Array
    centres: Array
    scales: Array
    coefficients: Array  # features x (rank + 1)
    variances: Array  # of each column of coefficients, a priori

    @classmethod
    def plan(cls, entries: Entries, basis: Array | None, given: Array) -> tuple[Regression, Array]:
        """A regression with no coordinates yet, and the features of these lines."""
        counts, width = entries.counts(), given.shape[1]
        known = np.isfinite(given).all(axis=1, keepdims=True)
        given_centres, spread = given.mean(axis=0, where=known), given.std(axis=0, where=known)
        # A few given features together weigh as much as the many of the pattern.
        boost = np.sqrt(max(1.0, 16 / max(width, 1)))
        given_scales = np.where(spread > 1e-12 * np.abs(given_centres), spread, np.inf) / boost
        empty = np.zeros(0)
        plan = cls(
            basis,
            float(counts[counts > 0].min()),
            given_centres,
            given_scales,
            empty,
            empty,
            empty,
            empty,
        )
        pattern = plan._pattern(entries)
        plan.centres = pattern.mean(axis=0, dtype=np.float64)
        spread = np.sqrt(
            np.maximum(
                kernels.inner(pattern, pattern).diagonal() / len(counts) - plan.centres**2, 0
            )
        )
        if basis is not None:
            spread[:-1], spread[-1] = np.sqrt(np.mean(spread[:-1] ** 2)), spread[-1] / 2
        plan.scales = np.where(spread > 1e-2, spread, np.inf)
        features = plan._assemble(pattern, given)
        plan.coefficients = np.zeros((features.shape[1], 0))
        return plan, features

    def features(self, entries: Entries, given: Array) -> Array:
        if given.shape[1] != len(self.given_centres):
            raise ValueError(
                f"the fit was made with {len(self.given_centres)} features, but got {given.shape[1]}; "
                "pass them as row_features"
            )
        return self._assemble(self._pattern(entries), given)

    def _pattern(self, entries: Entries) -> Array:
        if self.basis is None:
            return np.zeros((entries.shape[0], 0), np.float32)
        sums = entries.pattern_product(self.basis)
        pattern = np.empty((len(sums), sums.shape[1] + 1), np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))
        np.divide(sums, np.maximum(lengths, 1e-20)[:, None], out=pattern[:, :-1])
        pattern[:, -1] = np.log1p(np.maximum(entries.counts(), self.least_count))
        return pattern

    def _assemble(self, pattern: Array, given: Array) -> Array:
        width = pattern.shape[1]
        features = np.full((len(pattern), width + given.shape[1] + 1), 2, np.float32)
        pattern -= self.centres.astype(np.float32)
        np.divide(pattern, self.scales.astype(np.float32), out=features[:, :width])
        features[:, width:-1] = np.nan_to_num((given - self.given_centres) / self.given_scales)
        return features


def side_information(name: str, features: Any, axis: Axis) -> Array:
    """The user's features, one row for each line of `axis`. A label that they lack gets NaN."""
    if features is None:
        return np.zeros((axis.size, 0))
    if len(shape := np.shape(features)) == 2 and shape[1] > MAX_FEATURES:
        raise ValueError(f"{name} has over {MAX_FEATURES:,} columns; reduce them with rankfill.svd")
    cells, labels, _ = as_table(name, features, None if axis.labels is None else axis.labels.name)
    values = checks.finite(name, cells).astype(np.float64)
    if labels is None or axis.labels is None:
        if len(values) != axis.size:
            raise ValueError(
                f"{name} has {len(values)} rows, but needs {axis.size}, one for each {axis.noun}"
            )
        return values
    source = Axis(axis.noun, len(values), labels)
    present = axis.carry(source, np.ones(len(values), bool))
    if not present.any():
        raise ValueError(f"the index of {name} holds none of the {axis.noun} labels")
    return np.where(present[:, None], axis.carry(source, values), np.nan)
