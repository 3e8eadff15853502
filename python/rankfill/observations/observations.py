"""The known entries of a matrix, from every form that users give them in."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rankfill import checks, kernels, limits
from rankfill.checks import Array, Shape
from rankfill.kernels import Index
from rankfill.observations import frames, repeats
from rankfill.observations.entries import Entries
from rankfill.observations.labels import Axis
from rankfill.observations.sparse import checked_sparse, is_sparse
from rankfill.observations.split import hold_out, select

if TYPE_CHECKING:
    import pandas as pd


class Observations:
    """The known entries of a matrix. They are checked and copied here, and never change.

    Parameters
    ----------
    rows, cols : (N,) integers
        Positions, from 0. For labels see `from_frame`.
    values : (N,) numbers
        float32 stays float32; all else becomes float64.
    shape : (int, int), optional
        By default the smallest that holds the positions.
    weights : (N,) numbers, optional
        They multiply the squared residuals.
    duplicates : {"error", "mean", "last"}
        For a position that is given with different values. With equal values it counts once.
    n_threads, backend
        For sorting the entries.

    Examples
    --------
    >>> Observations([0, 1, 1], [0, 0, 1], [2.0, 3.0, 6.0])
    <Observations: 3 entries of a 2 x 2 matrix, float64>
    """

    index: Index
    row_axis: Axis
    col_axis: Axis
    summary: kernels.Summary
    form: Any = None  # of a dense input: its type, or a wide frame and its numeric columns

    def __init__(
        self,
        rows: ArrayLike,
        cols: ArrayLike,
        values: ArrayLike,
        shape: Shape | None = None,
        *,
        weights: ArrayLike | None = None,
        duplicates: str = "error",
        n_threads: int | None = None,
        backend: str | None = None,
    ) -> None:
        sizes = (None, None) if shape is None else checks.matrix_shape(shape)
        i, m = checks.positions("rows", rows, sizes[0])
        j, n = checks.positions("cols", cols, sizes[1])
        self.row_axis, self.col_axis = Axis("row", sizes[0] or m), Axis("column", sizes[1] or n)
        limits.factor_size(self.shape, 0)
        with kernels.use(backend, n_threads):
            self._sort(i, j, values, weights, duplicates)

    def _sort(
        self, rows: Array, cols: Array, values: object, weights: object, duplicates: str
    ) -> None:
        checks.choice("duplicates", duplicates, repeats.RULES)
        if np.ma.is_masked(values):
            raise ValueError("values has masked elements; leave those entries out")
        y = checks.reals("values", values)
        w = None if weights is None else _checked_weights(checks.reals("weights", weights))
        shapes = {"rows": rows.shape, "cols": cols.shape, "values": y.shape}
        shapes |= {} if w is None else {"weights": w.shape}
        if y.ndim != 1 or len(set(shapes.values())) > 1:
            given = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
            raise ValueError(f"the entries must be flat arrays of one length, but got {given}")
        w = None if w is None else np.ascontiguousarray(w)
        index, repeated = kernels.build_index(rows, cols, np.ascontiguousarray(y), w, self.shape)
        self._adopt(index)
        if repeated:
            self._adopt(repeats.merge_repeats(index, duplicates, self.row_axis, self.col_axis))

    def _adopt(self, index: Index) -> None:
        if index.weights is not None and len(index.weights) and not index.weights.any():
            raise ValueError("all weights are zero")
        self.index, self.summary = index, kernels.summarize(index.values, index.weights)
        if math.isfinite(self.summary.mean + self.summary.deviation):
            return
        e = np.isfinite(index.values).argmin()
        value = index.values[e]
        where = f"row {self.row_axis.name(index.rows()[e])}, column "
        where += self.col_axis.name(index.columns[e])
        if np.isfinite(value):
            raise ValueError("the values span more than a float64 can hold")
        advice = "; leave holes out of a list of entries" if np.isnan(value) else ""
        raise ValueError(f"the value at {where} is {value}, not finite{advice}")

    @classmethod
    def _on(cls, row_axis: Axis, col_axis: Axis, form: object = None) -> Observations:
        result = cls.__new__(cls)
        result.row_axis, result.col_axis, result.form = row_axis, col_axis, form
        return result

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        row: Hashable,
        col: Hashable,
        value: Hashable,
        weights: Hashable | None = None,
        duplicates: str = "error",
    ) -> Observations:
        """One observation a line, from the named columns. The fit then speaks in these labels.

        A line whose value is missing is a hole: it adds its labels, and no entry.
        """
        if not frames.is_frame(frame):
            raise TypeError(f"from_frame needs a pandas DataFrame, not {type(frame).__name__}")
        if len({row, col, value}) < 3:
            raise ValueError("row, col and value must name three different columns")
        row_axis, rows = Axis.encode("row", frames.column_of(frame, row))
        col_axis, cols = Axis.encode("column", frames.column_of(frame, col))
        y = frames.numbers_of(frames.column_of(frame, value))
        w = None if weights is None else frames.numbers_of(frames.column_of(frame, weights))
        return cls.from_codes(row_axis, rows, col_axis, cols, y, w, duplicates)

    @classmethod
    def from_codes(
        cls,
        row_axis: Axis,
        rows: Array,
        col_axis: Axis,
        cols: Array,
        y: Array,
        w: Array | None,
        duplicates: str,
    ) -> Observations:
        """For the library's own readers, which have found each line's positions. NaN is a hole.

        @private
        """
        holes = np.isnan(y)
        known = ~holes if holes.any() else slice(None)
        rows, cols = (side.astype(np.int32, copy=False)[known] for side in (rows, cols))
        result = cls._on(row_axis, col_axis)
        result._sort(rows, cols, y[known], None if w is None else w[known], duplicates)
        return result

    @classmethod
    def from_dense(
        cls, array: Any, observed: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Observations:
        """The cells of an array, nested list, masked array or wide DataFrame that are known.

        `observed` is True on those cells. Without it they are the cells that are neither NaN nor
        masked. `weights` has the shape of the matrix.
        """
        if frames.is_frame(array):
            places = frames.numeric_places(array)
            cells = checks.matrix("data", frames.wide_matrix(array, places))
            form: object = (array.copy(), places)
            labels: tuple[Any, Any] = array.index, array.columns[places]
        else:
            cells, form, labels = checks.matrix("data", array), type(array), (None, None)
        known = _known_cells(cells, observed)
        if isinstance(array, np.ma.MaskedArray):
            known = known & ~np.ma.getmaskarray(array)
        if weights is not None:
            weights = _same_shape("weights", checks.reals("weights", weights), cells.shape)
            weights = _checked_weights(np.where(known, weights, 0).astype(cells.dtype))
        m, n = checks.matrix_shape(cells.shape)
        result = cls._on(Axis("row", m, labels[0]), Axis("column", n, labels[1]), form)
        result._adopt(kernels.index_cells(cells, np.ascontiguousarray(known), weights))
        return result

    @property
    def shape(self) -> Shape:
        return self.row_axis.size, self.col_axis.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.index.values.dtype

    @property
    def rows(self) -> Array:
        """Each entry's row position. Entries are ordered by row, then by column."""
        return self.index.rows()

    @property
    def cols(self) -> Array:
        return _read_only(self.index.columns)

    @property
    def values(self) -> Array:
        return _read_only(self.index.values)

    @property
    def weights(self) -> Array | None:
        return None if self.index.weights is None else _read_only(self.index.weights)

    @property
    def row_labels(self) -> pd.Index[Any] | None:
        return self.row_axis.labels

    @property
    def col_labels(self) -> pd.Index[Any] | None:
        return self.col_axis.labels

    @property
    def T(self) -> Observations:
        """The transposed matrix."""
        result = self._on(replace(self.col_axis, noun="row"), replace(self.row_axis, noun="column"))
        result._adopt(kernels.transpose(self.index, self.dtype)[0])
        return result

    def __len__(self) -> int:
        return len(self.index.values)

    def __repr__(self) -> str:
        m, n = self.shape
        return f"<Observations: {len(self):,} entries of a {m:,} x {n:,} matrix, {self.dtype}>"

    def split(
        self, fraction: float = 0.1, *, random_state: checks.RandomState = 0
    ) -> tuple[Observations, Observations]:
        """Training and held-out entries. Every row and column that has an entry keeps one."""
        rng = checks.generator(random_state)
        held = hold_out(self.index, checks.share("fraction", fraction), rng)
        train, test = copy.copy(self), copy.copy(self)
        train._adopt(select(self.index, ~held))
        test._adopt(select(self.index, held))
        return train, test

    def shares(self, count: int, rng: np.random.Generator) -> Iterator[Observations]:
        """A random partition of the entries."""
        owners = rng.permutation(len(self)) % count
        for share in range(count):
            part = copy.copy(self)
            part.index = select(self.index, owners == share)
            yield part

    def entries(self, dtype: DTypeLike, shift: float = 0.0, scale: float = 1.0) -> Entries:
        """The working form, in which solvers see (values - shift) / scale."""
        return Entries.of(self.index._replace(shift=shift, scale=scale), dtype)

    def without_zero_weights(self) -> Observations:
        if self.index.weights is None or self.index.weights.all():
            return self
        result = copy.copy(self)
        result._adopt(select(self.index, self.index.weights > 0))
        return result

    def with_lines(
        self, row_labels: pd.Index[Any] | None, col_labels: pd.Index[Any] | None
    ) -> Observations:
        """The same entries, with empty lines appended for the labels that are new."""
        result = copy.copy(self)
        result.row_axis = self.row_axis.extended(row_labels)
        result.col_axis = self.col_axis.extended(col_labels)
        if result.shape != self.shape:
            offsets = np.pad(self.index.offsets, (0, result.shape[0] - self.shape[0]), "edge")
            result.index = self.index._replace(shape=result.shape, offsets=offsets)
        return result

    def on_columns(self, fitted: Axis) -> Observations:
        """The entries in a fit's columns, less those in columns that it does not know."""
        places = self.col_axis.places_in(fitted, whole=self.form is not None)
        if len(places) and np.all(places < 0) and self.form is not None:
            raise ValueError(
                f"the fit knows none of these columns; it has {fitted.listing(np.arange(fitted.size))}"
            )
        index = (
            self.index
            if np.all(places >= 0)
            else select(self.index, places[self.index.columns] >= 0)
        )
        result = self._on(self.row_axis, fitted)
        if np.array_equal(places, np.arange(len(places))):
            result._adopt(index._replace(shape=result.shape))
        else:
            result._sort(index.rows(), places[index.columns], index.values, index.weights, "error")
        return result

    def fill_from(self, estimates: Array) -> Any:
        """These entries, with `estimates` in the holes, in the type that they came in."""
        filled = np.ascontiguousarray(estimates, self.dtype)
        filled[self.rows, self.index.columns] = self.index.values
        if isinstance(self.form, tuple):
            frame, places = self.form
            return frames.fill_frame(frame, places, filled)
        if self.row_labels is not None or self.col_labels is not None:
            import pandas as pd

            return pd.DataFrame(filled, self.row_labels, self.col_labels, copy=False)
        if self.form is np.ma.MaskedArray:
            return np.ma.MaskedArray(filled, mask=False)
        return filled.tolist() if self.form is list else filled


