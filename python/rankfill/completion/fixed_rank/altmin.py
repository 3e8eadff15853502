"""AltMinComplete: unregularised alternating least squares from a clipped spectral start."""

import math
from collections.abc import Iterator
from itertools import repeat
from typing import Unpack

import numpy as np

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.completion.problem import Estimate, Options, Problem, open_problem
from rankfill.iteration import Loop
from rankfill.linalg import LowRank
from rankfill.model import Fit
from rankfill.observations import Entries


def altmin(
    data: object,
    rank: int,
    *,
    incoherence: float | None = None,
    split: bool = False,
    max_iter: int | None = None,
    tol: float = 1e-6,
    **options: Unpack[Options],
) -> Fit:
    """Minimise 0.5 |P(U V' - Y)|^2 by exact least squares for V and U in turn (Jain et al. 2013).

    A round costs O(entries * rank^2). The run has converged when a round lowers the objective by
    less than the share `tol`, or the residuals are rounding noise.

    Parameters
    ----------
    incoherence : float, optional
        mu: entries of the starting U above 2 mu sqrt(rank / rows) are set to zero.
    split : bool
        Give the start and each half round its own share of the entries, as the proof does. That
        needs 2 max_iter + 1 times as many entries.
    max_iter : int, optional
        500 rounds, or 5 with `split`.
    **options
        See `Options`.

    Examples
    --------
    >>> round(altmin([[2, None], [3, 6]], 1).fill()[0][1], 6)
    4.0
    """
    rounds = checks.integer("max_iter", (5 if split else 500) if max_iter is None else max_iter)
    with open_problem("altmin", data, options) as problem:
        entries, rank = problem.entries, problem.checked_rank(rank)
        shares = _shares(entries, 2 * rounds + 1, problem) if split else repeat(entries)
        left, first = problem.start().low_rank.leading(rank).u, next(shares)
        if left.shape[1] < rank:
            blank = LowRank.zero(entries.shape, problem.dtype).factors()
            operator = first.residual(*blank)[0].operator(problem.dtype)
            left = kernels.truncated_svd(operator, rank, -1, 1e-3, 10 + rank // 8).u
        if incoherence is not None:
            limit = 2 * checks.number("incoherence", incoherence) * math.sqrt(rank / len(left))
            left = kernels.orthonormalize(np.where(np.abs(left) > limit, 0, left), left.dtype)

        right = np.zeros((entries.shape[1], rank), left.dtype)
        loop = Loop(problem.controls(rounds, tol))
        for _ in loop:
            right = _least_squares(next(shares).T, left)
            left = _least_squares(next(shares), right)
            objective = 0.5 * entries.loss(left, right)
            loop.record(objective, abs(loop.decrease(objective, entries.rounding(left.dtype))))
        x = LowRank.of_product(left, right)
        return problem.fit(Estimate(x), loop.report(0.5 * entries.loss(left, right)))


def _shares(entries: Entries, count: int, problem: Problem) -> Iterator[Entries]:
    """A random partition."""
    owners = problem.rng.permutation(len(entries)) % count
    for share in range(count):
        part = kernels.select_entries(entries.by_row.csr, owners == share)
        yield Entries.of(part, problem.dtype)


def _least_squares(entries: Entries, other: Array) -> Array:
    """From zero, so that a row with too few entries gets its shortest solution."""
    own = np.zeros((entries.shape[0], other.shape[1]), other.dtype)
    entries.solve_rows(own, other, np.zeros(len(own)))
    return own
