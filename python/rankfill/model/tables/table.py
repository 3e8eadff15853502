"""All that a fit from `complete` knows of its columns, beyond the low-rank model."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.model.linear_predictor import LinearPredictor
from rankfill.model.tables.columns import IGNORED, NumberColumns, OtherColumn
from rankfill.model.tables.conditionals import PROBABILITIES, NumberModel
from rankfill.model.tables.design import NumberEncoding
from rankfill.model.tables.inputs import Inputs, category_columns
from rankfill.model.tables.refinement import Cells, Refinement
from rankfill.observations import Axis, Observations
from rankfill.observations.adapters import frames
from rankfill.observations.adapters.categories import NO_VALUE
from rankfill.observations.observations import as_mixed_observations

if TYPE_CHECKING:
    import pandas as pd

# A column with so many values takes half of its intervals from its own errors, and half from the posterior.
_HALF_CALIBRATED = 50


@dataclass(frozen=True, eq=False)
class TableModel:
    axis: Axis  # of the numbers
    numbers: NumberColumns
    others: tuple[OtherColumn, ...]
    inputs: Inputs
    refinement: Refinement | None = None
    # For the fitted rows, if the numbers are refined: what is added to the formula in each hole, and
    # the scale of that hole's error, in standard deviations.
    corrections: Array | None = None
    scales: Array | None = None

    @property
    def refines_numbers(self) -> bool:
        models = self.refinement.models if self.refinement else []
        return any(isinstance(model, NumberModel) for model in models)

    @property
    def categories(self) -> list[OtherColumn]:
        return [other for other in self.others if other.levels is not None]

    def choices(self) -> dict[str, Any]:
        """As arguments of `complete`. Only a dense table has a kind for each column."""
        names = self.axis.names(np.arange(self.axis.size * self.numbers.dense)).tolist()
        kinds = dict(zip(names, self.numbers.kinds[: len(names)].tolist(), strict=True))
        kinds |= {other.name: "category" for other in self.categories}
        ignored = tuple(other.name for other in self.others if other.kind == IGNORED)
        return {"kinds": kinds, "ignore": ignored, "refine": self.refines_numbers}

    def facts(self) -> list[str]:
        """For the fit's repr."""
        facts = ["refined"] if self.corrections is not None and self.corrections.any() else []
        if count := len(self.categories):
            facts.append(f"{count} categor{'y' if count == 1 else 'ies'}")
        if passed := [other.name for other in self.others if other.levels is None]:
            more = f" and {len(passed) - 5} more" * (len(passed) > 5)
            facts.append(f"passes through {' '.join(map(repr, passed[:5]))}{more}")
        return facts

    def summary(self, unfilled: Array) -> pd.DataFrame:
        """`unfilled` marks the numbers that stay empty."""
        import pandas as pd

        numbers = self.numbers
        kinds = np.where(unfilled, NO_VALUE, numbers.kinds)
        names = self.axis.names(np.arange(self.axis.size)).tolist()
        rows = list(zip(names, kinds.tolist(), numbers.holes, *numbers.errors.T, strict=True))
        modelled = (~unfilled).tolist()
        for other in self.others:
            rows.insert(
                other.place, (other.name, other.kind, other.holes, other.error, other.baseline)
            )
            modelled.insert(other.place, other.levels is not None)
        frame = pd.DataFrame(rows, columns=["column", "kind", "holes", "error", "baseline"])
        frame.insert(2, "modelled", modelled)
        for name in ("error", "baseline"):
            frame[name] = frame[name].where(frame[name] >= 0)
        return frame.set_index("column")

    # Other rows

    def observations(self, data: object) -> Observations:
        """Any data for this fit, less the columns that it does not take for numbers."""
        numbers = () if self.axis.labels is None else self.axis.labels
        aside = [other.name for other in self.others if other.name not in numbers]
        known = as_mixed_observations(data, self.axis, aside)
        is_matrix = known.col_labels is None and known.shape[1] == self.axis.size
        return known if is_matrix else known.without_columns(aside)

    def cells(self, known: Observations, formula: LinearPredictor) -> Cells:
        """`formula` has the rows of `known`, and the fit's columns."""
        aligned = known.on_columns(self.axis)
        aligned.schema = known.schema
        return self.inputs.cells(aligned, formula, self.others)

    def for_rows(self, known: Observations, formula: LinearPredictor) -> TableModel:
        """With the corrections and scales of these rows."""
        if self.refinement is None or not self.refines_numbers:
            return self
        with kernels.use():
            corrections, scales = self.refinement.corrections(self.cells(known, formula))
        # A gross error has served as a hole, but its cell keeps the formula.
        if np.any(self.inputs.limits > 0):
            aligned = known.on_columns(self.axis)
            corrections[aligned.rows, aligned.cols] = scales[aligned.rows, aligned.cols] = 0
        return replace(self, corrections=corrections, scales=scales)

    # Filling

    def filled(self, known: Observations, estimates: Array, formula: LinearPredictor) -> Any:
        """The data with `estimates` in its numbers' holes, and each category's likeliest level."""
        if known.schema is None or known.schema.frame is None:
            return known.fill_from(estimates)
        integers = frames.holds_integers(known.schema.frame)[list(known.schema.columns)]
        cols = known.col_axis.indices_in(self.axis)
        self.numbers.possible(estimates, cols, integers, formula.bounds_of(cols))
        if self.refinement is None or not self.categories:
            return known.fill_from(estimates)
        with kernels.use():
            levels = self._levels(
                known, self.refinement.likeliest(self.cells(known, formula).table)
            )
        return known.fill_from(estimates, levels)

    def sampled(
        self,
        known: Observations,
        formula: LinearPredictor,
        plain_draws: Iterator[Array],
        rng: np.random.Generator,
    ) -> Iterator[Any]:
        """Imputations of the data, without end. `plain_draws` are the low-rank model's, on its rows."""
        cols, refinement = known.col_axis.indices_in(self.axis), self.refinement
        cells = None if refinement is None else self.cells(known, formula)
        refined = np.zeros(self.axis.size, bool)
        if refinement is not None and self.inputs.scores is None:
            refined[:] = [model is not None for model in refinement.models[: len(refined)]]
        while True:
            drawn, levels = np.empty(known.shape) if refined.all() else next(plain_draws), {}
            if refinement is not None and cells is not None:
                table = refinement.draw(cells, rng)
                drawn[:, refined[cols]] = table[:, cols[refined[cols]]]
                levels = self._levels(
                    known, table[:, len(refinement.models) - len(self.categories) :]
                )
            drawn = formula.clip(drawn, cols)
            yield known.fill_from(
                self.numbers.possible(drawn, cols, cols >= 0, formula.bounds_of(cols)), levels
            )

    def _levels(self, known: Observations, codes: Array) -> dict[int, tuple[Array, Array]]:
        """By the place of each category in the data's frame: its holes, and the levels for them."""
        found = {}
        for (other, place, column), own in zip(
            category_columns(known, self.others), codes.T, strict=True
        ):
            if place is not None and other.levels is not None:
                holes = column.isna().to_numpy()
                found[place] = holes, other.levels.to_numpy(object)[own[holes].astype(int)]
        return found

    def probabilities(
        self, name: Hashable, known: Observations, formula: LinearPredictor
    ) -> pd.DataFrame:
        import pandas as pd

        names = [other.name for other in self.categories]
        if name not in names or self.refinement is None:
            raise ValueError(
                f"the fit has no category {name!r}; it has {names}. To take a column of numbers for "
                f"one, pass kinds={{{name!r}: 'category'}} to complete"
            )
        at = names.index(name)
        with kernels.use():
            table = self.cells(known, formula).table
            column = table.shape[1] - len(names) + at
            found = self.refinement.probabilities(table, column)
        rows = np.flatnonzero(~np.isnan(table[:, column]))
        found[rows] = table[rows, column, None] == np.arange(found.shape[1])
        return pd.DataFrame(found, known.row_labels, self.categories[at].levels)

    def reaches(self, i: Array, j: Array, level: float, posterior: Array) -> tuple[Array, Array]:
        """How far below and above its prediction each cell's interval ends, given the posterior's reach."""
        if self.refinement is None or self.scales is None:
            return posterior, posterior
        shares, quantiles = np.zeros(self.axis.size), np.zeros((self.axis.size, 2))
        for column, model in enumerate(self.refinement.models):
            encoding = self.refinement.design.encodings[column]
            if isinstance(model, NumberModel) and isinstance(encoding, NumberEncoding):
                shares[column] = 1 / (1 + (_HALF_CALIBRATED / model.count) ** 2)
                ends = (1 - level) / 2, (1 + level) / 2
                quantiles[column] = encoding.scales[0] * np.interp(
                    ends, PROBABILITIES, model.scatter.quantiles
                )
        scales = np.where((i >= 0) & (j >= 0), self.scales[i, j], 0)
        share, (below, above) = np.where(scales > 0, shares[j], 0), scales * quantiles[j].T
        rest = (1 - share) * posterior
        return rest + share * np.maximum(-below, 0), rest + share * np.maximum(above, 0)
