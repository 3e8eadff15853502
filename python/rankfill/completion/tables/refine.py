"""Learning a model for each column of a table, beside its low-rank fit."""

from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.tables.blending import support
from rankfill.completion.tables.column_fits import NumberFit, fit_category
from rankfill.completion.tables.covariance import learn_precision
from rankfill.model.tables.conditionals import CategoryModel, NumberModel
from rankfill.model.tables.design import CategoryEncoding, Design, Encoding, NumberEncoding
from rankfill.model.tables.refinement import CELL_COST, Cells, Refinement

# Indicators in all, beyond one for each category. The cost of a column grows with their square.
_MOST_INDICATORS = 256
# Rows times levels that a category learns from.
_MOST_OUTPUTS = 4_000_000
# Fewer values leave nothing to judge a method by.
_FEWEST_VALUES = 8


class Training(NamedTuple):
    """Rows in random order. Their `low_rank` values are those that the fit gives a left-out cell."""

    cells: Cells
    kinds: Array  # of the numbers
    bounds: Array  # of each number, as a row for each end
    levels: list[int]  # how many each category has
    refined: bool  # whether the numbers get models, or only predict the categories


def refine(training: Training, rng: np.random.Generator) -> tuple[Refinement, Array]:
    """And each column's left-out error: an RMSE, or a share of wrong levels. NaN without a model."""
    table, numbers = training.cells.table, len(training.kinds)
    design = Design(_encodings(training), np.zeros((0, 0)))
    encoded = design.encode(table)
    design = Design(design.encodings, learn_precision(encoded, rng))
    columns, size = range(table.shape[1]), CELL_COST * table.size
    seeds = rng.integers(2**63, size=len(columns)).tolist()
    models: list[NumberModel | CategoryModel | None] = [None] * len(columns)
    errors, fits = np.full(len(columns), np.nan), {}

    def learn(j: int) -> None:
        rows, encoding = np.flatnonzero(~np.isnan(table[:, j])), design.encodings[j]
        own = np.random.default_rng(seeds[j])
        if isinstance(encoding, CategoryEncoding):
            levels = training.levels[j - numbers]
            rows = rows[: _MOST_OUTPUTS // levels]
            codes, given = table[rows, j].astype(np.int32), design.predictors(encoded, rows, j)
            models[j], errors[j] = fit_category(codes, levels, given, own)
        elif training.refined and len(rows) >= _FEWEST_VALUES and encoding.scales[0] > 0:
            forms, given = encoded[rows, design.groups[j]], design.predictors(encoded, rows, j)
            low_rank, bounds = training.cells.low_rank[rows, j], training.bounds[:, j]
            fits[j] = NumberFit.of(encoding, forms, given, low_rank, bounds, own)

    def finish(j: int, share: float) -> None:
        own, encoding = np.random.default_rng([seeds[j], 1]), design.encodings[j]
        assert isinstance(encoding, NumberEncoding)
        models[j], error = fits[j].model(share, training.kinds[j] != "real", own)
        errors[j] = error * encoding.scales[0]

    # The categories are last, and take longest.
    kernels.side_by_side(learn, columns[::-1], size=size)
    fitted = sorted(fits)
    shares = support(np.array([fits[j].evidence() for j in fitted]))
    kernels.side_by_side(finish, fitted, shares, size=size)
    return Refinement(design, models), errors


def _encodings(training: Training) -> list[Encoding]:
    known = [column[~np.isnan(column)] for column in training.cells.table.T]
    numbers, levels = len(training.kinds), np.array(training.levels, int)
    most = _MOST_INDICATORS + 1
    while np.sum(np.minimum(levels, most) - 1) > _MOST_INDICATORS:
        most -= 1
    skewed = np.isin(training.kinds, ("positive", "count"))
    encodings: list[Encoding] = list(
        map(NumberEncoding.learn, known[:numbers], skewed, strict=True)
    )
    return encodings + [CategoryEncoding.learn(codes, most) for codes in known[numbers:]]
