"""The rows or the columns of a matrix, as users name them: by position or by label."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill import checks
from rankfill.checks import Array

if TYPE_CHECKING:
    import pandas as pd

_KINDS = {
    "string": "text",
    "integer": "whole numbers",
    "floating": "numbers",
    "mixed-integer-float": "numbers",
    "boolean": "booleans",
    "datetime64": "dates",
    "datetime": "dates",
}


@dataclass(frozen=True, eq=False)
class Axis:
    noun: str  # "row" or "column"
    size: int
    labels: pd.Index[Any] | None = None

    @classmethod
    def encode(cls, noun: str, column: pd.Series[Any]) -> tuple[Axis, Array]:
        """The axis of a column's distinct labels, in order, and each line's position on it."""
        import pandas as pd

        codes, labels = _counted(column) or column.factorize(sort=True)
        if codes.size and codes.min() < 0:
            line = column.index[int(codes.argmin())]
            raise ValueError(f"column {column.name!r} has no {noun} label at index {line}")
        labels = _plain(labels if isinstance(labels, pd.Index) else pd.Index(labels))
        return cls(noun, len(labels), labels.rename(column.name)), codes.astype(
            np.int32, copy=False
        )

    @classmethod
    def union(cls, axes: Sequence[Axis]) -> Axis:
        """The axis that has the lines of them all. Its labels are sorted."""
        labels = [a.labels.infer_objects() for a in axes if a.labels is not None and a.size]
        if not labels:
            return max(axes, key=lambda axis: axis.size)
        if any(
            each.dtype.kind == "u" for each in labels
        ):  # beside signed ones they would be rounded
            labels = [
                x.astype("u8") if x.dtype.kind in "iu" and x.min() >= 0 else x for x in labels
            ]
        kinds = {(x.inferred_type, x.dtype.kind == "u"): x[:1].tolist()[0] for x in labels}
        if len(kinds) > 1:
            first, second, *_ = kinds.values()
            raise TypeError(
                f"the {axes[0].noun} labels are of different types in different parts, such as "
                f"{first!r} and {second!r}; give them one dtype"
            )
        return cls.encode(axes[0].noun, labels[0].append(labels[1:]).to_series())[0]

    def name(self, position: int | np.integer[Any]) -> str:
        if self.labels is None:
            return str(position)
        return repr(self.labels[int(position) : int(position) + 1].tolist()[0])

    def listing(self, positions: Array) -> str:
        """For a message: "row 3", or "rows 1, 2, 3, 4, 5 and 20 more"."""
        more = f" and {len(positions) - 5:,} more" if len(positions) > 5 else ""
        plural = "s" * (len(positions) > 1)
        return f"{self.noun}{plural} {', '.join(map(self.name, positions[:5]))}{more}"

    def names(self, positions: Array) -> Array:
        """The labels at `positions`; or the positions themselves, if there are no labels."""
        return positions if self.labels is None else self.labels.to_numpy()[positions]

    def locate(self, wanted: object) -> Array:
        """Positions, in the shape of `wanted`. An unknown label gets -1."""
        if isinstance(wanted, Set):
            wanted = list(wanted)
        if self.labels is None:
            return checks.positions(f"{self.noun}s", wanted, self.size)[0]
        import pandas as pd

        if not self.labels.is_unique:
            repeated = self.name(self.labels.duplicated().argmax())
            raise ValueError(
                f"the {self.noun} label {repeated} is repeated, so labels are ambiguous"
            )
        flat: Any
        shape: tuple[int, ...]
        if isinstance(self.labels, pd.MultiIndex):
            tuples: Any = [wanted] if isinstance(wanted, tuple) else wanted
            places = self.labels.get_indexer(pd.MultiIndex.from_tuples(tuples)).astype(np.int32)
            return places.reshape(()) if isinstance(wanted, tuple) else places
        if isinstance(wanted, pd.Series | pd.Index):
            flat, shape = wanted, wanted.shape
        else:
            array = wanted if isinstance(wanted, np.ndarray) else np.array(wanted, object)
            flat, shape = array.ravel(), array.shape
        given = _plain(pd.Index(flat)).infer_objects()
        self._check_kind(given)
        return self.labels.get_indexer(given).astype(np.int32).reshape(shape)

    def unknown(self, wanted: Any, indices: Array) -> str:
        """For a message: how many of the labels `wanted` were not found, and the first of them."""
        import pandas as pd

        if isinstance(self.labels, pd.MultiIndex):
            flat = pd.Series([wanted] if isinstance(wanted, tuple) else list(wanted))
        else:
            flat = pd.Series(
                np.ravel(np.asarray(list(wanted) if isinstance(wanted, Set) else wanted, object))
            )
        missed = flat[indices.ravel() < 0].unique()
        plural, which = ("s", "such as ") if len(missed) > 1 else ("", "")
        return f"{len(missed):,} {self.noun} label{plural} ({which}{missed[0]!r})"

    def _check_kind(self, given: pd.Index[Any]) -> None:
        assert self.labels is not None
        kind = _KINDS.get(_plain(self.labels).inferred_type)
        if kind is None or len(given) == 0:
            return
        if _KINDS.get(given.inferred_type) == kind and not given.hasnans:
            return
        for label in given.unique().tolist():
            if not _is_of_kind(label, kind):
                raise TypeError(
                    f"the {self.noun} labels are {kind}, such as {self.name(0)}, but got {label!r}"
                )

    def indices_in(self, fitted: Axis, *, whole: bool = True) -> Array:
        """Where this axis's lines lie on a fit's axis; -1 for an unknown label.

        If either has no labels, lines match by position; unless `whole`, the fit may have more.
        """
        if self.labels is not None and fitted.labels is not None:
            if not self.labels.equals(fitted.labels):
                return fitted.locate(self.labels)
        elif self.size > fitted.size or (self.size < fitted.size and whole):
            raise ValueError(
                f"the data has {self.size} {self.noun}s, but the fit has {fitted.size}"
            )
        return np.arange(self.size, dtype=np.int32)

    def carry(self, source: Axis, values: Array) -> Array:
        """Move values that belong to the axis `source` onto this one. New lines get zeros."""
        if self.labels is not None and source.labels is not None:
            positions = self.indices_in(source)
        else:
            positions = np.full(self.size, -1)
            positions[: source.size] = replace(self, size=min(self.size, source.size)).indices_in(
                source
            )
        return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])[positions]

    def extended(self, labels: pd.Index[Any] | None) -> Axis:
        """This axis, followed by those of `labels` that it lacks."""
        if self.labels is None or labels is None:
            return self
        union = self.labels.append(labels[self.locate(labels) < 0].unique()).set_names(
            self.labels.names
        )
        return Axis(self.noun, len(union), union)


def warn_of_unknown(*axes: tuple[Axis, Any, Array]) -> None:
    """One warning for all. Each of `axes` comes with the labels that were asked, and their indices."""
    parts = [
        axis.unknown(labels, found) for axis, labels, found in axes if found.min(initial=0) < 0
    ]
    if parts:
        checks.warn(
            f"the fit does not know {' and '.join(parts)}: each is predicted as one without entries",
            checks.DataWarning,
        )


def warn_of_empty(sides: Iterable[tuple[Axis, Array]], consequence: str) -> None:
    """One warning for all the lines whose count of entries is zero."""
    empty = ((axis, np.flatnonzero(counts == 0)) for axis, counts in sides)
    parts = [axis.listing(lines) for axis, lines in empty if len(lines)]
    if parts:
        checks.warn(f"no entry in {', nor in '.join(parts)}: {consequence}", checks.DataWarning)


def _counted(column: pd.Series[Any]) -> tuple[Array, Array] | None:
    """The codes and the distinct values of small whole numbers, by a table in place of hashing."""
    if column.dtype not in (np.int32, np.int64) or len(column) < 10_000:
        return None
    numbers = column.to_numpy()
    highest = int(numbers.view(f"u{numbers.itemsize}").max())  # a negative one is huge
    if highest > 2 * len(numbers):
        return None
    present = np.zeros(highest + 1, bool)
    present[numbers] = True
    codes = (np.cumsum(present, dtype=np.int32) - 1).take(numbers, mode="clip")
    return codes, np.flatnonzero(present).astype(numbers.dtype)


def _plain(labels: Any) -> pd.Index[Any]:
    import pandas as pd

    categorical = isinstance(labels, pd.CategoricalIndex)
    return pd.Index(np.asarray(labels)) if categorical else labels


def _is_of_kind(label: Any, kind: str) -> bool:
    import pandas as pd

    own = _KINDS.get(pd.api.types.infer_dtype([label], skipna=False))
    if pd.isna(label) is True:
        return False
    if kind == "whole numbers" and own == "numbers":
        return float(label).is_integer()
    return own == kind or (kind, own) == ("numbers", "whole numbers")
