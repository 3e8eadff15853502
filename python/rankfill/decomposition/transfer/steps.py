"""The two steps of an anchored decomposition. Projectors act only through thin products."""

from typing import NamedTuple

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.decomposition.transfer.anchors import Anchors, Spikes
from rankfill.linalg import LowRank
from rankfill.linalg.operators import borrowed_csr


class Core(NamedTuple):
    """The matrix u a v', whose bases begin with the anchors."""

    u: Array
    a: Array
    v: Array

    def leading(self, rank: int) -> Core:
        return Core(self.u[:, :rank], self.a[:rank, :rank], self.v[:, :rank])

    def factors(self) -> tuple[Array, Array]:
        return kernels.multiply(self.u, self.a), self.v

    def at(self, indices: Array) -> Array:
        rows, cols = (each.astype(np.int32) for each in np.divmod(indices, len(self.v)))
        return kernels.predict(rows, cols, *self.factors())

    def distance(self, other: Core) -> float:
        left = np.hstack([self.factors()[0], -other.factors()[0]])
        right = np.hstack([self.v, other.v])
        basis = kernels.orthonormalize(right[:, : len(right)], right.dtype)
        return float(np.linalg.norm(kernels.multiply(left, kernels.inner(right, basis))))

    def to_svd(self) -> LowRank:
        p, s, qt = lapack.svd(self.a)
        u, v = kernels.multiply(self.u, p), kernels.multiply(self.v, qt.T)
        return LowRank(u, s.astype(u.dtype), v.T)


class Corrected:
    """T = Y - S, without a copy of Y."""

    def __init__(self, cells: Array, sparse: Spikes, anchors: Anchors) -> None:
        self.cells, self.anchors = cells, anchors
        self.sparse = sparse.to_csr(cells, anchors.symmetric) if len(sparse.indices) else None

    def times(self, x: Array, transposed: bool = False) -> Array:
        product = kernels.multiply(self.cells.T if transposed else self.cells, x)
        if self.sparse is not None:
            product -= (
                self.sparse.T if transposed and not self.anchors.symmetric else self.sparse
            ) @ x
        return product

    def core(self, u: Array, v: Array) -> Core:
        """The nearest matrix with these bases."""
        return Core(u, kernels.inner(u, self.times(v)), v)

    def extended(
        self, count: int, tol: float, rng: np.random.Generator, last: Core | None = None
    ) -> Core:
        """The low-rank step: `count` new directions from (I - U0 U0') T (I - V0 V0'), strongest first."""
        u0, v0 = self.anchors.u, self.anchors.v
        if count == 0:
            return self.core(u0, v0)
        guesses = None if last is None else last.v[:, self.anchors.rank :]

        def leading(shift: float) -> kernels.Svd:
            def product(x: Array, transposed: bool = False) -> Array:
                inside = _outside(u0 if transposed else v0, x)
                image = self.times(inside, transposed)
                return _outside(
                    v0 if transposed else u0, image + shift * inside if shift else image
                )

            base = kernels.Callbacks((len(u0), len(v0)), product, lambda x: product(x, True))
            operator, seed = kernels.Operator(base, u0.dtype), int(rng.integers(2**63))
            return kernels.truncated_svd(operator, count, -1.0, tol, 60, guesses, seed)

        u, s, v, _, _ = leading(0.0)
        if not self.anchors.symmetric:
            return self.core(_joined(u0, u), _joined(v0, v))
        # An eigenvalue's sign shows in its two vectors. Two of opposite signs and one size get mixed.
        signs = (u * v).sum(axis=0)
        if self.anchors.psd and np.any(signs < 0.99):
            v = leading(float(s[0])).v
        elif np.any(np.abs(signs) < 0.99):
            both = _joined(u0, np.hstack([v, u]))[:, self.anchors.rank :]
            values, rotation = lapack.eigh(self.core(both, both).a)
            v = kernels.multiply(both, rotation[:, np.argsort(-np.abs(values))[:count]])
        return self.core(basis := _joined(u0, v), basis)

    def refined(self, last: Core) -> Core:
        """The best new left directions for the last right ones, and then the reverse."""
        count = len(last.a) - self.anchors.rank

        def best(anchors: Array, image: Array) -> Array:
            vectors = lapack.svd(_outside(anchors, image), full_matrices=False)[0]
            return _joined(anchors, vectors[:, :count])

        u = best(self.anchors.u, self.times(last.v))
        return self.core(
            u, u if self.anchors.symmetric else best(self.anchors.v, self.times(u, True))
        )


def _outside(basis: Array, x: Array) -> Array:
    return np.asarray(x - basis @ (basis.T @ x)) if basis.size else x


def _joined(basis: Array, more: Array) -> Array:
    """Vectors of zero singular values need not be orthogonal to the anchors, until this makes them so."""
    return kernels.orthonormalize(np.hstack([basis, more])[:, : len(basis)], basis.dtype)


def weights(indices: Array, anchors: Anchors) -> Array:
    """How many cells each index stands for."""
    rows, cols = np.divmod(indices, len(anchors.v))
    return np.asarray(np.where(anchors.symmetric & (rows != cols), 2.0, 1.0))


def residuals(cells: Array, low_rank: Core, anchors: Anchors, indices: Array) -> Array:
    """Y - L - S0 at distinct indices."""
    values = cells[np.divmod(indices, cells.shape[1])].astype(np.float64) - low_rank.at(indices)
    _, here, there = np.intersect1d(indices, anchors.sparse.indices, True, return_indices=True)
    values[here] -= anchors.sparse.values[there]
    return np.asarray(values)


def best_edits(cells: Array, low_rank: Core, anchors: Anchors, count: int) -> tuple[Spikes, float]:
    """The sparse step: the `count` largest cells of Y - L - S0, in order, and the squares of the rest."""
    old = anchors.sparse.to_csr(cells, anchors.symmetric) if len(anchors.sparse.indices) else None
    indices, rest = kernels.largest_residuals(
        cells,
        *low_rank.factors(),
        count,
        anchors.symmetric,
        old if old is None else borrowed_csr(old),
    )
    return Spikes(indices, residuals(cells, low_rank, anchors, indices)), rest
