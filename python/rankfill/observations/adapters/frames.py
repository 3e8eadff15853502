"""DataFrames of any library: their cells as numbers, and a completed matrix put back into them.

Polars and Arrow tables enter here, through Narwhals. The rest of the package sees pandas alone.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill.checks import Array

if TYPE_CHECKING:
    import pandas as pd

_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
_FRAME_TYPES = {
    "pandas": ("DataFrame",),
    "polars": ("DataFrame", "LazyFrame"),
    "pyarrow": ("Table", "RecordBatch"),
}


def library_of(data: object) -> str | None:
    """The library whose table `data` is, if it is one. This imports none of them."""
    for library, names in _FRAME_TYPES.items():
        module = sys.modules.get(library)
        if module and isinstance(data, tuple(getattr(module, name, ()) for name in names)):
            return library
    return None


def is_frame(data: object) -> bool:
    return library_of(data) is not None


def as_pandas(frame: Any, names: Sequence[Any] | None = None) -> pd.DataFrame:
    """Any frame as one of pandas. With `names`, other columns may be left out."""
    if library_of(frame) == "pandas":
        return frame  # type: ignore[no-any-return]
    table = _through_narwhals(frame)
    if names is not None:
        table = table.select(table.columns[index_of(table.columns, name)] for name in set(names))
    return table.to_pandas()  # type: ignore[no-any-return]


def _through_narwhals(frame: Any) -> Any:
    import narwhals.stable.v2 as nw

    if library_of(frame) == "pyarrow":
        return nw.from_arrow(frame, backend="pyarrow")
    table = nw.from_native(frame)
    if isinstance(table, nw.LazyFrame):
        raise TypeError("a LazyFrame holds no data yet; call its collect() first")
    return table


def index_of(columns: Any, name: Any) -> int:
    matches = [index for index, label in enumerate(columns) if label == name]
    if len(matches) != 1:
        problem = "several columns" if matches else "no column"
        raise ValueError(f"the frame has {problem} named {name!r}; it has {list(columns)}")
    return matches[0]


def column_of(frame: pd.DataFrame, name: Any) -> pd.Series[Any]:
    return frame.iloc[:, index_of(frame.columns, name)]


def numbers_of(column: pd.Series[Any]) -> Array:
    """A column as floats with NaN holes, or an error that names the first other cell."""
    if column.dtype.kind not in "biuf" and _inferred(column) not in _NUMERIC:
        for row, cell in column.dropna().items():
            if _inferred([cell]) not in _NUMERIC:
                raise TypeError(
                    f"column {column.name!r} holds {cell!r} at index {row!r}, not a real number"
                )
    stored = getattr(column.dtype, "subtype", column.dtype)  # of a sparse column
    single = stored.kind == "f" and getattr(stored, "itemsize", 8) <= 4
    return column.to_numpy(np.float32 if single else np.float64, na_value=np.nan)


def _inferred(cells: Any) -> str:
    import pandas as pd

    return str(pd.api.types.infer_dtype(cells, skipna=True))


def numeric_columns(frame: pd.DataFrame) -> list[int]:
    """The columns that hold numbers, and not text, dates or booleans."""

    def objects_are_numbers(column: pd.Series[Any]) -> bool:
        kind = _inferred(column)
        if kind.startswith("mixed"):  # a stray word among numbers must not hide the column
            return any(_inferred([cell]) in _NUMERIC for cell in column.dropna())
        return kind in (*_NUMERIC, "complex")

    return [
        index
        for index, dtype in enumerate(frame.dtypes)
        if dtype.kind in "iufc"
        or dtype.type is Decimal
        or (dtype == np.dtype(object) and objects_are_numbers(frame.iloc[:, index]))
    ]


def cells_of(frame: pd.DataFrame) -> Array:
    """All the columns as one matrix, with NaN holes."""
    if frame.shape[1] == 0:
        raise ValueError("the frame has no numeric column")
    if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in frame.dtypes):
        return frame.to_numpy()
    return np.column_stack([numbers_of(column) for _, column in frame.items()])


def looks_long(frame: pd.DataFrame) -> bool:
    """Whether a frame has no holes, and two columns of recurring labels that identify its rows."""
    if not 3 <= frame.shape[1] <= 6 or len(frame) < 3 or frame.isna().to_numpy().any():
        return False
    keys = frame.iloc[:100_000, :2]
    if any(dtype.kind in "fcb" for dtype in keys.dtypes):
        return False
    recurring = sum(not column.is_unique for _, column in keys.items())
    recur = recurring >= (1 if frame.shape[1] == 3 else 2)
    return recur and bool(numeric_columns(frame.iloc[:, 2:])) and keys.duplicated().mean() < 0.5


def snapshot(frame: Any) -> Any:
    """A copy that later changes to `frame` do not reach. Arrow's tables never change."""
    library = library_of(frame)
    return frame.copy() if library == "pandas" else frame.clone() if library == "polars" else frame


