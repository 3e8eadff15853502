"""Nuclear-norm regularised completion: one penalty, or a path of them."""

from collections.abc import Iterable
from typing import Unpack

import numpy as np

from rankfill import checks
from rankfill.completion.nuclear.factored import solve_factored
from rankfill.completion.nuclear.proximal import solve_proximal
from rankfill.completion.problem import Estimate, Options, open_problem, rough
from rankfill.completion.spectral import spectral_norm
from rankfill.model import Fit


def soft_impute(
    data: object,
    lam: float | None = None,
    *,
    rank: int | None = None,
    method: str = "auto",
    step: float | None = None,
    max_iter: int = 1000,
    tol: float = 1e-4,
    **options: Unpack[Options],
) -> Fit:
    """Minimise 0.5 |P(X - Y)|^2 + lam |X|_* (Mazumder, Hastie and Tibshirani 2010).

    The rank grows and shrinks by itself. The run has converged when the relative duality gap, which
    the fit reports as `gap`, is within `tol`: the objective is then proved to be that close to the
    optimum. An iteration costs O(entries * rank).

    Parameters
    ----------
    data : Observations, array or DataFrame with NaN holes, masked array or SciPy sparse matrix
    lam : float, optional
        Chosen on held-out entries by default. From `lambda_max` up, the answer is zero.
    rank : int, optional
        A cap on the rank. If the optimum lies above it, the fit says that it has not converged.
    method : {"auto", "proximal"}
        "auto" runs alternating least squares on the factors. "proximal" is the much slower textbook
        step X <- shrink(X + step P(Y - X), step lam), whose objective never rises.
    step : float in (0, 1]
        For "proximal"; 1 by default.
    **options
        init, random_state, dtype, n_threads, backend, progress, callback: see `Options`.

    Examples
    --------
    >>> fit = soft_impute([[2, None], [3, 6]], lam=1, tol=1e-9)
    >>> round(fit.objective, 6), fit.rank
    (7.073338, 1)
    """
    proximal = checks.choice("method", method, ("auto", "proximal")) == "proximal"
    if step is not None and not (proximal and 0 < checks.number("step", step) <= 1):
        raise ValueError(f'step must lie in (0, 1], and needs method="proximal"; got {step}')
    with open_problem("soft_impute", data, options) as problem:
        controls, rng = problem.controls(max_iter, tol), problem.rng
        cap = problem.rank_limit(rank)
        validation = None
        if lam is None:
            inner = rough(controls, 40, 2e-2)
            penalty, start, validation = problem.validate(
                lambda entries: spectral_norm(entries, problem.dtype, 1e-2),
                lambda entries, lam, start: Estimate(
                    solve_factored(entries, lam, start.low_rank, cap, inner, rng)[0].x
                ),
                problem.scale,
            )
            lam = penalty * problem.scale
        else:
            lam, start = checks.number("lam", lam), problem.start()
        given = problem.entries, lam / problem.scale, start.low_rank, cap, controls, rng
        found, report = solve_proximal(*given, step or 1.0) if proximal else solve_factored(*given)
        return problem.fit(Estimate(found.x), report, lam=lam, validation=validation)


def lambda_max(data: object, *, n_threads: int | None = None, backend: str | None = None) -> float:
    """The least `lam` at which `soft_impute` returns zero: the spectral norm of w P(Y).

    Examples
    --------
    >>> round(lambda_max([[2, None], [3, 6]]), 6)
    6.772002
    """
    options = Options(dtype=np.float64, n_threads=n_threads, backend=backend)
    with open_problem("lambda_max", data, options) as problem:
        return problem.scale * spectral_norm(problem.working(), problem.dtype, 1e-14)


def soft_impute_path(
    data: object,
    lams: Iterable[float] | None = None,
    *,
    n_lams: int = 10,
    rank: int | None = None,
    max_iter: int = 1000,
    tol: float = 1e-4,
    **options: Unpack[Options],
) -> list[Fit]:
    """`soft_impute` for each of `lams`, solved from the largest down, each from the one before.

    By default they are `n_lams` geometric steps from `lambda_max` to a twentieth of it. The fits
    come in the order of `lams`.

    Examples
    --------
    >>> [fit.rank for fit in soft_impute_path([[5, 0], [0, 2]], [6, 3, 1])]
    [0, 1, 2]
    """
    with open_problem("soft_impute", data, options) as problem:
        if lams is None:
            steps = np.geomspace(1, 0.05, checks.integer("n_lams", n_lams, 1))
            lams = (lambda_max(problem.data) * steps).tolist()
        penalties = [checks.number("each of lams", lam) for lam in lams]
        controls, x, fits = problem.controls(max_iter, tol), problem.start().low_rank, {}
        for lam in sorted(set(penalties), reverse=True):
            given = problem.entries, lam / problem.scale, x, problem.rank_limit(rank)
            found, report = solve_factored(*given, controls, problem.rng)
            x = found.x
            fits[lam] = problem.fit(Estimate(x), report, lam=lam)
        return [fits[lam] for lam in penalties]
