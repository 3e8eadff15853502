"""The models of a table's columns, and the passes that apply them to its holes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.model.tables.conditionals import CategoryModel, NumberModel
from rankfill.model.tables.design import Design, NumberEncoding

# Cells of the design, or probabilities of a category, that are worked on at a time.
_BLOCK = 2_000_000
# The work on a cell, in the items that `side_by_side` counts.
CELL_COST = 200


class Cells(NamedTuple):
    """Some rows, as a refinement sees them."""

    table: Array  # the numbers, and then the categories' codes, with NaN holes
    low_rank: Array  # the formula's value for each of the numbers


@dataclass(frozen=True, eq=False)
class Refinement:
    design: Design
    models: list[NumberModel | CategoryModel | None]  # None for a column that only predicts others

    def corrections(self, cells: Cells) -> tuple[Array, Array]:
        """What is added to the low-rank value of each hole, and the scale of its error in standard
        deviations. Both are 0 in the other cells."""
        corrections = np.zeros(cells.low_rank.shape, cells.low_rank.dtype)
        scales = np.zeros(corrections.shape, np.float32)

        def correct(column: int, rows: Array, encoded: Array) -> None:
            model, encoding, low_rank = self._number(column, cells.low_rank[rows, column])
            given = self.design.predictors(encoded, column)
            means, errors = model.predict(encoding, given, low_rank)
            if model.weights[0] < 1:
                corrections[rows, column] = encoding.scales[0] * (means - low_rank)
            scales[rows, column] = errors

        self._on_holes(cells.table, self._columns(NumberModel), correct)
        return corrections, scales

    def likeliest(self, table: Array) -> Array:
        """The number of the likeliest level in each hole, with a column for each category."""
        columns = self._columns(CategoryModel)
        codes = np.zeros((len(table), len(columns)), np.int16)

        def fill(column: int, rows: Array, encoded: Array) -> None:
            codes[rows, column - columns[0]] = self._probabilities(encoded, column).argmax(axis=1)

        self._on_holes(table, columns, fill)
        return codes

    def probabilities(self, table: Array, column: int) -> Array:
        """Of each level in each row, from the row's other cells."""
        blocks = (encoded for _, encoded in self._blocks(table))
        return np.vstack([self._probabilities(encoded, column) for encoded in blocks])

    def draw(self, cells: Cells, rng: np.random.Generator) -> Array:
        """The table with a draw in each hole that has a model. Each column is drawn given the earlier
        draws, so that the holes of a row agree. The categories go first, since they make the clusters."""
        table, design = cells.table.copy(), self.design
        models = {column: model for column, model in enumerate(self.models) if model is not None}
        with_holes = [column for column in reversed(models) if np.isnan(table[:, column]).any()]
        coefficients = {column: models[column].posterior.draw(rng) for column in with_holes}
        for first, encoded in self._blocks(table):
            for column in with_holes:
                local = np.flatnonzero(np.isnan(table[first : first + len(encoded), column]))
                rows, model = first + local, models[column]
                given = design.predictors(encoded[local], column)
                if isinstance(model, CategoryModel):
                    drawn = model.draw(given, coefficients[column], rng).astype(float)
                else:
                    model, encoding, low_rank = self._number(column, cells.low_rank[rows, column])
                    drawn = model.draw(encoding, given, low_rank, coefficients[column], rng)
                    drawn = encoding.centres[0] + encoding.scales[0] * drawn
                table[rows, column] = drawn
                encoded[local, design.groups[column]] = design.encodings[column].encode(drawn)
        return table

    def _columns(self, kind: type) -> list[int]:
        return [column for column, model in enumerate(self.models) if isinstance(model, kind)]

    def _number(self, column: int, values: Array) -> tuple[NumberModel, NumberEncoding, Array]:
        """The column's model and encoding, and these of its values in standard deviations."""
        model, encoding = self.models[column], self.design.encodings[column]
        assert isinstance(model, NumberModel)
        assert isinstance(encoding, NumberEncoding)
        return model, encoding, encoding.standardised(values)

    def _probabilities(self, encoded: Array, column: int) -> Array:
        model = self.models[column]
        assert isinstance(model, CategoryModel)
        return model.probabilities(self.design.predictors(encoded, column))

    def _blocks(self, table: Array) -> Iterator[tuple[int, Array]]:
        """The first row of each, and its design."""
        for first in range(0, len(table), self._block_size):
            yield first, self.design.encode(table[first : first + self._block_size])

    @property
    def _block_size(self) -> int:
        levels = [len(model.shares) for model in self.models if isinstance(model, CategoryModel)]
        return _BLOCK // max(len(self.design.precision), *levels, 1)

    def _on_holes(
        self, table: Array, columns: list[int], work: Callable[[int, Array, Array], None]
    ) -> None:
        """Calls work(column, rows, their design) on blocks of all the holes of `columns`."""

        def on_block(column: int, holes: Array, first: int, encoded: Array) -> None:
            if len(holes):
                work(column, first + holes, encoded[holes])

        for first, encoded in self._blocks(table):
            holes = [
                np.flatnonzero(np.isnan(table[first : first + len(encoded), j])) for j in columns
            ]
            call = partial(on_block, first=first, encoded=encoded)
            size = CELL_COST * sum(map(len, holes))
            kernels.side_by_side(call, columns, holes, size=size)
