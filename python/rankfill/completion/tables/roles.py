"""Which columns of a table are numbers, which are categories, and which pass through."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from rankfill import checks
from rankfill.model.tables.columns import IGNORED, KINDS, OtherColumn
from rankfill.observations import Axis, Observations
from rankfill.observations.adapters import categories, frames
from rankfill.observations.adapters.identifiers import identifier_kind
from rankfill.observations.observations import as_mixed_observations

# The cost of each grows with the square of their number.
_MOST_CATEGORIES = 300


def assign_roles(
    data: object, kinds: Mapping[Any, str], ignore: Collection[Any]
) -> tuple[Observations, tuple[OtherColumn, ...]]:
    """The numbers as a matrix, and the other columns."""
    _check_arguments(kinds, ignore)
    aside = [*ignore, *(name for name, kind in kinds.items() if kind == "category")]
    known = as_mixed_observations(data, _named(kinds), aside)
    if known.schema is None:
        if aside:
            raise ValueError(
                "ignore= and the kind 'category' need a dense table: an array or a frame"
            )
        if kinds:
            refuse_unknown("kinds", kinds, known.col_axis.names(np.arange(known.shape[1])).tolist())
        return known, ()
    if known.schema.frame is not None:
        refuse_unknown("kinds or ignore", [*kinds, *ignore], frames.names_of(known.schema.frame))
    else:
        refuse_unknown("kinds or ignore", [*kinds, *ignore], range(known.shape[1]))
    known = known.without_columns(aside)
    if len(known) == 0 and known.col_labels is not None:
        known = known.without_columns(known.col_labels.tolist())
    assert known.schema is not None
    if known.schema.frame is None or known.shape[1] == len(frames.names_of(known.schema.frame)):
        return known, ()
    frame = frames.as_pandas(known.schema.frame)
    places = np.setdiff1d(np.arange(frame.shape[1]), known.schema.columns).tolist()
    others = tuple(_other(place, frame.iloc[:, [place]], kinds, ignore) for place in places)
    count = sum(other.levels is not None for other in others)
    if count == 0 and known.shape[1] == 0:
        found = {other.name: other.kind for other in others}
        raise ValueError(
            f"the frame has no numeric column with an observed entry, and no category: {found}; see kinds="
        )
    if count > _MOST_CATEGORIES:
        raise ValueError(
            f"the table has {count} categories, and complete takes {_MOST_CATEGORIES}; pass some as ignore="
        )
    return known, others


def refuse_unknown(argument: str, wanted: Iterable[Hashable], names: Collection[Any]) -> None:
    present = set(names)
    if unknown := [name for name in wanted if name not in present]:
        some = list(names)[:20]
        raise ValueError(
            f"{argument} names {unknown}, but the data has no such column; it has {some}"
        )


def _check_arguments(kinds: object, ignore: object) -> None:
    if not isinstance(kinds, Mapping):
        raise TypeError(f"kinds must map columns to kinds, not be a {type(kinds).__name__}")
    if isinstance(ignore, str) or not isinstance(ignore, Collection):
        raise TypeError(f"ignore must be a list of columns, not {ignore!r}")
    for name, kind in kinds.items():
        checks.choice(f"the kind of {name!r}", kind, KINDS)


def _named(kinds: Mapping[Any, str]) -> Axis | None:
    """A column that is given a kind is no identifier, whatever it looks like."""
    if not kinds:
        return None
    import pandas as pd

    return Axis("column", len(kinds), pd.Index(list(kinds), tupleize_cols=False))


def _other(
    place: int, alone: Any, kinds: Mapping[Any, str], ignore: Collection[Any]
) -> OtherColumn:
    """`alone` is a frame of the one column."""
    column, name = alone.iloc[:, 0], alone.columns.tolist()[0]
    holes, kind = int(column.isna().sum()), kinds.get(name)
    if name in list(ignore):
        return OtherColumn(place, name, IGNORED, holes)
    if holes == len(column):
        return OtherColumn(place, name, categories.NO_VALUE, holes)
    if kind is None and frames.numeric_columns(alone):
        reason = identifier_kind(name, frames.numbers_of(column))
        return OtherColumn(place, name, str(reason), holes)
    if kind is None and (reason := categories.why_no_category(column)):
        return OtherColumn(place, name, reason, holes)
    levels, counts = categories.levels_of(column)
    if kind not in (None, "category", "ordinal", "binary"):
        raise ValueError(
            f"column {name!r} holds {levels[0]!r}, so it cannot be of the kind {kind!r}"
        )
    most = 2 if kind == "binary" else categories.MOST_LEVELS
    if len(levels) > most:
        raise ValueError(
            f"column {name!r} has {len(levels):,} levels; a {kind} column has at most {most:,}"
        )
    found = (
        "binary" if len(levels) == 2 else "ordinal" if categories.is_ordered(column) else "category"
    )
    kind = None if kind == "category" else kind
    baseline = 1 - float(counts.max() / counts.sum())
    return OtherColumn(place, name, kind or found, holes, levels, baseline=baseline)
