"""From a user's rows to the cells that a refinement takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.model.linear_predictor import LinearPredictor
from rankfill.model.tables.columns import OtherColumn
from rankfill.model.tables.refinement import Cells
from rankfill.observations import Observations
from rankfill.observations.adapters import categories, frames


@dataclass(frozen=True, eq=False)
class Inputs:
    """A wide table's numbers are too many to learn from, so its rows' low-rank scores stand for them."""

    scores: int | None  # how many, beside the row's bias; None if the numbers are taken as they are
    # For each number: a cell this far from the formula is a gross error, and so counts as a hole.
    limits: Array
    # But a skewed column's tail is no error, so there the cell must also be above this. Others have 0.
    ceilings: Array

    def cells(
        self, known: Observations, formula: LinearPredictor, others: Sequence[OtherColumn]
    ) -> Cells:
        """`known` has the fit's columns, and `formula` the rows of `known`."""
        count = known.shape[1] if self.scores is None else self.scores + 1
        found = list(category_columns(known, others))
        table = np.full((known.shape[0], count + len(found)), np.nan)
        for at, (other, _, column) in enumerate(found, count):
            if column is not None and other.levels is not None:
                table[:, at] = categories.codes_of(column, other.levels)
        numbers = table[:, :count]
        if self.scores is not None:
            numbers[:, :-1], numbers[:, -1] = formula.left[:, : self.scores], formula.row_bias
            return Cells(table, numbers)
        known.by_row.run(kernels.place_entries, numbers)
        low_rank = formula._replace(bounds=None).to_dense()
        if np.any(self.limits > 0):
            far = (np.abs(numbers - low_rank) > self.limits) & (self.limits > 0)
            numbers[far & ((numbers > self.ceilings) | (self.ceilings == 0))] = np.nan
        return Cells(table, low_rank)


def category_columns(
    known: Observations, others: Sequence[OtherColumn]
) -> Iterator[tuple[OtherColumn, int | None, Any]]:
    """Each of the fit's categories, with its place in the data's frame and its cells; or None for both."""
    wanted = [other for other in others if other.levels is not None]
    frame = known.schema.frame if wanted and known.schema is not None else None
    frame = None if frame is None else frames.as_pandas(frame)
    for other in wanted:
        place = None if frame is None else other.place_in(frame.columns)
        yield other, place, None if frame is None or place is None else frame.iloc[:, place]
