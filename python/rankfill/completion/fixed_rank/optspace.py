"""OptSpace: a trimmed spectral start, then descent on the two subspaces."""

import math
from typing import Unpack

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.completion.problem import Estimate, Options, open_problem
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank
from rankfill.linalg.conjugate_gradients import conjugate_gradients
from rankfill.model import Fit
from rankfill.observations import Entries

_MOST_ESTIMATED = 100


def optspace(
    data: object,
    rank: int | None = None,
    *,
    max_iter: int = 500,
    tol: float = 1e-6,
    **options: Unpack[Options],
) -> Fit:
    """Minimise 0.5 |P(U S V' - Y)|^2 over orthonormal U, V and a full S (Keshavan et al. 2010).

    The start is the SVD of the entries without the rows and columns that have over twice their
    share. Each iteration takes a gradient step on U and V, scaled by S so that ill-conditioned
    matrices are no slower, and solves for S; it costs O(entries * rank). The run has converged when
    the misfit is within `tol` of |P(Y)|, or an iteration lowers the objective by less than `tol`.

    Parameters
    ----------
    rank : int, optional
        By default, the number of singular values of the trimmed entries above the largest that five
        copies with random signs have; at least 1, and at least the rank of `init`. With few entries this
        errs low.
    **options
        See `Options`. Weights are refused.

    Examples
    --------
    >>> round(optspace([[2, None], [3, 6]], 1).fill()[0][1], 3)
    4.0
    """
    with open_problem("optspace", data, options, weighted=False) as problem:
        entries, dtype = problem.entries, problem.working_dtype(tol)
        start = problem.start().low_rank.astype(dtype)
        trimmed = _trimmed(entries, dtype)
        if rank is None:
            rank = max(start.rank, _estimate_rank(entries, trimmed, problem.rng))
        rank = problem.checked_rank(rank)
        if start.rank < rank:
            u, s, v, _, _ = kernels.truncated_svd(trimmed, rank, -1, 1e-3, 10 + rank // 8)
            start = LowRank(u, s / entries.density, v.T)
        x, report = _descend(entries, start.leading(rank), problem.controls(max_iter, tol))
        return problem.fit(Estimate(x), report)


def _trimmed(entries: Entries, dtype: np.dtype[np.floating]) -> kernels.Operator:
    rows, cols = (
        (each.counts() <= 2 * len(each) / each.shape[0])[:, None] for each in (entries, entries.T)
    )
    products = kernels.Callbacks(
        entries.shape,
        lambda x: rows * entries.matmat(cols * x),
        lambda x: cols * entries.T.matmat(rows * x),
    )
    return kernels.Operator(products, dtype)


def _estimate_rank(entries: Entries, trimmed: kernels.Operator, rng: np.random.Generator) -> int:
    """Random signs keep the entries' sizes and destroy their structure."""
    copies = (
        _trimmed(_with_random_signs(entries.by_row.csr, rng), trimmed.dtype) for _ in range(5)
    )
    noise = max(kernels.truncated_svd(copy, 1, tol=1e-2).s[0] for copy in copies)
    s = kernels.truncated_svd(trimmed, min(_MOST_ESTIMATED, *entries.shape), noise, 1e-2).s
    return max(1, int(np.count_nonzero(s > noise)))


def _with_random_signs(csr: kernels.Csr, rng: np.random.Generator) -> Entries:
    values = csr.y(np.float32)
    values *= rng.integers(0, 2, len(values), np.int8) * 2 - 1
    return Entries.of(kernels.Csr(*csr[:3], values), np.float32)


def _descend(entries: Entries, x: LowRank, controls: Controls) -> tuple[LowRank, Report]:
    step, loop = 0.5 / entries.density, Loop(controls)
    x = _solve_core(entries, x.u, np.diag(x.s), x.v)
    residual, loss = entries.residual(*x.factors())
    for _ in loop:
        # The gradients are -(I - UU') R V S and -(I - VV') R' U S. Scaled by 1 / S^2, they move
        # X = U S V' by `step` times A V' + U B'.
        a, b = _outside(x.u, residual.matmat(x.v)), _outside(x.v, residual.T.matmat(x.u))
        s = np.hypot(x.s, 1e-4 * x.s.max(initial=0) + 1e-100)
        slope = float((kernels.inner(a, a) + kernels.inner(b, b)).diagonal() @ (x.s / s))
        step *= 2
        for _ in range(30):
            u = x.u + kernels.convert(a, a.dtype, step / s)
            v = x.v + kernels.convert(b, b.dtype, step / s)
            if entries.loss(kernels.convert(u, u.dtype, x.s), v) <= loss - step * slope:
                q, p = (kernels.orthonormalize(each, each.dtype) for each in (u, v))
                x = _solve_core(entries, q, kernels.inner(q, u) * x.s @ kernels.inner(v, p), p)
                break
            step /= 2
        residual, loss = entries.residual(*x.factors())
        misfit = math.sqrt(loss / entries.energy) if loss else 0.0
        loop.record(0.5 * loss, min(misfit, loop.decrease(0.5 * loss)))
    return LowRank.of_product(*x.factors()), loop.report(0.5 * loss)


def _outside(basis: Array, vectors: Array) -> Array:
    return np.asarray(vectors - kernels.multiply(basis, kernels.inner(basis, vectors)))


def _solve_core(entries: Entries, u: Array, core: Array, v: Array) -> LowRank:
    """Least squares for S in U S V', by a few conjugate gradient steps from `core`."""

    def gradient(of: Entries, s: Array) -> Array:
        return kernels.inner(u, of.residual_product(kernels.multiply(u, s), v, v))

    curvatures, blank = entries.curvatures(u, v), entries.blank()
    core = core + conjugate_gradients(
        lambda s: -gradient(blank, s), gradient(entries, core), lambda r: r / curvatures, 0.05, 20
    )
    p, s, qt = lapack.svd(core)
    return LowRank(kernels.multiply(u, p), s, kernels.multiply(v, qt.T).T)
