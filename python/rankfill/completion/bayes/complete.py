"""The default solver, which learns everything that the others must be told."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from rankfill import checks
from rankfill.completion.bayes import result as bayes_result
from rankfill.completion.bayes import start as bayes_start
from rankfill.completion.bayes.rank_search import RankSearch
from rankfill.completion.problem import Options, open_problem
from rankfill.iteration import Controls, Loop, Report
from rankfill.model import Fit
from rankfill.observations.adapters import frames

_MAX_RANK = 255


def complete(
    data: object,
    *,
    rank: int | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    row_features: Any = None,
    col_features: Any = None,
    max_iter: int = 500,
    tol: float = 1e-4,
    **options: Unpack[Options],
) -> Fit:
    """Complete a matrix, learning its biases, units, rank, shrinkage and noise from the data.

    The model is y_ij = mean + a_i + b_j + u_i . v_j + noise, with Gaussian priors whose variances are
    learned, so that directions which the data does not support shrink to nothing. It is fitted by
    variational empirical Bayes (Lim and Teh 2007; Ilin and Raiko 2010). The objective is the free
    energy, and the run has converged when a sweep changes it by less than `tol` an entry. A sweep
    costs O(entries * rank), or O(entries * rank^2) for small matrices and narrow tables.

    Parameters
    ----------
    data : Observations, array or DataFrame with NaN holes, masked array or SciPy sparse matrix
    rank : int, optional
        The rank is at most this. By default it is learned, up to 255.
    bounds : (low, high), optional
        Clip predictions; None leaves an end open. By default, values on a few shared levels, such as
        ratings, are clipped to their range; counts that pile up at their least are clipped there.
    row_features, col_features : array, sparse matrix or DataFrame, optional
        Numeric side information, one row for each row or column of the data. It also serves lines
        that have no entries. With labelled data, a DataFrame is matched by its index, and for
        `Observations` its further labels become further lines.
    **options
        init, random_state, dtype, n_threads, backend, progress, callback: see `Options`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 40))
    >>> fit = complete(np.where(rng.random(truth.shape) < 0.5, truth, np.nan))
    >>> fit.rank, np.allclose(fit.fill(), truth, atol=1e-6)
    (2, True)
    """
    limits = None if bounds is None else _checked_bounds(bounds)
    with open_problem("complete", data, options, centre=True) as problem:
        if problem.data.schema is None:
            labels = (
                f.index if frames.library_of(f) == "pandas" else None
                for f in (row_features, col_features)
            )
            problem.data = problem.data.with_lines(*labels)
        # With as many directions as variables, nothing would tell noise from signal.
        cap = problem.rank_limit(
            min(_MAX_RANK, min(problem.data.shape) - 1) if rank is None else rank
        )
        start = bayes_start.begin(problem, row_features, col_features, cap)
        controls = replace(problem.controls(checks.integer("max_iter", max_iter, 1), tol), unit=1.0)
        search = RankSearch(start.state, cap, start.warm, problem.rng)
        report = _iterate(search, problem.dtype, controls)
        if limits is None and any(start.bounded):
            summary = problem.data.without_zero_weights().summary
            limits = summary.low, summary.high if start.bounded[1] else math.inf
        return bayes_result.finish(problem, start._replace(state=search.state), report, limits)


def _iterate(search: RankSearch, dtype: np.dtype[np.floating], controls: Controls) -> Report:
    loop = Loop(controls)
    for iteration in loop:
        state = search.state
        before = state.free_energy
        state.sweep()
        change = abs(before - state.free_energy) / max(state.size, 300)
        if state.noise < 1e-7 * state.unit:
            state.astype(dtype)
        objective = state.free_energy
        in_doubt = search.review(change, iteration + 1 < controls.max_iter)
        loop.record(objective, 0.0 if state.exact else math.inf if in_doubt else change)
    return loop.report(search.state.free_energy)


def _checked_bounds(bounds: Any) -> tuple[float, float]:
    if not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2:
        raise ValueError(f"bounds must be (low, high), not {bounds!r}")
    low, high = checks.reals(
        "bounds",
        [-np.inf if bounds[0] is None else bounds[0], np.inf if bounds[1] is None else bounds[1]],
    )
    if not low <= high:
        raise ValueError(f"bounds must be (low, high) with low <= high, not {bounds!r}")
    return float(low), float(high)
