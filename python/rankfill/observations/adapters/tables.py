"""Dense input with holes: finding its known cells, and giving a filled one back in its own type."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.kernels import Csr
from rankfill.observations.adapters import frames
from rankfill.observations.adapters.triplets import checked_weights
from rankfill.observations.labels import Axis


def index_table(
    array: Any, observed: ArrayLike | None, weights: ArrayLike | None
) -> tuple[Csr, Axis, Axis, object]:
    """The last is its form: its type, or a wide frame and its numeric columns."""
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
        weights = checked_weights(np.where(known, weights, 0).astype(cells.dtype))
    m, n = checks.matrix_shape(cells.shape)
    index = kernels.csr_of_cells(cells, np.ascontiguousarray(known), weights)
    return index, Axis("row", m, labels[0]), Axis("column", n, labels[1]), form


def in_form(filled: Array, row_axis: Axis, col_axis: Axis, form: object) -> Any:
    if isinstance(form, tuple):
        frame, places = form
        return frames.fill_frame(frame, places, filled)
    if row_axis.labels is not None or col_axis.labels is not None:
        import pandas as pd

        return pd.DataFrame(filled, row_axis.labels, col_axis.labels, copy=False)
    if form is np.ma.MaskedArray:
        return np.ma.MaskedArray(filled, mask=False)
    return filled.tolist() if form is list else filled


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
