"""The known entries of a matrix, from every form that users give them in."""

from __future__ import annotations

import copy
import os
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rankfill import checks, kernels
from rankfill.atomic import folder_of
from rankfill.checks import Array, Shape
from rankfill.kernels import Csr
from rankfill.observations import repeats, split, steps, subsets
from rankfill.observations.adapters import frames, tables
from rankfill.observations.adapters.sparse import checked_sparse, is_sparse
from rankfill.observations.adapters.tables import InputSchema, Table
from rankfill.observations.adapters.triplets import Names, Triplets, finite_summary
from rankfill.observations.entries import Entries
from rankfill.observations.labels import Axis
from rankfill.observations.out_of_core import store
from rankfill.observations.out_of_core.chunks import Blocks
from rankfill.observations.rows import InOut, Rows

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

    by_row: Rows
    by_col: Rows | None  # if it is stored; otherwise each fit makes its own
    row_axis: Axis
    col_axis: Axis
    summary: kernels.Summary
    schema: InputSchema | None = None  # of dense input
    library: str = "pandas"  # whose frames a labelled matrix comes back in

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
        with kernels.use(backend, n_threads):
            self._sort(Triplets.of_positions(rows, cols, values, weights, shape), duplicates)

    def _sort(self, given: Triplets, duplicates: str) -> None:
        checks.choice("duplicates", duplicates, repeats.RULES)
        self.row_axis, self.col_axis = axes = given.row_axis, given.col_axis
        csr, repeated = given.sorted()
        self._adopt(Rows(csr))
        if repeated:
            self._adopt(Rows(repeats.merge_repeats(csr, duplicates, *axes)))

    def _adopt(self, by_row: Rows, by_col: Rows | None = None) -> None:
        self.by_row, self.by_col = by_row, by_col
        self.summary = finite_summary(by_row, self.row_axis, self.col_axis)
        if len(by_row) and self.summary.weight == 0:
            raise ValueError("all weights are zero")

    def _with(self, by_row: Rows, by_col: Rows | None = None) -> Observations:
        result = copy.copy(self)
        result._adopt(by_row, by_col)
        return result

    @classmethod
    def of_rows(
        cls, by_row: Rows, by_col: Rows | None, row_axis: Axis, col_axis: Axis
    ) -> Observations:
        """@private"""
        result = cls.__new__(cls)
        result.row_axis, result.col_axis = row_axis, col_axis
        result._adopt(by_row, by_col)
        return result

    @classmethod
    def of_triplets(cls, given: Triplets, duplicates: str) -> Observations:
        """@private"""
        result = cls.__new__(cls)
        result._sort(given, duplicates)
        return result

    @classmethod
    def of_table(cls, table: Table, schema: InputSchema, known: Csr | None = None) -> Observations:
        """@private"""
        csr = tables.known_entries(table.cells) if known is None else known
        row_axis = Axis("row", csr.shape[0], table.row_labels)
        col_axis = Axis("column", csr.shape[1], table.col_labels)
        result = cls.of_rows(Rows(csr), None, row_axis, col_axis)
        result.schema = schema
        return result

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        row: Hashable,
        col: Hashable,
        value: Hashable,
        weights: Hashable | None = None,
        duplicates: str = "error",
    ) -> Observations:
        """One observation a line, from the named columns. The fit then speaks in these labels.

        `frame` is a pandas, Polars or Arrow table. A line whose value is missing is a hole: it adds
        its labels, and no entry.
        """
        given = Triplets.of_frame(frame, Names(row, col, value, weights))
        result = cls.of_triplets(given, duplicates)
        result.library = str(frames.library_of(frame))
        return result

    @classmethod
    def from_dense(
        cls, array: Any, observed: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Observations:
        """The cells of an array, nested list, masked array or wide DataFrame that are known.

        `observed` is True on those cells. Without it they are the cells that are neither NaN nor
        masked. `weights` has the shape of the matrix. Every numeric column of a frame is taken, even
        one that looks like an identifier.
        """
        table, schema = tables.numeric_table(array)
        mask = array.mask if isinstance(array, np.ma.MaskedArray) else False
        known = tables.known_entries(table.cells, mask, observed, weights)
        return cls.of_table(table, schema, known)

    @classmethod
    def from_chunks(
        cls,
        chunks: Iterable[Any],
        shape: Shape | None = None,
        *,
        path: str | os.PathLike[str] | None = None,
        row: Hashable | None = None,
        col: Hashable | None = None,
        value: Hashable | None = None,
        weights: Hashable | None = None,
        duplicates: str = "error",
    ) -> Observations:
        """From entries that come a part at a time, in any order. `chunks` is read once.

        A chunk is ``(rows, cols, values)``, perhaps with weights; or a DataFrame, whose columns are
        named as for `from_frame`. With `path`, they are sorted on disk into that file, which is then
        opened; they never have to fit in memory.

        Examples
        --------
        >>> Observations.from_chunks([([1], [1], [6.0]), ([0, 1], [0, 0], [2.0, 3.0])]).values
        array([2., 3., 6.])
        """
        rule = checks.choice("duplicates", duplicates, repeats.RULES)
        folder: Path | None = None if path is None else folder_of(path)
        source = Blocks.of_chunks(chunks, shape, Names(row, col, value, weights), rule, folder)
        if path is None:
            return cls.of_rows(Rows(source.joined()), None, source.row_axis, source.col_axis)
        store.write(path, source)
        return cls.open(path)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Observations:
        """Map a file from `save` into memory. It is checked, and fits then read it in place."""
        by_row, by_col, row_axis, col_axis = store.read(path)
        return cls.of_rows(Rows(by_row), Rows(by_col), row_axis, col_axis)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the entries, weights and labels for `open`."""
        rows, axes = self.by_row, (self.row_axis, self.col_axis)
        store.write(path, Blocks(rows.blocks(), *axes, len(self), self.dtype, rows.weighted))

    @property
    def csr(self) -> Csr:
        """@private"""
        return self.by_row.csr

    @property
    def shape(self) -> Shape:
        return self.row_axis.size, self.col_axis.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.by_row.header.values.dtype

    @property
    def rows(self) -> Array:
        """Each entry's row position. Entries are ordered by row, then by column."""
        return self.csr.rows()

    @property
    def cols(self) -> Array:
        return _read_only(self.csr.columns)

    @property
    def values(self) -> Array:
        return _read_only(self.csr.values)

    @property
    def weights(self) -> Array | None:
        weights = self.csr.weights if self.by_row.weighted else None
        return None if weights is None else _read_only(weights)

    @property
    def row_labels(self) -> pd.Index[Any] | None:
        return self.row_axis.labels

    @property
    def col_labels(self) -> pd.Index[Any] | None:
        return self.col_axis.labels

    @property
    def T(self) -> Observations:
        """The transposed matrix."""
        axes = replace(self.col_axis, noun="row"), replace(self.row_axis, noun="column")
        result = self.of_rows(self.entries(self.dtype).by_col, self.by_row, *axes)
        result.library = self.library
        return result

    def __len__(self) -> int:
        return len(self.by_row)

    def __repr__(self) -> str:
        m, n = self.shape
        return f"<Observations: {len(self):,} entries of a {m:,} x {n:,} matrix, {self.dtype}>"

    def split(
        self, fraction: float = 0.1, *, random_state: checks.RandomState = 0
    ) -> tuple[Observations, Observations]:
        """Training and held-out entries. Every row and column that has an entry keeps one."""
        rng = checks.generator(random_state)
        hashes = split.HashSplit.draw(self.by_row, checks.share("fraction", fraction), rng)
        by_col = (None, None) if self.by_col is None else hashes.T.split(self.by_col)
        train, test = map(self._with, hashes.split(self.by_row), by_col, strict=True)
        return train, test

    def entries(self, dtype: DTypeLike, shift: float = 0.0, scale: float = 1.0) -> Entries:
        """The working form, in which solvers see (values - shift) / scale."""
        if self.by_col is None:
            return Entries.of(self.csr._replace(shift=shift, scale=scale), dtype)
        return Entries(self.by_row, self.by_col).in_units(shift, scale)

    def without_zero_weights(self) -> Observations:
        if not self.by_row.weighted or self.by_row.run(steps.weight_range).all():
            return self
        orders = (rows for rows in (self.by_row, self.by_col) if rows is not None)
        return self._with(*(rows.derive(subsets.with_weight)[0] for rows in orders))

    def with_lines(
        self, row_labels: pd.Index[Any] | None, col_labels: pd.Index[Any] | None
    ) -> Observations:
        """The same entries, with empty rows and columns appended for the labels that are new."""
        result = copy.copy(self)
        result.row_axis = self.row_axis.extended(row_labels)
        result.col_axis = self.col_axis.extended(col_labels)
        if result.shape != self.shape:
            offsets = np.pad(self.csr.offsets, (0, result.shape[0] - self.shape[0]), "edge")
            result._adopt(Rows(self.csr._replace(shape=result.shape, offsets=offsets)))
        return result

    def on_columns(self, fitted: Axis) -> Observations:
        """The entries in a fit's columns, less those in columns that it does not know."""
        indices = self.col_axis.indices_in(fitted, whole=self.schema is not None)
        if len(indices) and np.all(indices < 0) and self.schema is not None:
            raise ValueError(
                f"the fit knows none of these columns; it has {fitted.listing(np.arange(fitted.size))}"
            )
        csr = self.csr
        if np.any(indices < 0):
            csr = kernels.select_entries(csr, indices[csr.columns] >= 0)
        if np.array_equal(indices, np.arange(len(indices))):
            csr = csr._replace(shape=(self.shape[0], fitted.size))
            result = self.of_rows(Rows(csr), None, self.row_axis, fitted)
        else:
            given = self.row_axis, csr.rows(), fitted, indices[csr.columns]
            result = self.of_triplets(Triplets(*given, csr.values, csr.weights), "error")
        result.library = self.library
        return result

    def without_columns(self, names: Iterable[Hashable]) -> Observations:
        """Dense data in which these columns pass through. An array's are named by their positions."""
        unwanted = set(names)
        if not unwanted or self.schema is None:
            return self
        own = self.col_axis.names(np.arange(self.shape[1])).tolist()
        kept = np.array([name not in unwanted for name in own], bool)
        if kept.all():
            return self
        schema, labels = self.schema, self.col_labels
        if schema.frame is None or labels is None:
            cells = np.full(self.shape, np.nan, self.dtype)
            self.by_row.run(kernels.place_entries, InOut(cells))
            frame = frames.labelled(cells, None, None, "pandas")
            schema, labels = InputSchema(schema.container, frame, tuple(own)), frame.columns
        csr = kernels.select_entries(self.csr, kept[self.csr.columns])
        columns = (np.cumsum(kept, dtype=np.int32) - 1)[csr.columns]
        csr = csr._replace(shape=(self.shape[0], int(kept.sum())), columns=columns)
        schema = schema._replace(columns=tuple(compress(schema.columns, kept)))
        return self.of_table(Table(np.zeros(0), self.row_labels, labels[kept]), schema, csr)

    def fill_from(self, estimates: Array, levels: frames.Fills | None = None) -> Any:
        """These entries, with `estimates` in the holes, in the type that they came in.

        `levels` has what goes into the holes of a frame's other columns.
        """
        filled = np.ascontiguousarray(estimates, self.dtype)
        self.by_row.run(kernels.place_entries, InOut(filled))
        if self.schema is not None:
            return self.schema.restore(filled, levels or {})
        if self.row_labels is None and self.col_labels is None:
            return filled
        return frames.labelled(filled, self.row_labels, self.col_labels, self.library)


def as_observations(
    data: object, fitted: Axis | None = None, aside: Collection[Hashable] = ()
) -> Observations:
    """Any of the forms that the library calls `data`. `fitted` is the columns of a fit that gets it.

    A frame's columns `aside` pass through, whatever they hold.
    """
    if isinstance(data, Observations):
        return data
    if is_sparse(data):
        return _from_sparse(data)
    if not frames.is_frame(data):
        return Observations.from_dense(data)
    if frames.looks_long(frame := frames.as_pandas(data)):
        row, col, value = frame.columns[:3].tolist()
        raise ValueError(
            "this frame has no holes and looks like one observation a line: use "
            f"Observations.from_frame(frame, row={row!r}, col={col!r}, value={value!r}); "
            "if it is a matrix, use Observations.from_dense(frame)"
        )
    fitted_labels = None if fitted is None else fitted.labels
    return Observations.of_table(*tables.measured_table(data, fitted_labels, aside))


def as_mixed_observations(
    data: Any, fitted: Axis | None = None, aside: Collection[Hashable] = ()
) -> Observations:
    """As `as_observations`, but a frame without measurements gives a matrix without columns."""
    try:
        return as_observations(data, fitted, aside)
    except frames.NoNumbersError:
        frame, none = frames.as_pandas(data), np.zeros(0)
    if len(frame) == 0 or frame.shape[1] == 0:
        checks.matrix_shape(frame.shape)
    empty = Csr((len(frame), 0), np.zeros(len(frame) + 1, np.int64), none.astype(np.int32), none)
    table = Table(none, frame.index if frame is data else None, frame.columns[:0])
    return Observations.of_table(table, InputSchema(type(data), frames.snapshot(data)), empty)


def _from_sparse(matrix: Any) -> Observations:
    entries = checked_sparse(matrix, padding=False).tocoo(copy=False)
    return Observations(entries.row, entries.col, entries.data, entries.shape)


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
