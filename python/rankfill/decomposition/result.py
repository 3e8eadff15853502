"""A matrix as a low-rank part plus a sparse one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rankfill.checks import Array, Shape
from rankfill.iteration import Report, Reported
from rankfill.linalg import LowRank
from rankfill.observations.adapters.tables import Labels

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition(Reported):
    """X is about ``low_rank + sparse``.

    Attributes
    ----------
    low_rank : LowRank
        ``u, s, vt``, with ``to_dense()``. It also covers the holes of X.
    sparse : scipy.sparse.csr_array
    row_labels, col_labels
        Those of a DataFrame, and otherwise None.
    converged, n_iter, objective, history
    extra_rank, edits
        The budgets of an anchored decomposition, given or chosen.
    """

    method: str
    low_rank: LowRank
    sparse: csr_array
    report: Report  # pyrefly: ignore[bad-override]
    row_labels: Labels = None
    col_labels: Labels = None
    extra_rank: int | None = None
    edits: int | None = None

    @property
    def rank(self) -> int:
        return self.low_rank.rank

    @property
    def shape(self) -> Shape:
        return self.low_rank.shape

    def to_dense(self) -> Array:
        """The sum of both parts."""
        total, cells = self.low_rank.to_dense(), self.sparse.tocoo()
        total[cells.row, cells.col] += cells.data
        return total

    def __repr__(self) -> str:
        m, n = self.shape
        return (
            f"<Decomposition by {self.method}: {m:,} x {n:,}, rank {self.rank}, "
            f"{self.sparse.nnz:,} sparse entries ({self.sparse.nnz / (m * n):.1%}); {self.ending}>"
        )
