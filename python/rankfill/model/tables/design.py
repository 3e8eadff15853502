"""A table as centred numbers, and the Gaussian by which the holes among a column's predictors are filled.

A table here is a float matrix with NaN holes, in which a category holds the numbers of its levels.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array

# The linear scores of up to so many levels of a category are features of its forest.
SCORED_LEVELS = 8


@dataclass(frozen=True, eq=False)
class NumberEncoding:
    """The standardised value x. A skewed column also has asinh(x / knee), which is like its log."""

    knee: float  # 0 unless the column is skewed
    centres: Array
    scales: Array

    @classmethod
    def learn(cls, known: Array, skewed: bool) -> NumberEncoding:
        sizes = np.abs(known[known != 0])
        knee = float(np.quantile(sizes, 0.1)) if skewed and len(sizes) else 0.0
        forms = _forms(known if len(known) else np.zeros(1), knee)
        ranges = np.ptp(forms, axis=0)  # in whose units no square overflows
        return cls(
            knee,
            forms.mean(axis=0),
            ranges * np.std(forms / np.where(ranges > 0, ranges, 1), axis=0),
        )

    def encode(self, values: Array) -> Array:
        """A column that never varied says nothing, whatever its value."""
        divisors = np.where(self.scales > 0, self.scales, np.inf)
        return np.asarray((_forms(values, self.knee) - self.centres) / divisors)

    def standardised(self, values: Array) -> Array:
        return np.asarray((values - self.centres[0]) / self.scales[0])

    def from_log(self, logs: Array) -> Array:
        """The standardised values that have this second form."""
        logs = self.centres[1] + self.scales[1] * logs
        return self.standardised(self.knee * np.sinh(logs))


def _forms(values: Array, knee: float) -> Array:
    return np.column_stack([values, np.arcsinh(values / knee)]) if knee else values[:, None]


@dataclass(frozen=True, eq=False)
class CategoryEncoding:
    """A centred indicator for each of the most frequent levels."""

    levels: Array
    centres: Array

    @classmethod
    def learn(cls, known: Array, most: int) -> CategoryEncoding:
        counts = np.bincount(known.astype(int), minlength=1)
        levels = np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else most]
        return cls(levels, counts[levels] / max(len(known), 1))

    def encode(self, codes: Array) -> Array:
        indicators = (codes[:, None] == self.levels) - self.centres
        indicators[np.isnan(codes)] = np.nan
        return np.asarray(indicators)


Encoding = NumberEncoding | CategoryEncoding


class Predictors(NamedTuple):
    """All that some rows say of one column, without its own values."""

    others: Array  # the rest of the design, with expected values in its holes
    variances: Array  # of the column, given the known cells of each row
    distinct: Array  # which of `others` are not the plain form of a column whose log is there too

    def features(self, linear: Array) -> Array:
        """For the forest. Given the linear predictions, it need not find a slope in steps."""
        return np.hstack(
            [self.others[:, self.distinct], linear[:, :SCORED_LEVELS]], dtype=np.float32
        )


@dataclass(frozen=True, eq=False)
class Design:
    encodings: list[Encoding]
    precision: Array  # of the encoded columns

    @cached_property
    def groups(self) -> list[slice]:
        """Where each column lies. The widest come first, where `condition_rows` saves most."""
        widths = np.array([len(encoding.centres) for encoding in self.encodings])
        order, ends = np.argsort(-widths, kind="stable"), np.empty_like(widths)
        ends[order] = np.cumsum(widths[order])
        return [slice(end - width, end) for end, width in zip(ends, widths, strict=True)]

    @cached_property
    def distinct(self) -> Array:
        """As in `Predictors`."""
        distinct = np.ones(len(self.precision), bool)
        for encoding, group in zip(self.encodings, self.groups, strict=True):
            distinct[group.start] = not (isinstance(encoding, NumberEncoding) and encoding.knee)
        return distinct

    def encode(self, table: Array) -> Array:
        encoded = np.empty((len(table), max(group.stop for group in self.groups)))
        for encoding, group, values in zip(self.encodings, self.groups, table.T, strict=True):
            encoded[:, group] = encoding.encode(values)
        return encoded

    def predictors(self, encoded: Array, column: int) -> Predictors:
        """The other holes are filled with the column hidden, or they would give its values away."""
        own, precision = self.groups[column], self.precision
        rest = np.delete(np.arange(len(precision)), own)
        # E[x_own | x_rest] = slopes' x_rest, with the covariance P_own^-1
        covariance = lapack.inv(precision[own, own])
        slopes = -precision[rest, own] @ covariance
        marginal = precision[np.ix_(rest, rest)] + slopes @ precision[own, rest]
        others = np.hstack([encoded[:, : own.start], encoded[:, own.stop :]])
        from_holes = kernels.condition_rows(others, marginal, None, slopes[:, 0].copy())
        return Predictors(others, covariance[0, 0] + from_holes, self.distinct[rest])
