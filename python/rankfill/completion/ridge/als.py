"""Ridge-regularised matrix factorisation by alternating least squares."""

from dataclasses import replace
from typing import Unpack

from rankfill import checks
from rankfill.completion.problem import Estimate, Options, open_problem
from rankfill.completion.ridge.absolute_loss import solve_absolute
from rankfill.completion.ridge.alternation import Alternation
from rankfill.completion.ridge.factorization import fit_factors
from rankfill.iteration import Controls, Loop, Report
from rankfill.model import Fit
from rankfill.observations import Entries


def als(
    data: object,
    rank: int,
    lam: float | None = None,
    *,
    bias: bool = False,
    scale_lam: bool = False,
    loss: str = "l2",
    solver: str = "auto",
    max_iter: int = 500,
    tol: float = 1e-5,
    **options: Unpack[Options],
) -> Fit:
    """Minimise 0.5 |P(U V' - Y)|^2 + 0.5 lam (|U|^2 + |V|^2) over factors with `rank` columns.

    A sweep solves a ridge regression for each row and then for each column (Zhou et al. 2008), in
    O(entries * rank) by conjugate gradients. The run has converged when a sweep lowers the objective
    by less than the share `tol`, or the residuals are rounding noise.

    Parameters
    ----------
    data : Observations, array or DataFrame with NaN holes, masked array or SciPy sparse matrix
    rank : int
        An upper bound: the result leaves out directions that have shrunk to nothing.
    lam : float, optional
        Chosen on held-out entries by default.
    bias : bool
        Fit mean + a_i + b_j + U V'. The mean is that of the entries. The biases are penalised like
        the factors, with lam / (the entries' standard deviation), so that units do not matter.
    scale_lam : bool
        Multiply the penalty of each row and column by its number of entries.
    loss : {"l2", "l1"}
        "l1" puts sum |P(U V' - Y)| in place of the squares, which resists gross errors. `lam` then has
        no units, and the sweeps are exact, reweighted, and at least 63.
    solver : {"auto", "cg", "cholesky"}
        Warm-started conjugate gradient steps, or exact solves, which "auto" takes where they are cheap.
    **options
        init, random_state, dtype, n_threads, backend, progress, callback: see `Options`.

    Examples
    --------
    >>> als([[2, None], [3, 6]], rank=1, lam=0).fill()[0]  # doctest: +NUMBER
    [2.0, 4.000]
    """
    checks.choice("solver", solver, ("auto", "cg", "cholesky"))
    absolute = checks.choice("loss", loss, ("l2", "l1")) == "l1"
    with open_problem("als", data, options, centre=bias) as problem:

        def solve(
            entries: Entries, lam: float, start: Estimate, controls: Controls
        ) -> tuple[Estimate, Report]:
            if absolute:
                return solve_absolute(
                    entries, lam, start, replace(controls, unit=problem.scale), by_count=scale_lam
                )
            return _iterate(Alternation(entries, start, solver, scale_lam), lam, controls)

        controls = problem.controls(max_iter, tol)
        return fit_factors(problem, solve, rank, lam, bias, scale_lam, controls, absolute=absolute)


def _iterate(state: Alternation, lam: float, controls: Controls) -> tuple[Estimate, Report]:
    floor, loop = state.entries.rounding(state.left.dtype), Loop(controls)
    for _ in loop:
        state.sweep(lam)
        objective = state.objective(lam)
        loop.record(objective, loop.decrease(objective, floor))
    state.measure()
    return state.estimate(), loop.report(state.objective(lam))
