"""Learning a model for each column of a table, beside its low-rank fit."""

from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.tables.blending import support
from rankfill.completion.tables.column_fits import NumberFit, fit_category
from rankfill.completion.tables.covariance import learn_precision
from rankfill.model.tables.conditionals import CategoryModel, NumberModel
from rankfill.model.tables.design import (
    CategoryEncoding,
    Design,
    Encoding,
    NumberEncoding,
    Predictors,
)
from rankfill.model.tables.refinement import CELL_COST, Cells, Refinement

# Indicators in all, beyond one for each category. The cost of a column grows with their square.
_MOST_INDICATORS = 256
# Rows times levels that a category learns from.
_MOST_OUTPUTS = 4_000_000
# Fewer values leave nothing to judge a method by.
_FEWEST_VALUES = 20
# Standard errors by which two shares of holes may differ by chance.
_CHANCE = 3.0
# The other rows stay whole, since draws and new rows have more cells known.
_MOST_THINNED = 0.5


class Training(NamedTuple):
    """Rows in random order. Their `low_rank` values are those that the fit gives a left-out cell."""

    cells: Cells
    # For each number: whether it is skewed; whether its draws take its own shape; and whether the
    # low-rank fit aims at its median, as heavy-tailed noise does in a skewed column.
    skewed: Array
    shaped: Array
    biased: Array
    bounds: Array  # of each number, as a row for each end
    levels: list[int]  # how many each category has
    refined: bool  # whether the numbers get models, or only predict the categories


def refine(training: Training, rng: np.random.Generator) -> tuple[Refinement, Array]:
    """And each column's left-out error: an RMSE and the mean's, or a share of wrong levels.

    They are NaN without a model.
    """
    table, numbers = training.cells.table, len(training.skewed)
    design = Design(_encodings(training), np.zeros((0, 0)))
    encoded, holes = design.encode(table), np.isnan(table)
    design = Design(design.encodings, learn_precision(encoded, rng))
    columns, size = range(table.shape[1]), CELL_COST * table.size
    seeds = rng.integers(2**63, size=len(columns)).tolist()
    models: list[NumberModel | CategoryModel | None] = [None] * len(columns)
    errors, fits = np.full((len(columns), 2), np.nan), {}

    def learn(j: int) -> None:
        rows, encoding = np.flatnonzero(~holes[:, j]), design.encodings[j]
        own = np.random.default_rng(seeds[j])
        if isinstance(encoding, CategoryEncoding):
            levels = training.levels[j - numbers]
            rows = rows[: _MOST_OUTPUTS // levels]
            given, _ = _like_the_holes(design, encoded, holes, rows, j, own)
            models[j], errors[j, 0] = fit_category(
                table[rows, j].astype(np.int32), levels, given, own
            )
        elif training.refined and len(rows) >= _FEWEST_VALUES and encoding.scales[0] > 0:
            given, thinned = _like_the_holes(design, encoded, holes, rows, j, own)
            low_rank = np.where(thinned, np.nan, training.cells.low_rank[rows, j])
            forms, bounds = encoded[rows, design.groups[j]], training.bounds[:, j]
            fits[j] = NumberFit.of(encoding, forms, given, low_rank, bounds, own)

    def finish(j: int, share: float) -> None:
        own, encoding = np.random.default_rng([seeds[j], 1]), design.encodings[j]
        assert isinstance(encoding, NumberEncoding)
        models[j], error = fits[j].model(share, training.shaped[j], own)
        errors[j] = error * encoding.scales[0], encoding.scales[0]

    # The categories are last, and take longest.
    kernels.side_by_side(learn, columns[::-1], size=size)
    fitted = sorted(fits)
    shares = support(np.array([fits[j].evidence() for j in fitted]))
    shares[training.biased[fitted]] = 1
    kernels.side_by_side(finish, fitted, shares, size=size)
    return Refinement(design, models), errors


def _like_the_holes(
    design: Design, encoded: Array, holes: Array, rows: Array, column: int, rng: np.random.Generator
) -> tuple[Predictors, Array]:
    """The predictors of a column in `rows`, where it is known; and which rows have lost some cells.

    Columns are often missing together. A model that has always seen the one would lean on it, and be too
    sure of itself without it. So some rows borrow the holes of a row that lacks the column, in those
    other columns that such rows lack more often.
    """
    lacking, chosen = holes[holes[:, column]], encoded[rows]
    hidden = np.zeros((len(rows), holes.shape[1]), bool)
    if len(lacking):
        there, here = lacking.mean(axis=0), holes[rows].mean(axis=0)
        by_chance = _CHANCE * np.sqrt(here * (1 - here) / len(lacking))
        excess = np.maximum(there - here - by_chance, 0) / np.maximum(there * (1 - here), 1e-9)
        excess[column] = 0
        borrowed = lacking[rng.integers(len(lacking), size=len(rows))]
        hidden = borrowed & (rng.random((len(rows), 1)) < _MOST_THINNED * excess) & ~holes[rows]
    for other in np.flatnonzero(hidden.any(axis=0)):
        chosen[hidden[:, other], design.groups[other]] = np.nan
    return design.predictors(chosen, column), hidden.any(axis=1)


def _encodings(training: Training) -> list[Encoding]:
    known = [column[~np.isnan(column)] for column in training.cells.table.T]
    numbers, levels = len(training.skewed), np.array(training.levels, int)
    most = _MOST_INDICATORS + 1
    while np.sum(np.minimum(levels, most) - 1) > _MOST_INDICATORS:
        most -= 1
    encodings: list[Encoding] = list(
        map(NumberEncoding.learn, known[:numbers], training.skewed, strict=True)
    )
    return encodings + [CategoryEncoding.learn(codes, most) for codes in known[numbers:]]
