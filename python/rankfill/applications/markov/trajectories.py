"""Sequences of states, or tables of steps, as a labelled square matrix of counts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill import checks, limits
from rankfill.checks import Array
from rankfill.decomposition.inputs import full_matrix
from rankfill.observations.adapters import frames
from rankfill.observations.adapters.sparse import is_sparse
from rankfill.observations.adapters.tables import Labels, Table

if TYPE_CHECKING:
    import pandas as pd


def count_transitions(
    name: str, paths: Any, table_name: str, table: Any, states: Any = None, also: Labels = None
) -> Table:
    """The states are `states`, or else all that occur, and those of `also`."""
    import pandas as pd

    if paths is None:
        visited, rows, cols, counts = _table_steps(table_name, table)
    else:
        visited, rows, cols, counts = _path_steps(name, paths, table_name)
    if not counts.sum():
        raise ValueError(f"there is no step in {table_name if paths is None else name}")
    if states is None:
        states = visited if also is None else visited.union(also)
    states = pd.Index(states, tupleize_cols=False)
    if not states.is_unique:
        raise ValueError(f"the state {states[states.duplicated()].tolist()[0]!r} is listed twice")
    indices = states.get_indexer(visited)
    if np.any(indices < 0):
        raise ValueError(
            f"the state {visited[indices < 0].tolist()[0]!r} occurs, but is not in states"
        )
    size = len(states)
    limits.dense_size((size, size), np.float64, "there are too many states")
    cells = np.bincount(indices[rows] * size + indices[cols], counts, size * size)
    return Table(cells.reshape(size, size), states, states)


def _table_steps(name: str, table: Any) -> tuple[pd.Index[Any], Array, Array, Array]:
    import pandas as pd

    cells, starts, ends = full_matrix(name, table, np.float64)
    checks.refuse(name, cells, cells < 0, "but counts cannot be negative")
    if starts is None or ends is None:
        if len(cells) != cells.shape[1]:
            raise ValueError(f"{name} must be square, but its shape is {cells.shape}")
        starts = ends = pd.RangeIndex(len(cells)) if ends is None else ends
    if not (starts.is_unique and ends.is_unique) or not starts.isin(ends).any():
        raise ValueError(
            f"the index and the columns of {name} must both name the states, once each"
        )
    visited, (rows, cols) = starts.union(ends), np.nonzero(cells)
    return (
        visited,
        visited.get_indexer(starts)[rows],
        visited.get_indexer(ends)[cols],
        cells[rows, cols],
    )


def _path_steps(
    name: str, paths: Any, table_name: str
) -> tuple[pd.Index[Any], Array, Array, Array]:
    import pandas as pd

    if frames.is_frame(paths):
        paths = frames.as_pandas(paths)
    if isinstance(paths, str) or not hasattr(paths, "shape"):
        paths = list(paths)
    several = getattr(paths, "ndim", 1) == 2 or (
        len(paths) > 0 and isinstance(next(iter(paths)), list | range | np.ndarray | pd.Series)
    )
    several = several or (
        isinstance(paths, list) and len({len(p) for p in paths[:99] if isinstance(p, tuple)}) > 1
    )
    tabular = is_sparse(paths) or frames.is_frame(paths)
    if several and (tabular or all(len(path) == len(paths) for path in paths)):
        raise ValueError(
            f"{name} could be a table of counts; pass that as {table_name}=, or else give the "
            "trajectories as one sequence, with None between them"
        )
    pieces = [pd.Series(path) for path in (paths if several else [paths])]
    codes, visited = pd.factorize(
        pd.concat([piece for piece in pieces if len(piece)] or pieces), sort=True
    )
    counted = (codes[:-1] >= 0) & (codes[1:] >= 0)
    ends = np.cumsum([len(piece) for piece in pieces]) - 1
    counted[ends[(ends >= 0) & (ends < len(counted))]] = False
    return pd.Index(visited), codes[:-1][counted], codes[1:][counted], np.ones(counted.sum())
