"""Low-rank plus sparse decomposition that starts from what a smaller, related problem has taught."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels, lapack
from rankfill.checks import Array
from rankfill.decomposition.inputs import full_matrix, near_unit
from rankfill.decomposition.result import Decomposition
from rankfill.decomposition.transfer import budgets
from rankfill.decomposition.transfer.alternation import AnchoredAlternation, Budgets, Fitted
from rankfill.decomposition.transfer.anchors import Anchors, Spikes
from rankfill.decomposition.transfer.steps import Core, Corrected, best_edits
from rankfill.iteration import Controls, Report, Step
from rankfill.linalg import LowRank
from rankfill.observations.adapters.sparse import checked_sparse, is_sparse
from rankfill.observations.adapters.tables import Table

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def anchored_decomposition(
    X: Any,
    source: Any = None,
    *,
    extra_rank: int | None = None,
    edits: int | None = None,
    source_rank: int | None = None,
    source_edits: int | None = None,
    rows: Any = None,
    cols: Any = None,
    symmetric: bool = False,
    psd: bool = False,
    refine: bool = False,
    max_iter: int = 300,
    tol: float = 1e-6,
    random_state: checks.RandomState = 0,
    dtype: DTypeLike | None = None,
    n_threads: int | None = None,
    backend: str | None = None,
    progress: bool | None = None,
    callback: Callable[[Step], object] | None = None,
) -> Decomposition:
    """Decompose X as L + S, given the subspaces and the sparse part of a source.

    Minimises |X - L - S|^2. L = [U0 Ud] A [V0 Vd]' keeps the source's subspaces U0 and V0, adds
    `extra_rank` directions, and refits all of A. S differs from the source's sparse part in at most
    `edits` cells. The two projections alternate from two starts, and the objective never rises. The run
    has converged when a round moves L and S by less than `tol` of the size of X. A round costs
    O(cells * rank).

    Parameters
    ----------
    X : array or DataFrame, without holes
    source : matrix, Decomposition, LowRank or None
        A matrix is decomposed first, at `source_rank` and `source_edits`. None fits from nothing.
    extra_rank, edits, source_rank, source_edits : int, optional
        Those that are not given are chosen by validation.
    rows, cols : integers, optional
        The position in X of each row and column of the source, or -1 for one that X lacks. By default
        DataFrames are matched by label, and otherwise the source's rows and columns come first.
    symmetric, psd : bool
        Keep L and S symmetric; a pair of cells is then one edit. `psd`, for a covariance, also takes
        the largest eigenvalues and not the largest magnitudes.
    refine : bool
        End with up to 20 rounds that also fit the blocks linking old directions to new ones.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> old = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 20))
    >>> X = np.pad(old, (0, 10)) + np.outer(*rng.normal(size=(2, 30))) + 0.1 * rng.normal(size=(30, 30))
    >>> X[25, 3] += 9
    >>> result = anchored_decomposition(X, old)
    >>> result.rank, result.extra_rank, round(float(result.sparse[25, 3]))
    (3, 1, 9)
    """
    target, symmetric = full_matrix("X", X, dtype, symmetric or psd), symmetric or psd
    controls = Controls("anchored_decomposition", max_iter, tol, progress, callback)
    with kernels.use(backend, n_threads):
        task = Transfer(controls, checks.generator(random_state), symmetric, psd, refine)
        if isinstance(source, LowRank | Decomposition) or source is None:
            refuse_source_budgets(source_rank, source_edits)
        else:
            small, quiet = full_matrix("source", source, dtype, symmetric), task.quiet()
            source = quiet.decompose(small, quiet.anchors(small), source_rank, source_edits)
        return task.decompose(target, task.anchors(target, source, rows, cols), extra_rank, edits)


def anchored_low_rank_projection(
    X: Any,
    u: Any,
    v: Any,
    extra_rank: int,
    *,
    random_state: checks.RandomState = 0,
    n_threads: int | None = None,
    backend: str | None = None,
) -> LowRank:
    """AnchoredLowRankProj: X on the spans of the columns of u and of v, and on `extra_rank` more.

    The new directions are the leading singular vectors of X with both spans projected out.

    Examples
    --------
    >>> e1 = [[1], [0], [0]]
    >>> anchored_low_rank_projection(np.diag([1.0, 2, 3]), e1, e1, 1).to_dense().diagonal().round(9)
    array([1., 0., 3.])
    """
    cells, unit, _ = near_unit("X", X)
    bases = [
        checks.finite(name, checks.matrix(name, basis)) for name, basis in (("u", u), ("v", v))
    ]
    shapes, rank = [basis.shape for basis in bases], bases[0].shape[1]
    if shapes != [(size, rank) for size in cells.shape] or rank > min(cells.shape):
        raise ValueError(
            f"u and v have shapes {shapes}, which are not bases for X of {cells.shape}"
        )
    with kernels.use(backend, n_threads):
        if rank and min(np.linalg.matrix_rank(basis) for basis in bases) < rank:
            raise ValueError("the columns of u, and those of v, must be linearly independent")
        u, v = (kernels.orthonormalize(basis, cells.dtype) for basis in bases)
        anchors = Anchors(u, v)
        count = checks.integer("extra_rank", extra_rank, 0, anchors.room)
        core = Corrected(cells, Spikes(), anchors).extended(
            count, 0, checks.generator(random_state)
        )
        return core._replace(a=core.a * unit).to_svd()


def sparse_edit_projection(
    X: Any, anchor: Any, edits: int, *, n_threads: int | None = None, backend: str | None = None
) -> csr_array:
    """SparseEditProj: the matrix nearest to X that differs from `anchor` in at most `edits` cells.

    Examples
    --------
    >>> sparse_edit_projection([[1, 5], [2, 9]], [[0, 0], [0, 8]], 1).toarray()
    array([[0., 5.],
           [0., 8.]])
    """
    from scipy.sparse import coo_array

    cells, unit, _ = near_unit("X", X)
    old = coo_array(
        checked_sparse(anchor) if is_sparse(anchor) else checks.matrix("anchor", anchor), copy=True
    )
    if old.shape != cells.shape:
        raise ValueError(f"anchor has shape {old.shape}, but X has {cells.shape}")
    old.sum_duplicates()
    values = checks.finite("anchor.data", checks.reals("anchor", old.data)) / unit
    sparse = Spikes.of(old.row, old.col, values, old.shape, False)
    anchors = Anchors.none(cells, False, False)._replace(sparse=sparse)
    with kernels.use(backend, n_threads):
        nothing = Core(anchors.u, np.zeros((0, 0), cells.dtype), anchors.v)
        found, _ = best_edits(
            cells, nothing, anchors, checks.integer("edits", edits, 0, cells.size)
        )
    return sparse.plus(found).to_csr(cells, False) * unit


@dataclass(frozen=True)
class Transfer:
    """The steps that every use of an anchored decomposition shares."""

    controls: Controls
    rng: np.random.Generator
    symmetric: bool
    psd: bool
    refine: bool

    def quiet(self) -> Transfer:
        return replace(
            self,
            controls=replace(
                self.controls,
                name=f"the source of {self.controls.name}",
                callback=None,
                progress=False,
            ),
        )

    def anchors(
        self, target: Table, source: Any = None, rows: Any = None, cols: Any = None
    ) -> Anchors:
        from scipy.sparse import csr_array

        anchors = Anchors.none(target.cells, self.symmetric, self.psd)
        if source is None:
            if rows is not None or cols is not None:
                raise ValueError("there is no source whose positions could be mapped")
            return anchors
        if isinstance(source, LowRank):
            checks.finite("source.u", source.u), checks.finite("source.vt", source.vt)
            source = Decomposition(
                "", source, csr_array(source.shape), Report(True, 0, np.zeros(0))
            )
        return anchors.from_source(source, target, rows, cols)

    def decompose(
        self,
        target: Table,
        anchors: Anchors,
        extra_rank: int | None,
        edits: int | None,
        folds: Callable[[], Sequence[budgets.Fold]] | None = None,
    ) -> Decomposition:
        """Without `folds`, budgets are validated on noisy copies of the target."""
        cells, unit, _ = near_unit("X", target.cells)
        anchors = anchors._replace(
            sparse=Spikes(anchors.sparse.indices, anchors.sparse.values / unit)
        )
        rank_name, edits_name = (
            ("extra_rank", "edits") if anchors.rank else ("the rank", "the edits")
        )
        if extra_rank is not None:
            checks.integer(rank_name, extra_rank, 0, anchors.room)
        if edits is not None:
            checks.integer(edits_name, edits, 0, cells.size)
        if extra_rank is not None and edits is not None:
            chosen = Budgets(extra_rank, edits)
        elif folds is None:
            chosen = budgets.by_thinning(cells, anchors, extra_rank, edits, self.rng)
        else:
            scaled = [budgets.Fold(train / unit, test / unit) for train, test in folds()]
            chosen = budgets.by_folds(scaled, anchors, extra_rank, edits, self.rng)
        checks.integer("max_iter", self.controls.max_iter, 1)
        controls = replace(self.controls, unit=unit * unit)
        fit = AnchoredAlternation(cells, anchors, chosen, controls, self.rng, self.refine).run()
        return self._result(fit, anchors, target, unit, chosen)

    def _result(
        self, fit: Fitted, anchors: Anchors, target: Table, unit: float, chosen: Budgets
    ) -> Decomposition:
        core = fit.low_rank._replace(a=fit.low_rank.a * unit)
        low_rank = _positive_part(*core[:2]) if self.psd else core.to_svd()
        sparse = anchors.sparse.plus(fit.edits).to_csr(target.cells, self.symmetric) * unit
        report = fit.loop.report(fit.objective)
        return Decomposition(self.controls.name, low_rank, sparse, report, *target[1:], *chosen)


def _positive_part(u: Array, a: Array) -> LowRank:
    values, rotation = lapack.eigh(a)
    u = kernels.multiply(u, rotation[:, ::-1])
    return LowRank(u, np.maximum(values[::-1], 0).astype(u.dtype), u.T).signed()


def refuse_source_budgets(source_rank: int | None, source_edits: int | None) -> None:
    if source_rank is not None or source_edits is not None:
        raise ValueError("source_rank and source_edits are for a source that is still to be fitted")
