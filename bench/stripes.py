"""Ratings of any size, made a chunk at a time."""

from collections.abc import Iterator

import numpy as np

from rankfill import kernels

NETFLIX = (480_000, 18_000), 100_000_000


class Stripes:
    """Rank 8 with noise of 0.8, and with heavy-tailed rows and columns.

    The columns are cut into stripes of growing width. A row has at most one entry in each, so no
    position repeats, and those of the narrow stripes are the popular columns.
    """

    def __init__(self, shape: tuple[int, int], size: int) -> None:
        self.shape, self.size, self._rng = shape, size, np.random.default_rng(0)
        rng, (m, n) = self._rng, shape
        self._left, self._right = (0.46 * rng.standard_normal((side, 8), "f") for side in shape)
        self._count = 6 * size // m
        masses = rng.lognormal(0, 0.8, m)
        self._chances = np.minimum(masses / masses.mean() / 6, 1).astype("f")
        steps = np.arange(self._count + 1)
        self._edges = steps + ((n - self._count) * (steps / self._count) ** 3).astype(int)
        self._names = rng.permutation(n).astype(np.int32)

    def __iter__(self) -> Iterator[tuple[np.ndarray, ...]]:
        rng, left = self._rng, self.size
        for done, stripe in enumerate(rng.permutation(self._count)):
            wanted = left / (self._count - done) * (1.2 if done + 1 == self._count else 1)
            chances = self._chances * np.float32(wanted / self._chances.sum(dtype=float))
            rows = np.flatnonzero(rng.random(len(chances), "f") < chances)[:left].astype("i")
            cols = self._names[rng.integers(*self._edges[stripe : stripe + 2], len(rows))]
            yield rows, cols, self._truth(rows, cols) + 0.8 * rng.standard_normal(len(rows), "f")
            left -= len(rows)

    def error(self, fit: object) -> float:
        """The RMSE against the true values, in random cells. The mean alone gets 0.6."""
        cells = [self._rng.integers(0, side, 100_000, np.int32) for side in self.shape]
        return float(np.sqrt(np.mean((fit.predict(*cells) - self._truth(*cells)) ** 2)))

    def _truth(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        return 3.5 + kernels.predict(rows, cols, self._left, self._right)
