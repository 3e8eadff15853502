"""From the low-rank fit of a table's numbers to the fit of the whole table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankfill.checks import Array
from rankfill.completion.bayes.held_out import left_out_predictions
from rankfill.completion.bayes.selection import Candidate
from rankfill.completion.problem import Problem
from rankfill.completion.tables.bounds import compact
from rankfill.completion.tables.gross_errors import gross_limits
from rankfill.completion.tables.kinds import describe
from rankfill.completion.tables.refine import Training, refine
from rankfill.iteration import Report
from rankfill.linalg import LowRank
from rankfill.model import Fit
from rankfill.model.protocol import NoNumbers
from rankfill.model.tables.columns import NumberColumns, OtherColumn
from rankfill.model.tables.inputs import Inputs
from rankfill.model.tables.refinement import Cells
from rankfill.model.tables.table import TableModel
from rankfill.observations import Observations

# A refinement costs rows * columns^3, some hundred times the low-rank fit at these many numbers. By
# default a matrix on one scale gets less, since such matrices are what the low-rank model is made for.
_MOST_REFINED = {"shared": 64, "columns": 128}
_MOST_ASKED_FOR = 300
# With fewer rows for each number, a regression on the others cannot beat the low-rank fit.
_ROWS_PER_NUMBER = 3
# That a refinement learns from. So its time is linear in the rows.
_MOST_ROWS = 20_000
# The low-rank scores that stand for numbers that are too many.
_MOST_SCORES = 24


def check_refine(wanted: object, data: Observations) -> None:
    if wanted is not None and not isinstance(wanted, bool | np.bool_):
        raise TypeError(f"refine must be True, False or None, not {wanted!r}")
    if wanted and (data.schema is None or data.by_row.weighted or data.shape[1] > _MOST_ASKED_FOR):
        raise ValueError(
            f"refine=True needs a dense table without weights, of at most {_MOST_ASKED_FOR} numeric columns"
        )


def with_table(
    fit: Fit,
    best: Candidate,
    others: tuple[OtherColumn, ...],
    kinds: Mapping[Any, str],
    bounds: Array,
    wanted: bool | None,
) -> Fit:
    """`bounds` are the user's, with NaN where there are none. `wanted` is the argument `refine`."""
    request, variables = best.setting.request, best.setting.variables
    data, found = request.problem.data, describe(request, variables, kinds)
    shown = np.array([[-np.inf], [np.inf]] if _determines_holes(best) else [found.low, found.high])
    bounds = np.where(np.isnan(bounds), shown, bounds)
    holes = data.shape[0] - request.entries.T.counts()
    numbers = NumberColumns(
        data.schema is not None, found.codes, found.whole, found.level_table(), holes, _errors(best)
    )
    fit, refined = replace(fit, bounds=compact(bounds)), _refines_numbers(best, wanted)
    if refined:
        inputs = Inputs(None, *gross_limits(fit, request, numbers.skewed))
    else:
        inputs = Inputs(min(fit.rank, _MOST_SCORES), *np.zeros((2, data.shape[1])))
    table = TableModel(fit.col_axis, numbers, others, inputs)
    if refined or table.categories:
        table = _with_refinement(table, fit, request.problem, bounds, best if refined else None)
    return replace(fit, table=table)


def of_categories_alone(problem: Problem, others: tuple[OtherColumn, ...]) -> Fit:
    """The fit of a table without numbers. Its matrix has no column."""
    m, none = problem.data.shape[0], np.zeros(0)
    fit = problem.describe(
        low_rank=LowRank.zero((m, 0), problem.dtype),
        mean=0.0,
        row_bias=np.zeros(m),
        col_bias=none,
        row_scale=np.ones(m),
        col_scale=none,
        report=Report(True, 0.0, none, None),
        model=NoNumbers(),
    )
    numbers = NumberColumns(
        True,
        none.astype(np.int32),
        none.astype(bool),
        np.zeros((1, 1)),
        none.astype(int),
        np.zeros((0, 2)),
    )
    table = TableModel(fit.col_axis, numbers, others, Inputs(0, none, none))
    return replace(fit, table=_with_refinement(table, fit, problem, np.zeros((2, 0)), None))


