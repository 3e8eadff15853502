"""What the cells of a pandas DataFrame mean, and writing a completed matrix back into one."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from rankfill.checks import Array

if TYPE_CHECKING:
    import pandas as pd

_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def is_frame(data: object) -> TypeGuard[pd.DataFrame]:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def place_of(columns: pd.Index[Any], name: Any) -> int:
    matches = [place for place, label in enumerate(columns) if label == name]
    if len(matches) != 1:
        problem = "several columns" if matches else "no column"
        raise ValueError(f"the frame has {problem} named {name!r}; it has {columns.tolist()}")
    return matches[0]


def column_of(frame: pd.DataFrame, name: Any) -> pd.Series[Any]:
    return frame.iloc[:, place_of(frame.columns, name)]


def numbers_of(column: pd.Series[Any]) -> Array:
    """A column as floats with NaN holes, or an error that names the first other cell."""
    if column.dtype.kind not in "biuf" and _inferred(column) not in _NUMERIC:
        for line, cell in column.dropna().items():
            if _inferred([cell]) not in _NUMERIC:
                raise TypeError(
                    f"column {column.name!r} holds {cell!r} at index {line!r}, not a real number"
                )
    single = column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) <= 4
    return column.to_numpy(np.float32 if single else np.float64, na_value=np.nan)


def _inferred(cells: Any) -> str:
    import pandas as pd

    return str(pd.api.types.infer_dtype(cells, skipna=True))


def numeric_places(frame: pd.DataFrame) -> list[int]:
    """The columns of a wide frame that form the matrix. Text, dates and flags are not in it."""

    def holds_numbers(place: int) -> bool:
        if frame.dtypes.iloc[place] != np.dtype(object):
            return False
        column = frame.iloc[:, place]
        kind = _inferred(column)
        if kind.startswith("mixed"):  # a stray word among numbers must not hide the column
            return any(_inferred([cell]) in _NUMERIC for cell in column.dropna())
        return kind in (*_NUMERIC, "complex")

    kinds = [dtype.kind for dtype in frame.dtypes]
    return [place for place, kind in enumerate(kinds) if kind in "iufc" or holds_numbers(place)]


def wide_matrix(frame: pd.DataFrame, places: list[int]) -> Array:
    if not places:
        raise ValueError("the frame has no numeric column")
    numeric = frame.iloc[:, places]
    if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in numeric.dtypes):
        return numeric.to_numpy()
    return np.column_stack([numbers_of(column) for _, column in numeric.items()])


def looks_long(frame: pd.DataFrame) -> bool:
    """Whether a frame has no holes, and two columns of recurring labels that identify its lines."""
    if not 3 <= frame.shape[1] <= 6 or len(frame) < 3 or frame.isna().to_numpy().any():
        return False
    keys = frame.iloc[:100_000, :2]
    if any(dtype.kind in "fcb" for dtype in keys.dtypes):
        return False
    recur = any(not column.is_unique for _, column in keys.items())
    return recur and bool(numeric_places(frame.iloc[:, 2:])) and keys.duplicated().mean() < 0.5


def fill_frame(frame: pd.DataFrame, places: list[int], filled: Array) -> pd.DataFrame:
    """A copy of `frame` in which the columns at `places` hold the values of `filled`."""
    import pandas as pd

    if len(places) == frame.shape[1] and all(dtype == filled.dtype for dtype in frame.dtypes):
        return pd.DataFrame(filled, frame.index, frame.columns, copy=False)
    result = frame.copy()
    for position, place in enumerate(places):
        column = frame.iloc[:, place]
        holes = numbers_of(column) != filled[:, position]
        if holes.any():
            nullable = not isinstance(column.dtype, np.dtype)
            whole = column.dtype.kind in "iu"  # which the estimates are not
            column = column.astype("Float64" if nullable else "float64") if whole else column.copy()
            cells: Any = column.array
            cells[holes] = filled[holes, position].astype(
                getattr(cells.dtype, "numpy_dtype", float)
            )
            result.isetitem(place, cells)
    return result
