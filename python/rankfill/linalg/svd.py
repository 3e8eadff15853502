"""The truncated SVD and singular value thresholding of a whole matrix."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels
from rankfill.linalg.factors import LowRank
from rankfill.linalg.operators import as_operator, name_offender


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
    with kernels.use(backend, n_threads):
        operator = as_operator(A, missing, dtype)
        k = checks.integer("k", k, 0, min(operator.base.shape))
        return _run(kernels.truncated_svd, operator, k, -1.0, tol, max_iter, random_state)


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
        return _run(kernels.threshold, operator, k, tau, tol, max_iter, random_state)


def _run(
    kernel: Callable[..., kernels.Svd],
    operator: kernels.Operator,
    k: int,
    floor: float,
    tol: float,
    max_iter: int,
    random_state: checks.RandomState,
) -> LowRank:
    tol, max_iter = checks.number("tol", tol), checks.integer("max_iter", max_iter, 1, 2**62)
    seed = int(checks.generator(random_state).integers(2**63))
    try:
        u, s, v, _, converged = kernel(operator, k, floor, tol, max_iter, None, seed)
    except FloatingPointError:
        raise ValueError(name_offender(operator)) from None
    if not converged:
        message = f"the SVD did not converge in max_iter={max_iter}; raise max_iter or tol"
        checks.warn(message, checks.ConvergenceWarning)
    return LowRank(u, np.asarray(s, operator.dtype), v.T)
