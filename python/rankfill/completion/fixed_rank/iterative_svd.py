"""Filling the holes and truncating the SVD, in turn."""

from typing import Unpack

import numpy as np

from rankfill import checks, kernels
from rankfill.completion.problem import Estimate, Options, Problem, open_problem
from rankfill.iteration import Loop
from rankfill.linalg import LowRank
from rankfill.model import Fit


def iterative_svd(
    data: object,
    rank: int,
    *,
    start: str = "mean",
    max_iter: int = 2000,
    tol: float = 1e-5,
    **options: Unpack[Options],
) -> Fit:
    """Minimise 0.5 |P(X - Y)|^2 over X of the given rank, by X <- SVD of (Y with X in its holes).

    The first step is the truncated SVD of the table with the mean in its holes. The objective never
    rises, and an iteration costs O(entries * rank), but their number grows with the share of holes
    (Troyanskaya et al. 2001). The run has converged when an iteration lowers the objective by less
    than `tol` times the share of cells that is observed, or the residuals are rounding noise.

    Parameters
    ----------
    start : {"mean", "column means", "row means"}
        What the holes hold at first, unless `init` fits the entries better.
    **options
        See `Options`.

    Examples
    --------
    >>> round(iterative_svd([[2, None], [3, 6]], 1).fill()[0][1], 6)
    4.0
    """
    checks.choice("start", start, ("mean", "column means", "row means"))
    with open_problem("iterative_svd", data, options) as problem:
        entries, rank = problem.entries, problem.checked_rank(rank)
        dtype, candidates = problem.dtype, [_means(problem, start)]
        if problem.init is not None:
            candidates.append(problem.start().low_rank)
        x = min(candidates, key=lambda each: entries.loss(*each.factors()))

        loop, step = Loop(problem.controls(max_iter, tol)), 1 / entries.largest_weight
        residual, loss = entries.residual(*x.factors())
        for _ in loop:
            # X + t R = t (X / t + R), a sparse plus low-rank operator.
            operator = residual.operator(dtype, kernels.convert(x.u, dtype, x.s / step), x.v)
            u, s, v, _, _ = kernels.truncated_svd(operator, rank, start=x.v)
            x = LowRank(u, step * s, v.T)
            residual, loss = entries.residual(*x.factors())
            decrease = loop.decrease(0.5 * loss, 100 * entries.rounding(dtype))
            loop.record(0.5 * loss, decrease / (step * entries.density))
        return problem.fit(Estimate(LowRank.of_product(*x.factors())), loop.report(0.5 * loss))


def _means(problem: Problem, kind: str) -> LowRank:
    """The matrix of the overall mean, or of each row's or column's. An empty one gets the overall mean."""
    entries = problem.entries
    rows, cols = (np.ones((size, 1), problem.dtype) for size in entries.shape)
    means, along = (rows, entries) if kind == "row means" else (cols, entries.T)
    means *= problem.data.summary.mean / problem.scale
    if kind != "mean":
        weights, own_means, _ = along.moments()
        means[weights > 0, 0] = own_means[weights > 0]
    return LowRank.of_product(rows, cols)
