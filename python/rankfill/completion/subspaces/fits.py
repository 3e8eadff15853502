"""Fitting subspaces to groups of columns, and columns to subspaces."""

from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.observations import Entries, Observations
from rankfill.observations.subsets import select_rows


class Union(NamedTuple):
    bases: Array  # subspaces x rows x rank
    labels: Array
    coefficients: Array  # of each column, in its own subspace
    misfits: Array  # each column's mean squared residual, at unit scale
    loss: float  # on the problem's working scale
    settled: bool = False  # the ridge has reached its floor


class Columns:
    """The columns as the rows of a CSR, each scaled to a root mean square of 1."""

    def __init__(self, data: Observations, scale: float, rank: int) -> None:
        csr = kernels.transpose(data.csr._replace(scale=scale), np.float64)[0]
        self.rank, self.counts = rank, np.diff(csr.offsets)
        self.owners = csr.rows()
        sizes = np.hypot(*kernels.summarize_rows(csr)[1:])
        self.sizes = np.where(sizes > 0, sizes, 1)
        self.csr = csr._replace(values=csr.values / self.sizes[self.owners])

    def _stacked(self, groups: list[Array]) -> tuple[Entries, Array]:
        """The groups as the diagonal blocks of one matrix, so that one pass serves them all."""
        owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        csr, m = select_rows(self.csr, np.concatenate(groups)), self.csr.shape[1]
        columns = (csr.columns + m * owners[csr.rows()]).astype(np.int32)
        return Entries.of(
            csr._replace(shape=(len(owners), m * len(groups)), columns=columns), np.float64
        ), owners

    def spectral_bases(self, groups: list[Array]) -> Array:
        bases = np.zeros((len(groups), self.csr.shape[1], self.rank))
        for basis, group in zip(bases, groups, strict=True):
            if len(group):
                entries, _ = self._stacked([group])
                found = kernels.truncated_svd(
                    entries.operator(np.float64), min(self.rank, len(group)), tol=1e-3
                )
                basis[:, : len(found.s)] = found.v * np.sqrt(found.s)
        return bases

    def refine(
        self, bases: Array, groups: list[Array], ridge: float, sweeps: int = 3
    ) -> tuple[Array, Array]:
        """Ridge ALS on each group. Returns the bases, and each group's mean squared residual."""
        entries, owners = self._stacked(groups)
        stacked = bases.reshape(entries.shape[1], self.rank).copy()
        coefficients = np.zeros((len(owners), self.rank))
        for _ in range(sweeps):
            entries.solve_rows(coefficients, stacked, np.full(len(owners), ridge))
            entries.T.solve_rows(stacked, coefficients, np.full(len(stacked), ridge))
        residuals = np.empty(len(entries))
        kernels.residuals(entries.by_row.csr, coefficients, stacked, out=residuals)
        group = owners[entries.by_row.csr.rows()]
        sizes = np.maximum(np.bincount(group, minlength=len(groups)), 1)
        return stacked.reshape(bases.shape), np.bincount(group, residuals**2, len(groups)) / sizes

    def assign(self, bases: Array, ridge: float) -> Union:
        """Give each column to the subspace that leaves the least residual on its entries."""
        n, residuals = len(self.counts), np.empty(len(self.owners))
        labels, best, least = np.zeros(n, np.int64), np.zeros((n, self.rank)), np.full(n, np.inf)
        for cluster, basis in enumerate(bases):
            coefficients = np.zeros((n, self.rank))
            kernels.solve_rows(self.csr, coefficients, basis, np.full(n, ridge))
            kernels.residuals(self.csr, coefficients, basis, out=residuals)
            losses = np.bincount(self.owners, residuals**2, n)
            better = losses < least
            labels[better], best[better] = cluster, coefficients[better]
            least[better] = losses[better]
        return Union(
            bases.copy(),
            labels,
            best,
            least / np.maximum(self.counts, 1),
            float(least @ self.sizes**2),
        )

    def nowhere(self) -> Union:
        return self.assign(np.zeros((1, self.csr.shape[1], self.rank)), 1.0)

    def factors(self, union: Union) -> tuple[Array, Array]:
        """The union as one product, on the problem's working scale."""
        k, n = len(union.bases), len(self.counts)
        right = np.zeros((n, k, self.rank))
        right[np.arange(n), union.labels] = union.coefficients * self.sizes[:, None]
        return np.hstack(list(union.bases)), right.reshape(n, k * self.rank)
