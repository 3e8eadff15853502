"""The truncated SVD and singular value thresholding of a whole matrix."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels
from rankfill.linalg.factors import LowRank
from rankfill.linalg.operators import as_operator, name_offender
from rankfill.observations.observations import is_sparse


class _Iteration(NamedTuple):
    """The last arguments of both kernels."""

    tol: float
    max_steps: int
    start: None
    seed: int

    @classmethod
    def of(cls, tol: float, max_iter: int, random_state: checks.RandomState) -> _Iteration:
        steps = checks.integer("max_iter", max_iter, 1, 2**62)
        seed = int(checks.generator(random_state).integers(2**63))
        return cls(checks.number("tol", tol), steps, None, seed)


def svd(
    A: Any,
    k: int,
    *,
    tol: float = 1e-5,
    max_iter: int = 1000,
    missing: str | None = None,
    random_state: checks.RandomState = 0,
    dtype: DTypeLike | None = None,
    n_threads: int | None = None,
    backend: str | None = None,
) -> LowRank:
    """The k largest singular values of A and their vectors, as ``u, s, vt``.

    Block Lanczos from a random start (Musco and Musco 2015). An iteration costs one product of A,
    and one of its transpose, with about 16 vectors.

    Parameters
    ----------
    A : array, SciPy sparse matrix, LinearOperator or Observations
        An absent sparse entry is a zero.
    k : int
        From 0 to the shorter side of A.
    tol : float
        The relative error of each singular value, as its residual and the gap to the rest of the
        spectrum estimate it. Vectors are right to about its square root. 0 asks for full precision.
    max_iter : int
        With a warning, the result so far is returned after this many iterations.
    missing : "zero", optional
        Says that NaN, masked cells and the holes of `Observations` are zeros.

    Examples
    --------
    >>> u, s, vt = svd([[3.0, 0.0], [0.0, -4.0], [0.0, 0.0]], 1)
    >>> s.round(12)
    array([4.])
    """
    k, iteration = checks.integer("k", k), _Iteration.of(tol, max_iter, random_state)
    with kernels.use(backend, n_threads):
        large = is_sparse(A) and A.nnz > 1e5 and 0 < k <= min(A.shape)
        if large and tol >= 1e-5 and checks.float_dtype(dtype, A.dtype) == np.float64:
            found = _in_single_precision(A, k, iteration)
            if found is not None:
                return found
        operator = as_operator(A, missing, dtype)
        checks.integer("k", k, 0, min(operator.base.shape))
        return _run(kernels.truncated_svd, operator, k, -1.0, iteration)


def threshold(
    A: Any,
    tau: float,
    *,
    tol: float = 0.0,
    max_iter: int = 1000,
    missing: str | None = None,
    random_state: checks.RandomState = 0,
    dtype: DTypeLike | None = None,
    n_threads: int | None = None,
    backend: str | None = None,
) -> LowRank:
    """Lower each singular value of A by `tau`, stopping at zero.

    This minimises 0.5 |X - A|^2 + tau |X|_* (Cai, Candes and Shen 2010). Only the triplets above
    `tau` are computed. The options are those of `svd`.

    Examples
    --------
    >>> threshold([[3.0, 0.0], [0.0, 1.0]], 0.5).to_dense().round(12) + 0
    array([[2.5, 0. ],
           [0. , 0.5]])
    """
    tau = checks.number("tau", tau)
    with kernels.use(backend, n_threads):
        operator = as_operator(A, missing, dtype)
        k = min(operator.base.shape)
        return _run(kernels.threshold, operator, k, tau, _Iteration.of(tol, max_iter, random_state))


def _in_single_precision(A: Any, k: int, iteration: _Iteration) -> LowRank | None:
    """The float64 SVD of a sparse matrix by float32 gathers, which are twice as fast.

    None if the values lie too far apart, or too far from 1, for that to meet the tolerance.
    """
    try:
        with np.errstate(over="ignore"):
            operator = as_operator(A, None, np.float32)
        found = kernels.truncated_svd(operator, k, -1.0, *iteration)
    except FloatingPointError:
        return None
    if not (found.converged and found.s[-1] > 1e-3 * found.s[0] + 1e-25):
        return None
    u, v = (kernels.orthonormalize(side, np.float64) for side in (found.u, found.v))
    return LowRank(u, found.s, v.T)


def _run(
    kernel: Callable[..., kernels.Svd],
    operator: kernels.Operator,
    k: int,
    floor: float,
    iteration: _Iteration,
) -> LowRank:
    try:
        u, s, v, _, converged = kernel(operator, k, floor, *iteration)
    except FloatingPointError:
        raise ValueError(name_offender(operator)) from None
    if not converged:
        message = (
            f"the SVD did not converge in max_iter={iteration.max_steps}; raise max_iter or tol"
        )
        checks.warn(message, checks.ConvergenceWarning)
    return LowRank(u, np.asarray(s, operator.dtype), v.T)
