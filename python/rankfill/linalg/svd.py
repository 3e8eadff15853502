"""The truncated SVD and singular value thresholding of a whole matrix."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels, limits
from rankfill.checks import Array
from rankfill.linalg import direct
from rankfill.linalg.factors import LowRank
from rankfill.linalg.operators import as_operator, named_faults
from rankfill.observations.adapters.sparse import is_sparse


class Iteration(NamedTuple):
    """The last arguments of both kernels."""

    tol: float
    max_steps: int
    start: None
    seed: int

    @classmethod
    def of(cls, tol: float, max_iter: int, random_state: checks.RandomState) -> Iteration:
        steps = checks.integer("max_iter", max_iter, 1, 2**62)
        if isinstance(random_state, int):  # making a generator takes as long as a small SVD
            seed = checks.integer("random_state", random_state) % 2**63
        else:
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
    and one of its transpose, with about 16 vectors. Where that is less work, as for a narrow array or
    a large k, the Gram matrix of the short side is decomposed instead.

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
    k, iteration = checks.integer("k", k), Iteration.of(tol, max_iter, random_state)
    with kernels.use(backend, n_threads):
        return leading_triplets(A, k, iteration, missing, dtype)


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
        k, iteration = min(operator.base.shape), Iteration.of(tol, max_iter, random_state)
        with named_faults(operator):
            if isinstance(operator.base, np.ndarray) and direct.suits(operator.base.shape, 16):
                u, s, vt = direct.svd(operator.base, k, tau, tol)
                return LowRank(u, np.asarray(s - tau, operator.dtype), vt)
            return _result(kernels.threshold(operator, k, tau, *iteration), iteration)


def leading_triplets(
    A: Any,
    k: int,
    iteration: Iteration,
    missing: str | None = None,
    dtype: DTypeLike | None = None,
    centre: Array | None = None,
) -> LowRank:
    """The SVD of A, less `centre` from each of its rows, by the fastest route that meets the tolerance."""
    sparse = is_sparse(A)
    large = sparse and A.nnz > 1e5 and 0 < 4 * k < min(A.shape)
    if large and iteration.tol >= 1e-5 and checks.float_dtype(dtype, A.dtype) == np.float64:
        found = _in_single_precision(A, k, iteration, centre)
        if found is not None:
            return found
    operator = as_operator(A, missing, dtype)
    checks.integer("k", k, 0, min(operator.base.shape))
    limits.factor_size(operator.base.shape, k, operator.dtype)
    cells = operator.base
    if sparse and 4 * k >= min(A.shape):  # the vectors are about as large as the dense matrix
        cells = A.toarray().astype(operator.dtype, copy=False)
    with named_faults(operator):
        if isinstance(cells, np.ndarray) and k > 0 and direct.suits(cells.shape, k):
            if centre is not None:
                cells = np.subtract(cells, centre, out=np.empty_like(cells))
            u, s, vt = direct.svd(cells, k, -1.0, iteration.tol)
            return LowRank(u, np.asarray(s, operator.dtype), vt)
        operator = _centred(operator, centre)
        return _result(kernels.truncated_svd(operator, k, -1.0, *iteration), iteration)


def _centred(operator: kernels.Operator, centre: Array | None) -> kernels.Operator:
    if centre is None:
        return operator
    ones = np.ones((operator.base.shape[0], 1), operator.dtype)
    return operator._replace(left=ones, right=-centre[:, None].astype(operator.dtype))


def _in_single_precision(
    A: Any, k: int, iteration: Iteration, centre: Array | None
) -> LowRank | None:
    """The float64 SVD of a sparse matrix by float32 gathers, which are twice as fast.

    None if the values lie too far apart, or too far from 1, for that to meet the tolerance.
    """
    try:
        with np.errstate(over="ignore"):
            operator = _centred(as_operator(A, None, np.float32), centre)
        limits.factor_size(A.shape, k)
        found = kernels.truncated_svd(operator, k, -1.0, *iteration)
    except FloatingPointError:
        return None
    removed = 0 if centre is None else np.linalg.norm(centre) * np.sqrt(A.shape[0])
    if not (found.converged and found.s[-1] > 1e-3 * max(found.s[0], removed) + 1e-25):
        return None
    u, v = (kernels.orthonormalize(vectors, np.float64) for vectors in (found.u, found.v))
    return LowRank(u, found.s, v.T)


def _result(found: kernels.Svd, iteration: Iteration) -> LowRank:
    if not found.converged:
        message = (
            f"the SVD did not converge in max_iter={iteration.max_steps}; raise max_iter or tol"
        )
        checks.warn(message, checks.ConvergenceWarning)
    return LowRank(found.u, np.asarray(found.s, found.u.dtype), found.v.T)
