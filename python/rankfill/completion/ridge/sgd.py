"""Ridge-regularised matrix factorisation by stochastic gradient descent, and SVD++."""

import copy
import math
from typing import Unpack

import numpy as np

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.completion.problem import Estimate, Options, open_problem
from rankfill.completion.ridge.factorization import Factors, fit_factors
from rankfill.iteration import Controls, Loop, Report
from rankfill.kernels import SgdSide
from rankfill.linalg.conjugate_gradients import conjugate_gradients
from rankfill.linalg.factors import balancing
from rankfill.model import Fit
from rankfill.observations import Entries

_FIRST_RATE = 4.5


def sgd(
    data: object,
    rank: int,
    lam: float | None = None,
    *,
    bias: bool = False,
    scale_lam: bool = False,
    svdpp: bool = False,
    rate: float | None = None,
    max_iter: int = 500,
    tol: float = 1e-4,
    **options: Unpack[Options],
) -> Fit:
    """Minimise the objective of `als` by one gradient step for each entry (Koren et al. 2009).

    An epoch costs O(entries * rank). It runs over a fixed grid of blocks (Gemulla et al. 2011), so
    the result does not depend on the number of threads. The run has converged when an epoch changes
    the objective by less than `tol` times its rate.

    Parameters
    ----------
    rank, lam, bias, scale_lam
        As for `als`.
    svdpp : bool
        A row's factors become u_i + sum_j z_j / sqrt(count), over the columns j that it has entries
        in (Koren 2008). The z_j are penalised like the v_j, and refitted between epochs.
    rate : float, optional
        Steps are scaled by each row's and column's curvature, so that an epoch at rate 1 goes about
        as far as a Newton step. By default the rate adapts. A given rate is kept, and the run stops
        with a warning if it diverges.
    **options
        See `Options`.

    Examples
    --------
    >>> round(sgd([[2, None], [3, 6]], rank=1, lam=0).fill()[0][1], 3)
    4.0
    """
    if rate is not None and checks.number("rate", rate) == 0:
        raise ValueError("rate must be positive")
    with open_problem("sgd", data, options, centre=bias) as problem:

        def solve(
            entries: Entries, lam: float, start: Estimate, controls: Controls
        ) -> tuple[Estimate, Report]:
            return _iterate(
                _Epochs(entries, start, scale_lam, svdpp), lam, rate, controls, problem.rng
            )

        return fit_factors(
            problem, solve, rank, lam, bias, scale_lam, problem.controls(max_iter, tol)
        )


def _iterate(
    state: _Epochs, lam: float, fixed: float | None, controls: Controls, rng: np.random.Generator
) -> tuple[Estimate, Report]:
    rate, loop = fixed or _FIRST_RATE, Loop(controls)
    state.measure()
    objective = first = state.objective(lam)
    floor = 1e3 * state.entries.rounding(state.left.dtype)
    for _ in loop:
        before = state.copy()
        with np.errstate(over="ignore", invalid="ignore"):  # divergence shows in the objective
            reached = state.epoch(lam, rate, rng)
        gain = (objective - reached) / objective if objective > floor else 0.0
        error = abs(gain) / min(rate, 1.0)
        if fixed is None:
            # Long steps travel far, but end above the optimum by a share that grows as rate^2. So
            # they are shortened at first, and then whenever that share outweighs the progress.
            excess = 2e-3 * rate**2 if objective > floor else 0.0
            error = max(error, excess)
            if rate > 1:
                rate *= 0.55
            elif gain < excess * rate:
                rate *= 0.7
            else:
                rate *= min(1.05, 1 / rate)
        if not reached <= (10 * first if fixed else 1.05 * objective) + floor:
            state, reached, error = before, objective, math.inf
            if fixed:
                loop.give_up(f"it diverged at rate={fixed:g}; lower rate, or leave it to adapt")
        objective = reached
        loop.record(objective, error)
    return state.estimate(), loop.report(objective)


