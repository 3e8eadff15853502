"""Entries that come a chunk at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankfill import limits
from rankfill.checks import Shape
from rankfill.kernels import Csr
from rankfill.observations import stored_labels
from rankfill.observations.adapters import frames
from rankfill.observations.adapters.triplets import Names, Triplets
from rankfill.observations.labels import Axis
from rankfill.observations.out_of_core import runs


class Blocks(NamedTuple):
    """Sorted entries that can be read once, in blocks of rows."""

    blocks: Iterable[Csr]
    row_axis: Axis
    col_axis: Axis
    capacity: int  # the count of entries, before any repeats were merged
    dtype: np.dtype[Any]
    weighted: bool

    @classmethod
    def of_chunks(
        cls,
        chunks: Iterable[Any],
        shape: Shape | None,
        names: Names,
        rule: str,
        folder: Path | None,
    ) -> Blocks:
        found = runs.gather(_checked(chunks, shape, names, folder is not None), folder)
        row_axis = Axis.union([run.row_axis for run in found])
        col_axis = Axis.union([run.col_axis for run in found])
        limits.factor_size((row_axis.size, col_axis.size), 0)
        placed = [run.placed(row_axis, col_axis) for run in found]
        filled = [run.entries for run in found if len(run.entries.columns)] or [found[0].entries]
        return cls(
            runs.merged(placed, row_axis, col_axis, rule),
            row_axis,
            col_axis,
            sum(len(run.entries.columns) for run in found),
            np.result_type(*{each.values.dtype for each in filled}),
            filled[0].weights is not None,
        )

    def joined(self) -> Csr:
        fields = [np.empty(self.capacity, each) for each in self.field_types()]
        offsets, size = [np.zeros(1, np.int64)], 0
        for block in self.blocks:
            offsets.append(block.offsets[1:] + size)
            start, size = size, size + len(block.columns)
            for field, part in zip(fields, block[2:], strict=False):
                field[start:size] = part
        shape = self.row_axis.size, self.col_axis.size
        return Csr(shape, np.concatenate(offsets), *(field[:size] for field in fields))  # type: ignore[arg-type]

    def field_types(self) -> list[np.dtype[Any]]:
        """Of the columns, the values and any weights."""
        return [np.dtype(np.int32), *[self.dtype] * (1 + self.weighted)]


def _checked(
    chunks: Iterable[Any], shape: Shape | None, names: Names, saved: bool
) -> Iterator[Triplets]:
    if frames.is_frame(chunks):
        raise TypeError("chunks is one DataFrame; for that, use Observations.from_frame")
    labelled = any(name is not None for name in names)
    if labelled and shape is not None:
        raise ValueError("the labels of frames give the shape; leave shape out")
    for number, chunk in enumerate(chunks):
        try:
            if labelled and frames.is_frame(chunk):
                given = Triplets.of_frame(chunk, names)
                for labels in (given.row_axis.labels, given.col_axis.labels) * saved:
                    stored_labels.encode(None if labels is None else labels[:1])  # which may refuse
                yield given
            elif not labelled and isinstance(chunk, tuple | list) and len(chunk) in (3, 4):
                rows, cols, values, weights = (*chunk, None)[:4]
                yield Triplets.of_positions(rows, cols, values, weights, shape)
            else:
                raise TypeError(
                    "expected (rows, cols, values), perhaps with weights; or a DataFrame, with "
                    f"row=, col= and value=; but got a {type(chunk).__name__}"
                )
        except (TypeError, ValueError) as error:
            raise type(error)(f"chunk {number}: {error}") from None
