"""Any table as its cells and labels, and a filled one back in the type that it came in."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rankfill import checks, kernels, limits
from rankfill.checks import Array
from rankfill.kernels import Csr
from rankfill.observations.adapters import frames
from rankfill.observations.adapters.identifiers import find_identifiers
from rankfill.observations.adapters.sparse import checked_sparse, is_sparse, summed
from rankfill.observations.adapters.triplets import checked_weights

if TYPE_CHECKING:
    import pandas as pd

type Labels = pd.Index[Any] | None


class Table(NamedTuple):
    cells: Array  # NaN in the holes; it may be the caller's own memory
    row_labels: Labels = None
    col_labels: Labels = None


class InputSchema(NamedTuple):
    """What dense input was, so that it can be given back filled."""

    container: type
    frame: Any = None  # a copy, in its own library
    columns: tuple[int, ...] = ()  # those of the frame that form the matrix

    def restore(self, filled: Array, levels: frames.Fills) -> Any:
        if self.frame is not None:
            frame = frames.with_columns(self.frame, self.columns, filled, levels)
            if self.container.__module__.partition(".")[0] not in ("numpy", "builtins"):
                return frame
            filled = frame.to_numpy(copy=True)  # an array, some of whose columns were set aside
        if self.container is np.ma.MaskedArray:
            return np.ma.MaskedArray(filled, mask=False)
        return filled.tolist() if self.container is list else filled


def as_table(name: str, data: Any, key: Hashable | None = None) -> Table:
    """All the cells of an array, a nested list, a sparse matrix or a frame of any library.

    Masked cells are holes, and an absent sparse entry is a zero. A frame's row labels are its column
    `key`, if it has one, or else its index. Polars and Arrow tables have no index.
    """
    if is_sparse(data):
        limits.dense_size(data.shape, np.float64, f"this method needs all the cells of {name}")
        data = summed(checked_sparse(data)).toarray()
    if not frames.is_frame(data):
        return Table(checks.matrix(name, data))
    frame = frames.as_pandas(data)
    if key is not None and key in frame.columns:
        frame = data = frame.set_index(key)
    row_labels = frame.index if frame is data else None
    return Table(checks.matrix(name, frames.cells_of(frame)), row_labels, frame.columns)


def numeric_table(data: Any, aside: Collection[Hashable] = ()) -> tuple[Table, InputSchema]:
    """Dense input, less the columns of a frame that hold no numbers or are set `aside`."""
    if not frames.is_frame(data):
        return as_table("data", data), InputSchema(type(data))
    frame = frames.as_pandas(data)
    names, unwanted = frame.columns.tolist(), set(aside)
    columns = [index for index in frames.numeric_columns(frame) if names[index] not in unwanted]
    schema = InputSchema(type(data), frames.snapshot(data), tuple(columns))
    return as_table("data", frame.iloc[:, columns]), schema


def measured_table(
    frame: Any, fitted: Labels = None, aside: Collection[Hashable] = ()
) -> tuple[Table, InputSchema]:
    """The numeric columns of a frame, less row counters, identifiers and times.

    A column that a fit has, by its labels `fitted`, is a measurement whatever it looks like.
    """
    table, schema = numeric_table(frame, aside)
    assert table.col_labels is not None
    names = table.col_labels.tolist()
    identifiers = find_identifiers(names, list(table.cells.T))
    others = {index for index in identifiers if fitted is None or names[index] not in fitted}
    if not others:
        return table, schema
    kept = [index for index in range(len(names)) if index not in others]
    if not kept:
        raise frames.NoNumbersError(
            f"the frame's numeric columns, {names}, are identifiers or times; if they are "
            "measurements, use Observations.from_dense(frame)"
        )
    schema = schema._replace(columns=tuple(schema.columns[index] for index in kept))
    return Table(table.cells[:, kept], table.row_labels, table.col_labels[kept]), schema


def known_entries(
    cells: Array, mask: Any = False, observed: ArrayLike | None = None, weights: Any = None
) -> Csr:
    """The cells that are `observed`, or else not NaN; and not under `mask`."""
    checks.matrix_shape(cells.shape)
    known = np.asarray(cells == cells) if observed is None else _checked_mask(observed, cells)
    if np.any(mask):
        known = known & ~mask
    if weights is not None:
        weights = _same_shape("weights", checks.reals("weights", weights), cells.shape)
        weights = checked_weights(np.where(known, weights, 0).astype(cells.dtype))
    return kernels.csr_of_cells(cells, np.ascontiguousarray(known), weights)


def _checked_mask(observed: ArrayLike, cells: Array) -> Array:
    known = np.asarray(observed)
    if known.dtype != bool:
        raise TypeError(f"observed must be boolean, True on the known cells, not {known.dtype}")
    # Pillow stores True as 255, which C++ may not take for a bool.
    return _same_shape("observed", known.view(np.uint8) != 0, cells.shape)


def _same_shape(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape != shape:
        raise ValueError(f"{name} has the shape {array.shape}, but the data has {shape}")
    return array
