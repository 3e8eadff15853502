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

# By the place of a column: which of its cells are holes, and the values for those.
type Fills = dict[int, tuple[Array, Array]]


class NoNumbersError(ValueError):
    """A frame has no column of measurements."""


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


def names_of(frame: Any) -> list[Any]:
    return list(
        frame.columns if library_of(frame) == "pandas" else _through_narwhals(frame).columns
    )


def holds_integers(frame: Any) -> Array:
    """For each column, whether its type is one of integers."""
    if library_of(frame) == "pandas":
        return np.array([dtype.kind in "iu" for dtype in frame.dtypes], bool)
    return np.array(
        [dtype.is_integer() for dtype in _through_narwhals(frame).schema.values()], bool
    )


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
        raise NoNumbersError("the frame has no numeric column")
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
    """A copy that later changes to `frame` do not reach. Arrow never writes, and the others copy then."""
    library = library_of(frame)
    if library == "pandas":
        return frame.copy(deep=False)
    return frame.clone() if library == "polars" else frame


def with_columns(frame: Any, columns: Sequence[int], filled: Array, levels: Fills) -> Any:
    """A copy of `frame`, in its own type. `columns` get the values of `filled`, and others `levels`."""
    import pandas as pd

    own = as_pandas(frame)
    is_plain_matrix = len(columns) == own.shape[1] and all(own.dtypes == filled.dtype)
    if own is frame and is_plain_matrix:
        return pd.DataFrame(filled, own.index, own.columns, copy=False)
    fills = dict(levels)
    for index, values in zip(columns, filled.T, strict=True):
        holes = (numbers_of(own.iloc[:, index]) != values) & ~np.isnan(values)
        fills[index] = holes, values[holes]
    fills = {index: fill for index, fill in fills.items() if len(fill[1])}
    if own is not frame:
        return _filled_through_narwhals(frame, fills)
    result = own.copy(deep=False)
    for index, (holes, values) in fills.items():
        fill = with_levels if index in levels else with_numbers
        cells = fill(own.iloc[:, index], holes, values)
        filled_column: Any = pd.Series(
            cells, own.index, cells.dtype
        )  # or pandas would infer another
        result.isetitem(index, filled_column)
    return result


def with_numbers(column: pd.Series[Any], holes: Array, values: Array) -> Any:
    """In the column's own dtype."""
    import pandas as pd

    dtype: Any = column.dtype
    if isinstance(dtype, pd.SparseDtype):  # which cannot be written to
        dense = with_numbers(column.astype(dtype.subtype), holes, values)
        return pd.arrays.SparseArray(np.asarray(dense), fill_value=dtype.fill_value)
    cells: Any = column.array.copy()
    if dtype.type is Decimal:
        cells[holes] = _decimals(values, dtype.pyarrow_dtype, column.name)
    elif dtype.kind in "iu":
        cells[holes] = _integers(values, cells.dtype.numpy_dtype)
    else:
        cells[holes] = values.astype(getattr(cells.dtype, "numpy_dtype", float))
    return cells


def with_levels(column: pd.Series[Any], holes: Array, levels: Array) -> Any:
    """In the column's own dtype, unless it has only holes and so may have any."""
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        new = pd.Index(pd.unique(levels)).difference(column.cat.categories, sort=False)
        column = column.cat.add_categories(new) if len(new) else column
    elif holes.all():
        return levels
    cells: Any = column.array.copy()
    cells[holes] = (
        levels.astype(float) if column.dtype.kind == "f" else pd.array(levels, cells.dtype)
    )
    return cells


def _integers(values: Array, dtype: Any) -> Array:
    """The nearest that the type can hold."""
    limits = np.iinfo(dtype)
    return np.asarray(np.rint(values).clip(limits.min, np.nextafter(limits.max + 1.0, 0)), dtype)


def _filled_through_narwhals(frame: Any, fills: Fills) -> Any:
    """The other columns never pass through pandas, so they keep their types."""
    import narwhals.stable.v2 as nw

    table, changed = _through_narwhals(frame), []
    for index, (holes, values) in fills.items():
        column = table[:, index]
        dtype, rows = column.dtype, np.flatnonzero(holes)
        new: Any = values.tolist() if values.dtype == object else values
        if dtype == nw.Decimal:
            new = _decimals(values, dtype, column.name)
        elif dtype.is_integer() and values.dtype != object:
            new = _integers(values, str(dtype).lower())
        if dtype in (nw.Categorical, nw.Enum):
            column = column.cast(nw.String).scatter(rows, new).cast(dtype)
        elif dtype == nw.Unknown or (len(rows) == len(column) and values.dtype == object):
            column = nw.new_series(column.name, new, backend=table.implementation)
        else:
            column = column.scatter(
                rows, nw.new_series("", new, dtype, backend=table.implementation)
            )
        changed.append(column)
    result = table.with_columns(*changed).to_native()
    if library_of(frame) == "pyarrow":  # Narwhals has fewer types than Arrow
        result = result.cast(_arrow_schema(frame.schema, result.schema))
    return result if isinstance(frame, type(result)) else result.combine_chunks().to_batches()[0]


def _arrow_schema(given: Any, filled: Any) -> Any:
    """The given one, but for columns that had the type of nothing but nulls."""
    for index, field in enumerate(filled):
        if given.field(index).type == "null":
            given = given.set(index, field)
    return given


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
    if library != "pandas":
        frame = frame.rename(columns=str).rename_axis(str(frame.index.name or "row")).reset_index()
    return in_library(frame, library)


def in_library(frame: pd.DataFrame, library: str) -> Any:
    """Another library's frame has no index."""
    if library == "pandas":
        return frame
    import narwhals.stable.v2 as nw

    table = nw.from_native(frame.reset_index(drop=True)).to_arrow()
    return nw.from_arrow(table, backend=library).to_native()  # type: ignore[arg-type]
