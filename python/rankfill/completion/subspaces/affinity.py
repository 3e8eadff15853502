"""Which columns seem to share a subspace, judged on the rows that both have entries in."""

import warnings

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.subspaces.fits import Columns
from rankfill.observations.subsets import select_rows

_LANDMARKS = 2000  # columns that neighbours are sought among, so that the time stays linear


class Affinity:
    """Each column's strongest neighbours, strongest first."""

    def __init__(self, columns: Columns, count: int, rng: np.random.Generator) -> None:
        n = len(columns.counts)
        landmarks = np.sort(rng.choice(n, min(n, _LANDMARKS), replace=False))
        self.neighbours, self.affinities = np.zeros((n, 0), np.int64), np.zeros((n, 0), np.float32)
        width = max(16, min(256, 2**22 // max(columns.csr.shape)))
        for block in (landmarks[at : at + width] for at in range(0, len(landmarks), width)):
            affinities = np.hstack([self.affinities, _affinities(columns, block)])
            neighbours = np.hstack([self.neighbours, np.broadcast_to(block, (n, len(block)))])
            order = np.argsort(-affinities, axis=1)[:, :count]
            self.affinities = np.take_along_axis(affinities, order, axis=1)
            self.neighbours = np.take_along_axis(neighbours, order, axis=1)

    @staticmethod
    def neighbourhoods(columns: Columns, seeds: Array, size: int) -> list[Array]:
        """Each seed with the columns nearest to it, out of all."""
        nearest = (
            np.argsort(-_affinities(columns, np.array([seed]))[:, 0])[:size] for seed in seeds
        )
        return [np.union1d(seed, others) for seed, others in zip(seeds, nearest, strict=True)]

    def around(self, column: int, count: int) -> Array:
        return np.union1d(column, self.neighbours[column, :count])

    def cluster(self, count: int, k: int, rng: np.random.Generator) -> Array:
        """Spectral clustering of the graph of each column's `count` strongest neighbours."""
        from scipy.cluster.vq import kmeans2
        from scipy.sparse import coo_array

        neighbours, affinities = self.neighbours[:, :count], self.affinities[:, :count]
        n = len(neighbours)
        indices = np.repeat(np.arange(n), neighbours.shape[1]), neighbours.ravel()
        directed = coo_array((affinities.ravel().astype(float), indices), (n, n))
        graph = (directed + directed.T).tocsr()
        floor = 1e-3 * graph.sum() / n**2 + 1e-12  # on every pair, for isolated columns
        norms = (graph @ np.ones((n, 1)) + n * floor) ** -0.5

        def shifted(x: Array) -> Array:
            """Adding the identity makes the leading eigenvectors the leading singular ones."""
            return np.asarray(x + norms * (graph @ (norms * x) + floor * (norms * x).sum(axis=0)))

        operator = kernels.Operator(kernels.Callbacks((n, n), shifted, shifted), np.dtype(float))
        points = kernels.truncated_svd(operator, k, tol=1e-6).v
        points = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
        with warnings.catch_warnings(action="ignore"):  # an empty cluster is reseeded later
            runs = [kmeans2(points, k, 20, minit="++", seed=rng) for _ in range(5)]
        return np.asarray(min(runs, key=lambda run: np.sum((points - run[0][run[1]]) ** 2))[1])


def _affinities(columns: Columns, block: Array) -> Array:
    """atanh(|cosine|) sqrt(t - 2) of every column with each of `block`, on their t common rows."""
    csr, chosen = columns.csr, select_rows(columns.csr, block)
    values, known = np.zeros((2, csr.shape[1], len(block)), np.float32)
    values[chosen.columns, chosen.rows()], known[chosen.columns, chosen.rows()] = chosen.values, 1
    common = kernels.sparse_product(csr, known, True)
    lengths = kernels.sparse_product(csr._replace(values=csr.values**2), known)
    lengths *= kernels.sparse_product(csr, values**2, True)
    cosines = np.abs(kernels.sparse_product(csr, values)) / np.sqrt(lengths + 1e-20)
    result = np.arctanh(np.minimum(cosines, 0.999)) * np.sqrt(np.maximum(common - 2, 0))
    result[common <= columns.rank] = result[block, np.arange(len(block))] = 0
    return np.asarray(result)
