"""The default solver, which learns everything that the others must be told."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from rankfill import checks, kernels
from rankfill.completion.bayes.request import Request
from rankfill.completion.bayes.result import to_fit
from rankfill.completion.bayes.selection import select
from rankfill.completion.problem import Options, Problem, open_problem, warn_of_empty_lines
from rankfill.completion.tables.assemble import (
    check_refine,
    of_categories_alone,
    with_corrections,
    with_table,
)
from rankfill.completion.tables.bounds import given_bounds
from rankfill.completion.tables.roles import assign_roles
from rankfill.model import Fit
from rankfill.model.bayes.likelihoods import LIKELIHOODS
from rankfill.model.bayes.priors.features import SideInformation
from rankfill.observations import Entries
from rankfill.observations.adapters import frames

_MAX_RANK = 255


def complete(
    data: object,
    *,
    rank: int | None = None,
    bounds: tuple[Any, Any] | Mapping[Any, tuple[float | None, float | None]] | None = None,
    kinds: Mapping[Any, str] | None = None,
    ignore: Collection[Any] = (),
    refine: bool | None = None,
    variables: str | None = None,
    noise: str | None = None,
    noise_by: str | None = None,
    pattern: bool | None = None,
    covariance: str | None = None,
    row_features: Any = None,
    col_features: Any = None,
    max_iter: int = 500,
    tol: float = 1e-4,
    **options: Unpack[Options],
) -> Fit:
    """Complete a matrix, learning its biases, units, rank, shrinkage and noise from the data.

    The model is y_ij = mean + a_i + b_j + u_i . v_j + noise, with Gaussian priors whose variances are
    learned, so that components which the data does not support shrink to nothing. It is fitted by
    variational empirical Bayes (Lim and Teh 2007; Ilin and Raiko 2010). The objective is minus the
    evidence lower bound, and the run has converged when a sweep changes it by less than `tol` an entry.
    A sweep costs O(entries * rank), or O(entries * rank^2) with full covariances.

    In a table, categories are filled too, and each column may get a correction from the others.

    Each choice that is left as None is made from the data, and `fit.spec` shows them all.

    Parameters
    ----------
    data : Observations, array or DataFrame with NaN holes, masked array or SciPy sparse matrix
    rank : int, optional
        The rank is at most this. By default it is learned, up to 255.
    bounds : (low, high) or {column: (low, high)}, optional
        Clip predictions. An end is a number, None, or a vector with an item for each numeric column.
        By default each column keeps to the range that its values plainly show.
    kinds : {column: kind}, optional
        "real", "positive", "count", "ordinal", "binary" or "category". By default they are read off
        the types and the values, and `fit.summary()` shows them.
    ignore : list of columns, optional
        These pass through, as free text, identifiers and dates do.
    refine : bool, optional
        Whether a table's numbers may get corrections for curved relations, clusters and categories.
        They stay as far as left-out cells support them. By default tall tables of up to 128 do.
    variables : {"columns", "rows", "shared"}, optional
        The axis that holds variables with units of their own; or one scale for all cells.
    noise : {"gaussian", "student"}, optional
        Student-t noise resists gross errors. By default it is used if it predicts left-out entries
        better. `fit.outliers()` lists the cells that the fit distrusts.
    noise_by : {"columns", "rows"}, optional
        On a shared scale, the axis whose members each have a noise level of their own.
    pattern : bool, optional
        Whether the pattern of holes helps to predict the values.
    covariance : {"full", "diagonal"}, optional
        The form of the posteriors. By default it is full where that is cheap, and for narrow tables.
    row_features, col_features : array, sparse matrix or DataFrame, optional
        Numeric side information, one row for each row or column of the data. It also serves those
        that have no entries. With labelled data, a DataFrame is matched by its index, and for
        `Observations` its further labels become further rows or columns.
    **options
        init, random_state, dtype, n_threads, backend, progress, callback: see `Options`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 40))
    >>> fit = complete(np.where(rng.random(truth.shape) < 0.5, truth, np.nan))
    >>> fit.rank, np.allclose(fit.fill(), truth, atol=1e-6)
    (2, True)
    >>> fit.spec.variables, fit.spec.noise
    ('shared', 'gaussian')
    """
    _check_choices(variables, noise, noise_by, pattern, covariance)
    kinds = {} if kinds is None else kinds
    with kernels.use(options.get("backend"), options.get("n_threads")):
        numbers, others = assign_roles(data, kinds, ignore)
    check_refine(refine, numbers)
    has_categories = any(other.levels is not None for other in others)
    with open_problem(
        "complete", numbers, options, centre=True, may_be_empty=has_categories
    ) as problem:
        if len(numbers) == 0:
            return of_categories_alone(problem, others)
        controls = replace(problem.controls(checks.integer("max_iter", max_iter, 1), tol), unit=1.0)
        entries, sides = _entries_and_side_information(
            problem, row_features, col_features, has_categories
        )
        # With as many components as variables, nothing would tell noise from signal.
        most = problem.rank_limit(min(_MAX_RANK, min(entries.shape) - 1) if rank is None else rank)
        choices = most, variables, noise_by, pattern, covariance
        request = Request(problem, entries, sides, problem.init, *choices)
        limits = given_bounds(bounds, problem.data.col_axis)
        best = select(request, noise, controls)
        fit = with_table(to_fit(best), best, others, kinds, limits, refine)
        del best, request, entries  # the corrections need their room
    with kernels.use(options.get("backend"), options.get("n_threads")):
        return with_corrections(fit)


def _check_choices(
    variables: object, noise: object, noise_by: object, pattern: object, covariance: object
) -> None:
    for name, value, allowed in (
        ("variables", variables, ("columns", "rows", "shared")),
        ("noise", noise, tuple(LIKELIHOODS)),
        ("noise_by", noise_by, ("columns", "rows")),
        ("covariance", covariance, ("full", "diagonal")),
    ):
        if value is not None:
            checks.choice(name, value, allowed)
    if pattern is not None and not isinstance(pattern, bool | np.bool_):
        raise TypeError(f"pattern must be True, False or None, not {pattern!r}")
    if noise_by is not None and variables not in (None, "shared", noise_by):
        raise ValueError(
            f"variables={variables!r} each have a noise level, so noise_by cannot be {noise_by!r}"
        )


def _entries_and_side_information(
    problem: Problem, row_features: Any, col_features: Any, has_categories: bool
) -> tuple[Entries, tuple[SideInformation, SideInformation]]:
    if problem.data.schema is None:
        labels = (
            each.index if frames.library_of(each) == "pandas" else None
            for each in (row_features, col_features)
        )
        problem.data = problem.data.with_lines(*labels)
    data = problem.data.without_zero_weights()
    rows = SideInformation.of("row_features", row_features, data.row_axis)
    cols = SideInformation.of("col_features", col_features, data.col_axis)
    entries = data.entries(data.dtype)
    warn_of_empty_lines(data, entries, [not rows.width and not has_categories, not cols.width])
    return entries, (rows, cols)
