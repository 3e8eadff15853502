"""Seeded inputs of about a given size."""

import functools
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

SEED = 8191
# The sides are these multiples of the square root of the number of entries.
SHAPES = {
    "square": (5, 4),
    "tall": (60, 0.4),
    "wide": (0.4, 60),
    "nearly full": (1.3, 0.82),
    "very sparse": (250, 200),
    "one huge row": (4, 0),
}


def generator() -> np.random.Generator:
    return np.random.default_rng(SEED)


@dataclass(frozen=True)
class Ratings:
    """Rank 6 with noise, in random order; and further cells, with their true values."""

    shape: tuple[int, int]
    rows: np.ndarray
    cols: np.ndarray
    values: np.ndarray
    test: tuple[np.ndarray, np.ndarray]
    truth: np.ndarray

    def coo(self) -> sp.coo_matrix:
        return sp.coo_matrix((self.values, (self.rows, self.cols)), self.shape)

    def table(self) -> np.ndarray:
        cells = np.full(self.shape, np.nan)
        cells[self.rows, self.cols] = self.values
        return cells

    def error(self, result: object) -> float:
        """The RMSE of predictions, of a filled table or of a model."""
        found = result.predict(*self.test) if hasattr(result, "predict") else np.asarray(result)
        found = found[self.test] if found.ndim == 2 else found
        return float(np.sqrt(np.mean((found - self.truth) ** 2)))


@functools.lru_cache(2)
def ratings(size: int, form="square", dtype="float32", noise=0.5, shape=None) -> Ratings:
    rng, huge = generator(), form == "one huge row"
    sides = SHAPES[form] if size > 1000 or form == "nearly full" else np.sqrt(SHAPES[form])
    m, n = shape or (max(4, round(side * size**0.5)) for side in sides)
    n = size // 3 if huge else n
    keys = rng.choice((m - huge) * n, size - huge * n, replace=False) + huge * n
    rows, cols = np.divmod(rng.permutation(np.append(keys, np.arange(huge * n))), n)
    left, right = rng.normal(size=(m, 6)), rng.normal(size=(n, 6)) / 6**0.5
    test = rng.integers(0, m, 2000, np.int32), rng.integers(0, n, 2000, np.int32)
    values, truth = (np.einsum("ij,ij->i", left[i], right[j]) for i, j in ((rows, cols), test))
    values = (values + rng.normal(0, noise, size)).astype(dtype)
    return Ratings((m, n), rows.astype(np.int32), cols.astype(np.int32), values, test, truth)


def table(size: int) -> Ratings:
    """A narrow table with a fifth of its cells missing."""
    width = {300: 8}.get(size, 40)
    return ratings(size, dtype="float64", shape=(round(1.25 * size / width), width))


@functools.lru_cache(2)
def whole(size: int, aspect: float = 4.0, dtype="float64") -> np.ndarray:
    """Rank 12 with a decaying spectrum, and noise. It has 3 * size cells."""
    rng, n = generator(), max(4, round((3 * size / aspect) ** 0.5))
    m = 3 * size // n
    signal = rng.normal(size=(m, 12)) / np.arange(1, 13) @ rng.normal(size=(12, n))
    return (signal + 0.05 * rng.normal(size=(m, n))).astype(dtype)


def corrupted(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Rank 3 with 4% gross errors, and the truth."""
    rng, n = generator(), round((size if size > 1000 else 3 * size) ** 0.5)
    truth = rng.normal(size=(n + n // 3, 3)) @ rng.normal(size=(3, n))
    return truth + (rng.random(truth.shape) < 0.04) * rng.normal(0, 15, truth.shape), truth


def photo(size: int) -> np.ndarray:
    from skimage import data, transform

    side = max(16, round((size / 6) ** 0.5))
    return transform.resize(data.immunohistochemistry(), (side, side))


def stable_system(size: int) -> tuple[np.ndarray, ...]:
    rng, n = generator(), max(4, round(size**0.5 / 4))
    a = rng.normal(size=(n, n)) / n**0.5 - 2 * np.eye(n)
    return a, rng.normal(size=(n, 2)), rng.normal(size=(2, n)), np.zeros((2, 2))
