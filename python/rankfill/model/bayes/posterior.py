"""The Gaussian posteriors of one axis: means and covariances, and nothing else."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels.rows.posterior import pack, unpack


@dataclass(frozen=True, eq=False)
class FactorPosterior:
    """q(x_i) = N(means[i], covariances[i]), for x_i = (u_i, a_i): the factors, and then the bias."""

    means: Array
    covariances: Array  # packed triangles if `full`, and otherwise diagonals
    full: bool

    @classmethod
    def at(cls, means: Array) -> FactorPosterior:
        """With no uncertainty."""
        return cls(means, np.zeros_like(means), False)

    @property
    def size(self) -> int:
        """The rank plus one."""
        return int(self.means.shape[1])

    def variances(self) -> Array:
        return self.covariances[:, pack(np.eye(self.size)) > 0] if self.full else self.covariances

    def covariance_sum(self) -> Array:
        ones = np.ones((len(self.means), 1), self.means.dtype)
        total = kernels.inner(ones, self.covariances)[0]
        return unpack(total, self.size) if self.full else np.diag(total)

    def in_form(self, full: bool) -> FactorPosterior:
        """The same variances, as full or as diagonal covariances."""
        if full == self.full:
            return self
        if not full:
            return FactorPosterior(self.means, self.variances(), False)
        on_diagonal = pack(np.eye(self.size)) > 0
        packed = np.zeros((len(self.means), len(on_diagonal)), self.means.dtype)
        packed[:, on_diagonal] = self.covariances
        return FactorPosterior(self.means, packed, True)

    def astype(self, dtype: DTypeLike) -> FactorPosterior:
        return FactorPosterior(self.means.astype(dtype), self.covariances.astype(dtype), self.full)

    def transformed(self, matrix: Array) -> FactorPosterior:
        """The posteriors of x @ matrix. Diagonal covariances stay diagonal."""
        if self.full:
            narrow = matrix.astype(self.means.dtype)
            covariances = pack(narrow.T @ unpack(self.covariances, self.size) @ narrow)
        else:
            covariances = kernels.multiply(self.covariances, matrix**2)
        return FactorPosterior(kernels.multiply(self.means, matrix), covariances, self.full)

    def appended(self, more: FactorPosterior) -> FactorPosterior:
        means = np.vstack([self.means, more.means])
        return FactorPosterior(means, np.vstack([self.covariances, more.covariances]), self.full)

    def predictive_variances(self, own: Array, other: FactorPosterior, others: Array) -> Array:
        """z' Cov z for each pair of indices, where z is the other axis's mean factors and a 1."""
        return kernels.predictive_variances(self.covariances, own, other.means, others, self.full)

    def draw(self, rng: np.random.Generator, inflation: float) -> Array:
        """A draw of every x, in float64, with the deviations multiplied by `inflation`."""
        centred, seed = np.zeros(self.means.shape), int(rng.integers(2**63))
        kernels.add_normals(centred, np.ones(len(centred)), np.full(self.size, inflation), seed)
        if self.full:
            kernels.correlate(np.ascontiguousarray(self.covariances), centred)
        else:
            centred *= np.sqrt(self.covariances)
        return np.asarray(np.add(centred, self.means, out=centred))


def mean_factors(rows: Array, cols: Array) -> tuple[Array, Array]:
    """Two factors whose product is eta_ij = (u_i, a_i, 1) . (v_j, 1, b_j), for x = (u, a) and (v, b)."""
    size = rows.shape[1]
    return np.insert(rows, size, 1, axis=1), np.insert(cols, size - 1, 1, axis=1)


def variance_factors(rows: FactorPosterior, cols: FactorPosterior) -> tuple[Array, Array]:
    """Two factors whose product is the posterior variance of eta.

    Var eta_ij = <Cov x_i, E[(v_j, 1)(v_j, 1)']> + <(u_i, 1)(u_i, 1)', Cov z_j>
    """
    size, dtype = rows.size, rows.means.dtype
    first, second = np.triu_indices(size) if rows.full else np.diag_indices(size)
    # A packed element off the diagonal stands twice in its matrix.
    times = np.where(first == second, 1, 2).astype(dtype)

    def outer_products(means: Array) -> Array:
        padded = np.array(means.T, order="C")
        padded[-1] = 1
        return np.asarray((padded[first] * padded[second]).T)

    second_moments = outer_products(cols.means) + cols.covariances * (second < size - 1)
    left = np.hstack([rows.covariances, outer_products(rows.means)])
    right = np.hstack([second_moments * times, cols.covariances * times])
    return np.ascontiguousarray(left), np.ascontiguousarray(right)
