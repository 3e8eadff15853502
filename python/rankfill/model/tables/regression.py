"""Ridge regression, linear and with a kernel, that chooses its own penalty."""

from dataclasses import dataclass

import numpy as np

from rankfill import lapack
from rankfill.checks import Array

_PENALTIES = np.logspace(-9, 1, 41)  # over the largest eigenvalue of the Gram matrix
_MOST_LEVERAGE = 0.99
_FARTHEST = 4.0  # deviations, to which a kernel's features are clipped
_MOST_KERNEL_FEATURES = 32

_BANDWIDTH = 2.0  # typical distances between rows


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
        self.spectrum = np.maximum(spectrum, 0, dtype=float)
        self.projections = self.vectors.T @ (self.x.T @ self.y)
        self.penalty = self._best_penalty()

    def residual_squares(self, penalties: Array) -> Array:
        """|y - X b|^2, as penalties by outputs."""
        inverses = 1 / (self.spectrum + penalties[:, None])
        explained = (2 * inverses - self.spectrum * inverses**2) @ np.square(
            self.projections, dtype=float
        )
        total = np.einsum("ij,ij->j", self.y, self.y, dtype=float)
        return np.asarray(np.maximum(total - explained, np.finfo(self.y.dtype).eps * total))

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
        return np.asarray(self.vectors / np.sqrt(self.spectrum + penalty), self.x.dtype)

    def solution(self, penalty: float) -> Linear:
        slopes = self.vectors @ (self.projections / (self.spectrum + penalty)[:, None])
        return Linear(np.vstack([slopes, self.y_mean - self.x_mean @ slopes]).astype(self.x.dtype))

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


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """A regression on exp(-|z - landmark|), where z is some of the features, each times a weight."""

    features: Array
    weights: Array
    landmarks: Array
    linear: Linear

    @classmethod
    def fit(
        cls, x: Array, y: Array, relevance: Array, count: int, rng: np.random.Generator
    ) -> tuple[KernelRidge, Array]:
        """By Nystrom's method on `count` random rows; and the left-out predictions."""
        features = np.argsort(-relevance, kind="stable")[:_MOST_KERNEL_FEATURES]
        z = _chosen(x, features)
        variances = np.maximum(z.var(axis=0), 0.1)  # a rare level is not far from all else
        shares = relevance[features] + 1e-30
        weights = np.sqrt(shares / shares.sum() / (2 * variances)).astype(np.float32) / _BANDWIDTH
        z *= weights
        landmarks = z[rng.permutation(len(z))[:count]]
        among = _laplace(landmarks.astype(float), landmarks.astype(float))
        whitening = _inverse_root(among + 1e-3 * np.eye(len(among))).astype(np.float32)
        whitened, left_out = RidgePath(
            _laplace(z, landmarks) @ whitening, y.astype(np.float32)
        ).fit()
        slopes, intercept = whitened.coefficients[:-1], whitened.coefficients[-1]
        linear = Linear(np.vstack([whitening @ slopes, intercept]))
        return cls(features, weights, landmarks, linear), left_out

    def predict(self, x: Array) -> Array:
        z = _chosen(x, self.features) * self.weights
        return self.linear.predict(_laplace(z, self.landmarks))


def _inverse_root(matrix: Array) -> Array:
    """W with W' matrix W = I"""
    return np.asarray(lapack.inv(lapack.cholesky(matrix)).T)


def _chosen(x: Array, features: Array) -> Array:
    return np.asarray(x[:, features].clip(-_FARTHEST, _FARTHEST), np.float32, order="C")


def _laplace(z: Array, landmarks: Array) -> Array:
    """exp(-|z - l|), from |z - l|^2 = (z, |z|^2, 1) . (-2 l, 1, |l|^2)"""
    left = np.column_stack([z, np.einsum("ij,ij->i", z, z), np.ones(len(z), z.dtype)])
    ones = np.ones(len(landmarks), z.dtype)
    right = np.column_stack([-2 * landmarks, ones, np.einsum("ij,ij->i", landmarks, landmarks)])
    values = left @ right.T
    np.sqrt(np.abs(values, out=values), out=values)
    return np.asarray(np.exp(np.negative(values, out=values), out=values))