def _refines_numbers(best: Candidate, wanted: bool | None) -> bool:
    data, variables = best.setting.request.problem.data, best.setting.variables
    if data.schema is None or data.by_row.weighted or variables == "rows" or best.state.exact:
        return False
    if wanted is not None or best.loop.interrupted:
        return bool(wanted)
    m, n = data.shape
    return n <= _MOST_REFINED[variables] and m >= _ROWS_PER_NUMBER * n


def _determines_holes(best: Candidate) -> bool:
    """An exact fit knows its holes better than any range does, unless some rows are too thin for it."""
    return best.state.exact and best.state.rows.counts.min() >= best.state.rank


def _errors(best: Candidate) -> Array:
    """Of each column, on left-out entries: the fit's RMSE, and its mean's."""
    left_out, (counts, means, _) = best.left_out, best.setting.column_moments
    j, n = left_out.cols, len(counts)
    # An entry that is left out of its mean lies n / (n - 1) times as far from it.
    of_mean = (left_out.values - means.take(j)) * (counts / np.maximum(counts - 1, 1)).take(j)
    trust = 1.0 if best.setting.transposed else best.state.cols.model.trust.take(j)
    of_fit, sampled = trust * left_out.errors + (1 - trust) * of_mean, np.bincount(j, minlength=n)
    unit = float(np.abs(of_mean).max()) or 1.0
    squares = np.column_stack(
        [left_out.by_column((each / unit) ** 2, n) for each in (of_fit, of_mean)]
    )
    found: Array = np.where(
        sampled[:, None] > 1, unit * np.sqrt(squares / np.maximum(sampled, 1)[:, None]), -1.0
    )
    return found


def _with_refinement(
    table: TableModel, fit: Fit, problem: Problem, bounds: Array, best: Candidate | None
) -> TableModel:
    """The numbers are refined if their low-rank fit is given, as `best`."""
    rows, sample = _training_sample(table.cells(problem.data, fit.formula).table, problem.rng)
    count = sample.shape[1] - len(table.categories)
    low_rank, shaped, skewed = np.zeros((len(rows), count)), *np.zeros((2, count), bool)
    if best is not None:
        i, j = np.nonzero(~np.isnan(sample[:, :count]))
        low_rank[i, j] = left_out_predictions(*best[:2], rows[i], j, sample[i, j])
        shaped, skewed = table.numbers.kinds != "real", table.numbers.skewed
    levels = [len(other.levels) for other in table.others if other.levels is not None]
    biased = table.inputs.ceilings > 0
    training = Training(
        Cells(sample, low_rank), skewed, shaped, biased, bounds, levels, best is not None
    )
    refinement, errors = refine(training, problem.rng)

    missed, scores = iter(errors[count:, 0].tolist()), table.numbers.errors
    others = (
        each if each.levels is None else replace(each, error=next(missed)) for each in table.others
    )
    if best is not None:
        scores = np.where(np.isnan(errors[:count]), scores, errors[:count])
    numbers = replace(table.numbers, errors=scores)
    return replace(table, numbers=numbers, others=tuple(others), refinement=refinement)


def _training_sample(table: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows in random order, and their cells. Those of a column with few values are preferred."""
    rarest = np.full(len(table), len(table))
    for column in table.T:
        known = ~np.isnan(column)
        np.minimum(rarest, np.count_nonzero(known), out=rarest, where=known)
    rows = rng.permutation(np.argsort(rng.random(len(table)) * rarest)[:_MOST_ROWS])
    return rows, table[rows]


def with_corrections(fit: Fit) -> Fit:
    """For the fit's own holes. They are large, so the solver's memory should be free by now."""
    assert fit.table is not None
    assert fit.data is not None
    if not fit.table.refines_numbers:
        return fit
    return replace(fit, table=fit.table.for_rows(fit.data, fit.formula))
