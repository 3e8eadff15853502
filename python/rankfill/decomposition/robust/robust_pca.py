"""Separating a low-rank matrix from sparse, gross errors."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels
from rankfill.decomposition.inputs import whole_matrix
from rankfill.decomposition.result import Decomposition
from rankfill.decomposition.robust.corrupted import Corrupted
from rankfill.decomposition.robust.projections import project
from rankfill.decomposition.robust.pursuit import pursue
from rankfill.iteration import Controls, Report, Step
from rankfill.linalg import LowRank
from rankfill.observations import Axis
from rankfill.observations.labels import warn_of_empty


def robust_pca(
    X: Any,
    rank: int | None = None,
    *,
    lam: float | None = None,
    noise: float | None = None,
    mu: float | None = None,
    max_iter: int = 1000,
    tol: float = 1e-7,
    random_state: checks.RandomState = 0,
    dtype: DTypeLike | None = None,
    n_threads: int | None = None,
    backend: str | None = None,
    progress: bool | None = None,
    callback: Callable[[Step], object] | None = None,
) -> Decomposition:
    """Split X into a low-rank part L and a sparse part S, whose entries may have any size.

    With no rank this is principal component pursuit (Candes, Li, Ma and Wright 2011): minimise
    |L|_* + lam |S|_1 subject to L + S = X on the known cells. With `noise` or `mu` it is
    mu (|L|_* + lam |S|_1) + 0.5 |P(L + S - X)|^2. The run has converged when the constraint holds to
    a relative `tol`, and the dual residual is near its square root; or, unless `tol` is tightened,
    when all that is left is the rounding of cells that have few digits.

    With a rank it is accelerated alternating projections (Cai, Cai and Wei 2019), which is faster and
    finds the level of any dense noise by itself. The run has converged when a step moves L by less
    than `tol` of its size. An iteration of either costs O(cells * rank).

    Parameters
    ----------
    X : array, DataFrame or masked array, with NaN holes if any
        Also `Observations`, and a sparse matrix, whose absent entries are zeros.
    lam : float, optional
        By default 1 / sqrt(p max(m, n)), where p is the share of the cells that are known.
    noise : float, optional
        The standard deviation of dense noise. It sets mu = noise sqrt(p) (sqrt(m) + sqrt(n)).

    Examples
    --------
    >>> truth = np.outer(np.linspace(1, 2, 40), np.linspace(1, 3, 30))
    >>> X = truth.copy()
    >>> X[3, 5] += 50
    >>> result = robust_pca(X)
    >>> result.rank, result.sparse.nnz, round(float(result.sparse[3, 5]), 3)
    (1, 1, 50.0)
    >>> np.allclose(result.low_rank.to_dense(), truth, atol=1e-4)
    True
    """
    from scipy.sparse import csr_array

    _check_choice(rank, lam, noise, mu)
    cells, rows, cols = whole_matrix("X", X, dtype)
    m, n = cells.shape
    rng = checks.generator(random_state)
    with kernels.use(backend, n_threads):
        x = Corrupted.of(cells, rng)
        if noise is not None:
            mu = noise * math.sqrt(x.density) * (math.sqrt(m) + math.sqrt(n))
        unit = x.unit * (x.unit if rank is not None else mu or 1.0)
        controls = Controls(
            "robust_pca", checks.integer("max_iter", max_iter, 1), tol, progress, callback, unit
        )
        if rank is not None:
            checks.integer("rank", rank, 0, min(m, n))
        counts = (x.col_counts, x.row_counts) if m < n else (x.row_counts, x.col_counts)
        axes = Axis("row", m, rows), Axis("column", n, cols)
        warn_of_empty(zip(axes, counts, strict=True), "L is zero there")
        if x.size == 0:
            low_rank = LowRank.zero(x.cells.shape, cells.dtype)
            sparse = x.beyond(*low_rank.factors(), *map(np.zeros, x.cells.shape))
            report = Report(True, 0.0, np.zeros(0))
        elif rank is None:
            lam = lam or 1 / math.sqrt(x.density * max(m, n))
            low_rank, sparse, report = pursue(x, lam, (mu or 0.0) / x.unit, controls, rng)
        else:
            low_rank, sparse, report = project(x, rank, controls, rng)
    u, s, vt = (
        part.astype(cells.dtype, copy=False) for part in low_rank._replace(s=low_rank.s * x.unit)
    )
    values = (sparse.values * x.unit).astype(cells.dtype, copy=False)
    errors = csr_array((values, sparse.columns, sparse.offsets), sparse.shape)
    if rank is None and not mu and errors.nnz > max(x.known / 2, 500):
        checks.warn(
            f"the sparse part holds {errors.nnz / x.known:.0%} of the cells, so X has dense noise or "
            "columns in different units; give noise or rank",
            checks.DataWarning,
        )
    if m < n:
        u, vt, errors = vt.T, u.T, errors.T.tocsr()
    return Decomposition("robust_pca", LowRank(u, s, vt), errors, report, rows, cols)


def _check_choice(rank: object, lam: object, noise: object, mu: object) -> None:
    for name, value in (("lam", lam), ("noise", noise), ("mu", mu)):
        if value is not None:
            checks.number(name, value)
            if rank is not None:
                raise ValueError(
                    f"{name} is for pursuit, which takes no rank; give one or the other"
                )
    if lam == 0:
        raise ValueError("lam must be positive: at 0, all of X is taken for errors")
    if noise is not None and mu is not None:
        raise ValueError("noise only sets mu; give one or the other")
