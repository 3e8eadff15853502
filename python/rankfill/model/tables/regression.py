"""Ridge regression that chooses its own penalty."""

from dataclasses import dataclass

import numpy as np

from rankfill import lapack
from rankfill.checks import Array

_PENALTIES = np.logspace(-9, 1, 41)  # over the largest eigenvalue of the Gram matrix
_MOST_LEVERAGE = 0.99


@dataclass(frozen=True, eq=False)
class Linear:
    """y = (x, 1) coefficients"""

    coefficients: Array

    def predict(self, x: Array) -> Array:
        return np.asarray(x @ self.coefficients[:-1] + self.coefficients[-1])


class RidgePath:
    """The regressions of y on x under every penalty, from one eigendecomposition X'X = V S V'."""

    def __init__(self, x: Array, y: Array) -> None:
        self.x_mean, self.y_mean = x.mean(axis=0), y.mean(axis=0)
        self.x, self.y = x - self.x_mean, y - self.y_mean
        spectrum, self.vectors = lapack.eigh(self.x.T @ self.x)
        self.spectrum = np.maximum(spectrum, 0)
        self.projections = self.vectors.T @ (self.x.T @ self.y)
        self.penalty = self._best_penalty()

    def residual_squares(self, penalties: Array) -> Array:
        """|y - X b|^2, as penalties by outputs."""
        inverses = 1 / (self.spectrum + penalties[:, None])
        explained = (2 * inverses - self.spectrum * inverses**2) @ self.projections**2
        total = np.einsum("ij,ij->j", self.y, self.y)
        return np.asarray(np.maximum(total - explained, np.finfo(float).eps * total))

    def freedom(self, penalties: Array) -> Array:
        """That the residuals have left."""
        used = np.sum(self.spectrum / (self.spectrum + penalties[:, None]), axis=1)
        return np.asarray(np.maximum(len(self.x) - 1 - used, 1e-9))

    def _best_penalty(self) -> float:
        """By generalised cross-validation, among those that leave a fifth of the freedom."""
        penalties = _PENALTIES * (self.spectrum.max(initial=0) or 1.0)
        freedom = self.freedom(penalties)
        scores = self.residual_squares(penalties).sum(axis=1) / freedom**2
        scores[:-1][freedom[:-1] < len(self.x) / 5] = np.inf
        return float(penalties[scores.argmin()])

    def root(self, penalty: float) -> Array:
        """R with R R' = (X'X + penalty I)^-1"""
        return np.asarray(self.vectors / np.sqrt(self.spectrum + penalty))

    def solution(self, penalty: float) -> Linear:
        slopes = self.vectors @ (self.projections / (self.spectrum + penalty)[:, None])
        return Linear(np.vstack([slopes, self.y_mean - self.x_mean @ slopes]))

    def fit(self) -> tuple[Linear, Array]:
        """Under the best penalty; and each row's prediction, had it been left out of the slopes.

        It stays in the mean. Where the slopes are nil, a mean without it would spell out its value.
        """
        linear, whitened = self.solution(self.penalty), self.x @ self.root(self.penalty)
        leverages = np.einsum("ij,ij->i", whitened, whitened)
        residuals = self.y - self.x @ linear.coefficients[:-1]
        errors = residuals / (1 - np.minimum(leverages, _MOST_LEVERAGE))[:, None]
        return linear, self.y_mean + self.y - errors


@dataclass(frozen=True, eq=False)
class LinearPosterior:
    """The coefficients of output k are N(mean_k, noise_k^2 root root')."""

    mean: Linear
    root: Array
    noise: Array

    @classmethod
    def of(cls, path: RidgePath) -> LinearPosterior:
        """The penalty that predicts best weakens every slope, and with it the relations among draws.
        So this has no more than keeps the regression determined."""
        count, width = path.x.shape
        penalty = np.array([min(path.penalty, 1 + width**2 / count)])
        slopes = path.root(penalty[0])
        root = np.zeros((width + 1, width + 1), np.float32)
        root[:-1, :-1], root[-1, :-1], root[-1, -1] = slopes, -path.x_mean @ slopes, count**-0.5
        noise = np.sqrt(path.residual_squares(penalty)[0] / np.maximum(path.freedom(penalty), 1))
        return cls(path.solution(penalty[0]), root, noise)

    def draw(self, rng: np.random.Generator) -> Linear:
        normals = rng.standard_normal((len(self.root), len(self.noise)))
        return Linear(self.mean.coefficients + self.root @ normals * self.noise)