def _grid(entries: Entries) -> tuple[Array, Array]:
    """Blocks of about equal entry counts for `sgd_epoch`: its row edges, and its splits."""
    size, orders = len(entries), (entries.by_row.csr, entries.by_col.csr)
    blocks = int(np.clip(min(math.sqrt(size / 3e4), size / entries.shape[0] / 12), 1, 64))
    blocks = 1 << (blocks.bit_length() - 1)  # which the usual thread counts divide
    row_edges, col_edges = (
        np.append(np.searchsorted(each.offsets, size * np.arange(blocks) // blocks), each.shape[0])
        for each in orders
    )
    return row_edges, kernels.split_rows(orders[0], col_edges)


class _Epochs(Factors):
    """With SVD++, `left` holds the rows' whole factors, and the penalty draws them to `centres`."""

    def __init__(self, entries: Entries, start: Estimate, by_count: bool, svdpp: bool) -> None:
        super().__init__(entries, start, by_count)
        self._grid = _grid(entries)
        self._norms = np.maximum(entries.counts(), 1).astype(self.left.dtype)[:, None] ** -0.5
        self.implicit = np.zeros_like(self.right) if svdpp else None

    def copy(self) -> _Epochs:
        result = copy.copy(self)
        result.left, result.right = (kernels.convert(f, f.dtype) for f in (self.left, self.right))
        result.row_bias, result.col_bias = copy.copy(self.row_bias), copy.copy(self.col_bias)
        return result

    def centres(self, implicit: Array) -> Array:
        return np.asarray(self._norms * self.entries.pattern_product(implicit))

    def epoch(self, lam: float, rate: float, rng: np.random.Generator) -> float:
        """Returns the objective afterwards, which is infinite if the factors have overflowed."""
        rows = self._axis_state(0, self.left, self.right, self.row_bias, lam, rate)
        cols = self._axis_state(1, self.right, self.left, self.col_bias, lam, rate)
        centres = None if self.implicit is None else self.centres(self.implicit)
        diagonals = rng.permutation(len(self._grid[0]) - 1)
        kernels.sgd_epoch(self.entries.by_row.csr, *self._grid, diagonals, rows, cols, centres)
        self.loss = self.entries.loss(self.left, self.right, self.row_bias, self.col_bias)
        if not self.loss <= 1e6 * self.entries.energy:
            return math.inf
        self.rebalance()
        return self.objective(lam)

    def _axis_state(
        self, axis: int, factors: Array, other: Array, bias: Array | None, lam: float, rate: float
    ) -> SgdSide:
        both_counts = self.entries.counts(), self.entries.T.counts()
        counts, other_counts = both_counts[axis], both_counts[1 - axis]
        size, rank = len(self.entries), factors.shape[1]
        ridge = self.ridge(axis, lam)
        # An average entry's curvature along each coordinate, and its share of the penalty.
        squares = kernels.inner(other, other, other_counts / size).diagonal()
        typical = float(ridge @ (counts > 0)) / size
        curvatures = self.entries.mean_weight * np.concatenate([squares, [1]]) + typical
        gains = 1 / np.maximum(curvatures, 1e-6 * curvatures.max())
        if bias is None:
            gains[-1] = 0
        steps = rate / np.maximum(counts + 0.5 * rank + 1, ridge / (typical or 1.0))
        unused = np.zeros(len(factors), factors.dtype)
        return SgdSide(
            factors, unused if bias is None else bias, steps, ridge / np.maximum(counts, 1), gains
        )

    def rebalance(self) -> None:
        if self.implicit is None:
            return super().rebalance()
        # z minimises sum_i c_i |left_i - centre_i|^2 + sum_j c_j |z_j|^2.
        c_row, c_col = (self.ridge(axis, 1.0).astype(self.left.dtype)[:, None] for axis in (0, 1))

        def adjoint(x: Array) -> Array:
            """The transpose of `centres`, applied to c_i x_i."""
            return self.entries.T.pattern_product(self._norms * c_row * x)

        diagonal = adjoint(self._norms) + c_col + 1e-6
        rhs = adjoint(self.left - self.centres(self.implicit)) - c_col * self.implicit
        self.implicit = self.implicit + conjugate_gradients(
            lambda z: adjoint(self.centres(z)) + c_col * z, rhs, lambda r: r / diagonal, 0.1, 3
        )
        penalised = np.vstack([self.left - self.centres(self.implicit), self.implicit])
        to_left, to_right, self.s = balancing(
            penalised, self.right, np.append(c_row, c_col).astype(float), self.counts[1]
        )
        self.left, self.implicit = (
            kernels.multiply(each, to_left) for each in (self.left, self.implicit)
        )
        self.right = kernels.multiply(self.right, to_right)

    def estimate(self) -> Estimate:
        found = super().estimate()
        if self.implicit is None:
            return found
        return found._replace(implicit=(self.right, self.implicit))