def as_observations(data: object) -> Observations:
    """Any of the forms that the library calls `data`."""
    if isinstance(data, Observations):
        return data
    if is_sparse(data):
        return _from_sparse(data)
    if frames.is_frame(data) and frames.looks_long(data):
        row, col, value = data.columns[:3].tolist()
        raise ValueError(
            "this frame has no holes and looks like one observation a line: use "
            f"Observations.from_frame(frame, row={row!r}, col={col!r}, value={value!r}); "
            "if it is a matrix, use Observations.from_dense(frame)"
        )
    return Observations.from_dense(data)


def _from_sparse(matrix: Any) -> Observations:
    entries = checked_sparse(matrix, padding=False).tocoo(copy=False)
    return Observations(entries.row, entries.col, entries.data, entries.shape)


def _known_cells(cells: Array, observed: ArrayLike | None) -> Array:
    if observed is None:
        return np.asarray(cells == cells)
    known = np.asarray(observed)
    if known.dtype != bool:
        raise TypeError(f"observed must be boolean, True on the known cells, not {known.dtype}")
    # Pillow stores True as 255, which C++ may not take for a bool.
    return _same_shape("observed", known.view(np.uint8) != 0, cells.shape)


def _same_shape(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape != shape:
        raise ValueError(f"{name} has the shape {array.shape}, but the data has {shape}")
    return array


def _checked_weights(weights: Array) -> Array:
    checks.refuse("weights", checks.finite("weights", weights), weights < 0, "which is negative")
    return weights


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
