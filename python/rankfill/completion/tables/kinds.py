"""The kind and the range of each numeric column: as the values show them, or as the user says."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankfill.checks import Array
from rankfill.completion.bayes.request import Request
from rankfill.model.tables.columns import NUMBER_KINDS
from rankfill.observations.adapters.categories import MOST_LEVELS

_REAL, _POSITIVE, _COUNT, _ORDINAL, _BINARY = range(len(NUMBER_KINDS))
# So many values at an extreme show that none can lie beyond it.
_PILE = 5
# Values that a column needs, to show a range of its own. On a shared scale the other columns speak too.
_PLAIN_IN_OWN_UNITS = 8
_PLAIN_ON_SHARED_SCALE = 50
# An ordinal column has at most so many levels, with so many values for each.
_MOST_ORDINAL_LEVELS = 12
_PER_LEVEL = 4
# The skewness from which the log of a column is worth modelling beside it.
_SKEWED = 1.0
# Shares and percentages. A column that comes this near to one and stays below it is bounded by it.
_CEILINGS = 1.0, 100.0
_NEAR = 0.97


@dataclass(eq=False)
class Description:
    """Arrays with an item for each column."""

    codes: Array
    whole: Array
    low: Array
    high: Array
    levels: dict[int, Array]  # where they differ from the shared ones
    shared_levels: Array

    def level_table(self) -> Array:
        if not self.levels:
            return self.shared_levels[None]
        rows = [self.levels.get(column, self.shared_levels) for column in range(len(self.codes))]
        table = np.empty((len(rows), max(map(len, rows))))
        for padded, levels in zip(table, rows, strict=True):
            padded[:], padded[: len(levels)] = levels[-1], levels
        return table


def describe(request: Request, variables: str, kinds: Mapping[Any, str]) -> Description:
    """All columns start with what all the values show. In a dense table each may then show its own."""
    data, found = request.problem.data, _of_all_values(request, variables)
    m, n = data.shape
    if data.schema is not None and (variables == "columns" or (variables == "shared" and m >= n)):
        _of_each_column(request, found, variables)
    names = data.col_axis.names(np.arange(n)).tolist() if kinds else []
    for column, name in enumerate(names):
        if kinds.get(name, NUMBER_KINDS[found.codes[column]]) != NUMBER_KINDS[found.codes[column]]:
            _override(found, column, name, kinds[name], values_of(request, column))
    return found


def _of_all_values(request: Request, variables: str) -> Description:
    values, summary, n = request.values, request.entries.summary, request.entries.shape[1]
    on_levels = request.on_levels and variables == "shared"
    piles = (
        np.count_nonzero(values == end) >= _PILE or on_levels for end in (summary.low, summary.high)
    )
    plain = len(request.entries) >= _PLAIN_IN_OWN_UNITS
    low, high = (
        _ends(np.array([summary.low]), np.array([summary.high]), *piles)
        if plain
        else (-np.inf, np.inf)
    )
    levels = np.unique(np.append(values, [summary.low, summary.high])) if on_levels else np.zeros(1)
    code = _REAL if not on_levels else _BINARY if len(levels) == 2 else _ORDINAL
    whole = plain and bool(np.all(values == np.rint(values)))
    return Description(
        np.full(n, code, np.int32), np.full(n, whole), np.full(n, low), np.full(n, high), {}, levels
    )


def _ends(least: Array, greatest: Array, piled_low: Any, piled_high: Any) -> tuple[Array, Array]:
    """An extreme that values pile up on; or else zero or a ceiling, which they all respect."""
    low, high = np.where(least >= 0, 0, -np.inf), np.where(greatest <= 0, 0, np.inf)
    for ceiling in _CEILINGS:
        high[(least >= 0) & (greatest > _NEAR * ceiling) & (greatest <= ceiling)] = ceiling
    return np.where(piled_low, least, low), np.where(piled_high, greatest, high)


def _of_each_column(request: Request, found: Description, variables: str) -> None:
    csr, counts = request.entries.by_col.csr, request.entries.T.counts()
    used = np.flatnonzero(counts)
    values, starts, counts = csr.values, csr.offsets[used], counts[used]
    least, greatest = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    plain = counts >= (_PLAIN_ON_SHARED_SCALE if variables == "shared" else _PLAIN_IN_OWN_UNITS)
    # The first values of most continuous columns show that they are neither tied nor whole.
    first = np.sort(
        values[starts[:, None] + np.minimum(np.arange(64), counts[:, None] - 1)], axis=1
    )
    discrete = np.any(first[:, 1:] == first[:, :-1], axis=1) | np.all(
        first == np.rint(first), axis=1
    )
    piles = np.zeros((2, len(used)), bool)
    for at in np.flatnonzero(plain & (discrete | (least >= 0))):
        column, own = int(used[at]), values[starts[at] : starts[at] + counts[at]].astype(float)
        levels, ties = np.unique(own, return_counts=True)
        found.whole[column] = np.all(levels == np.rint(levels))
        found.codes[column] = code = _kind_of(own, levels, bool(found.whole[column]))
        piles[:, at] = (ties[[0, -1]] >= _PILE) | (code in (_ORDINAL, _BINARY))
        if code in (_ORDINAL, _BINARY):
            found.levels[column] = levels
    low, high = _ends(least.astype(float), greatest.astype(float), *piles)
    # A column that shows no end of its own keeps that of a shared scale.
    chosen, inherited = used[plain], variables == "shared"
    found.low[chosen] = np.maximum(low[plain], found.low[chosen] if inherited else -np.inf)
    found.high[chosen] = np.minimum(high[plain], found.high[chosen] if inherited else np.inf)
    if not inherited:  # the others' greatest says nothing of a column in its own units
        found.high[used[~plain]] = np.inf
        found.low[used[~plain]] = np.where(found.low[used[~plain]] >= 0, 0, -np.inf)


def _kind_of(values: Array, levels: Array, whole: bool) -> int:
    if len(levels) == 2:
        return _BINARY
    centred = values - values.mean()
    centred /= np.abs(centred).max() or 1.0
    skewed = levels[0] >= 0 and np.mean(centred**2 * centred) > _SKEWED * np.mean(centred**2) ** 1.5
    if skewed and whole and levels[0] <= 1:
        return _COUNT
    if 2 < len(levels) <= min(_MOST_ORDINAL_LEVELS, len(values) // _PER_LEVEL):
        return _ORDINAL
    return _POSITIVE if skewed else _REAL


def values_of(request: Request, column: int) -> Array:
    csr = request.entries.by_col.csr
    return np.asarray(csr.values[csr.offsets[column] : csr.offsets[column + 1]], float)


def _override(found: Description, column: int, name: Any, kind: str, values: Array) -> None:
    levels, code = np.unique(values), NUMBER_KINDS.index(kind)
    most = {_BINARY: 2, _ORDINAL: MOST_LEVELS}.get(code, np.inf)
    wrong = levels[
        ((levels < 0) & (code in (_POSITIVE, _COUNT))) | ((levels % 1 > 0) & (code == _COUNT))
    ]
    if len(wrong) or len(levels) > most:
        cause = f"holds {wrong[0]:g}" if len(wrong) else f"has {len(levels):,} different values"
        raise ValueError(f"column {name!r} {cause}, so it cannot be of the kind {kind!r}")
    if not len(levels):
        return
    found.codes[column] = code
    if code in (_ORDINAL, _BINARY):
        found.levels[column], found.low[column], found.high[column] = levels, levels[0], levels[-1]
    elif code == _REAL:
        found.whole[column] = False
    else:
        found.low[column], found.whole[column] = max(found.low[column], 0), code == _COUNT