def with_columns(frame: Any, columns: Sequence[int], filled: Array) -> Any:
    """A copy of `frame`, in its own type, in which `columns` hold the values of `filled`."""
    import pandas as pd

    own = as_pandas(frame)
    is_plain_matrix = len(columns) == own.shape[1] and all(own.dtypes == filled.dtype)
    if own is frame and is_plain_matrix:
        return pd.DataFrame(filled, own.index, own.columns, copy=False)
    fills = {}
    for index, values in zip(columns, filled.T, strict=True):
        holes = (numbers_of(own.iloc[:, index]) != values) & ~np.isnan(values)
        if holes.any():
            fills[index] = holes, values
    if own is not frame:
        return _filled_through_narwhals(frame, fills)
    result = own.copy()
    for index, (holes, values) in fills.items():
        result.isetitem(index, _filled_series(own.iloc[:, index], holes, values))
    return result


def _filled_series(column: pd.Series[Any], holes: Array, values: Array) -> Any:
    """In the column's own dtype, unless that holds whole numbers, which the estimates are not."""
    import pandas as pd

    dtype: Any = column.dtype
    if isinstance(dtype, pd.SparseDtype):  # which cannot be written to
        dense = _filled_series(column.astype(dtype.subtype), holes, values)
        return pd.arrays.SparseArray(np.asarray(dense), fill_value=dtype.fill_value)
    if dtype.kind in "iu":
        column = column.astype("float64" if isinstance(dtype, np.dtype) else "Float64")
    cells: Any = column.array.copy()
    if dtype.type is Decimal:
        cells[holes] = _decimals(values[holes], dtype.pyarrow_dtype, column.name)
    else:
        cells[holes] = values[holes].astype(getattr(cells.dtype, "numpy_dtype", float))
    return cells


def _filled_through_narwhals(frame: Any, fills: dict[int, tuple[Array, Array]]) -> Any:
    """The other columns never pass through pandas, so they keep their types."""
    import narwhals.stable.v2 as nw

    table, changed = _through_narwhals(frame), []
    for index, (holes, values) in fills.items():
        column = table[:, index]
        dtype = column.dtype
        cells: Any = values
        if dtype == nw.Decimal:
            cells = np.array(column.to_list(), object)
            cells[holes] = _decimals(values[holes], dtype, column.name)
            cells = cells.tolist()
        elif not dtype.is_float():
            dtype = nw.Float64
        column = nw.new_series(column.name, cells, dtype, backend=table.implementation)
        changed.append(column.fill_nan(None) if dtype.is_float() else column)
    result = table.with_columns(*changed).to_native()
    return result if isinstance(frame, type(result)) else result.combine_chunks().to_batches()[0]


def _decimals(values: Array, dtype: Any, name: Any) -> list[Decimal]:
    """Rounded to the scale of a decimal type."""
    largest = float(np.abs(values).max())
    if round(largest, dtype.scale) >= 10.0 ** (dtype.precision - dtype.scale):
        raise ValueError(
            f"column {name!r} has the type {dtype}, which cannot hold the estimate {largest:g}; "
            "cast it to floats, or pass bounds"
        )
    return [Decimal(f"{value:.{dtype.scale}f}") for value in values.tolist()]


def labelled(cells: Array, rows: Any, cols: Any, library: str) -> Any:
    """A matrix as a frame. Where frames have no index, the row labels are the first column."""
    import pandas as pd

    frame = pd.DataFrame(cells, rows, cols, copy=False)
    if library == "pandas":
        return frame
    import narwhals.stable.v2 as nw

    flat = frame.rename(columns=str).rename_axis(str(frame.index.name or "row")).reset_index()
    return nw.from_arrow(nw.from_native(flat).to_arrow(), backend=library).to_native()  # type: ignore[arg-type]
