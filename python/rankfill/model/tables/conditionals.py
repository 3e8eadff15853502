"""One column given the rest of its row: a number's mean and scatter, or a category's probabilities."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankfill.checks import Array
from rankfill.model.tables.design import NumberEncoding, Predictors
from rankfill.model.tables.forest import Forest
from rankfill.model.tables.regression import Linear, LinearPosterior

# At which a column's errors are described: finer in the tails, where wide intervals end.
PROBABILITIES = (1 - np.cos(np.pi * (np.arange(129) + 0.5) / 129)) / 2
CATEGORY_SCORES = 5  # how many `category_scores` gives


class NumberGuesses(NamedTuple):
    """What each method says of some cells, in standard deviations from the column's mean."""

    low_rank: Array
    linear: Array
    log_linear: Array  # the regression of the log, for a skewed column
    forest: Array
    linear_and_forest: Array  # with the forest's average of the linear residuals

    @classmethod
    def of(
        cls, low_rank: Array, linear: Array, log_linear: Array, averages: Array
    ) -> NumberGuesses:
        """`averages` are the forest's, of the values and of the linear residuals."""
        forest, residual = averages[:, 0], averages[:, 1]
        return cls(low_rank, linear, log_linear, forest, linear + residual)


@dataclass(frozen=True, eq=False)
class BackTransform:
    """From a predicted log to an expected value. The slope mends the bias of taking the exponential."""

    log_range: Array
    line: Array  # slope and intercept

    def apply(self, encoding: NumberEncoding, linear: Array) -> Array:
        if not encoding.knee:
            return linear[:, 0]
        return np.asarray(
            np.polyval(self.line, encoding.from_log(linear[:, 1].clip(*self.log_range)))
        )


@dataclass(frozen=True, eq=False)
class Scatter:
    """A cell's error is its scale times a variable with these `quantiles`, at `PROBABILITIES`.

    The scale is the product of two factors. One grows with the holes among the predictors, and the other
    is the size of the errors on similar rows. The shares say how far each is believed.
    """

    hole_share: float
    typical_variance: float
    local_share: float
    typical_error: float
    quantiles: Array

    def from_holes(self, variances: Array) -> Array:
        ratios = variances / self.typical_variance
        return np.asarray(np.sqrt(1 - self.hole_share + self.hole_share * ratios))

    def scales(self, variances: Array, local_errors: Array) -> Array:
        local = (1 - self.local_share) * self.typical_error + self.local_share * local_errors
        return np.asarray(self.from_holes(variances) * local)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return np.asarray(np.interp(rng.random(count), PROBABILITIES, self.quantiles))


@dataclass(frozen=True, eq=False)
class NumberModel:
    """A blend of the guesses. The forest is None if it has no part in it, nor in the scatter."""

    count: int  # of the rows that it has learned from
    weights: Array
    bounds: Array  # to which each guess is clipped
    linear: Linear
    back: BackTransform
    forest: Forest | None
    forest_values: (
        Array  # for each training row: its value, its linear residual, and its error's size
    )
    scatter: Scatter
    posterior: LinearPosterior
    # Quantiles of plain draws, and of the known values. Mapping one onto the other gives draws the
    # column's own shape, such as a pile of zeros. It is empty for a column that needs none.
    shaping: Array

    def _guess(
        self, encoding: NumberEncoding, given: Predictors, low_rank: Array
    ) -> tuple[NumberGuesses, Array]:
        """And the scale of each error."""
        linear = self.linear.predict(given.others)
        averages = np.zeros((len(linear), 3))
        if self.forest is not None:
            averages = self.forest.average(given.features(linear), self.forest_values)
        log_linear = self.back.apply(encoding, linear)
        guesses = NumberGuesses.of(low_rank, linear[:, 0], log_linear, averages)
        scales = self.scatter.scales(given.variances, averages[:, 2])
        return NumberGuesses(*np.clip(guesses, *self.bounds)), scales

    def predict(
        self, encoding: NumberEncoding, given: Predictors, low_rank: Array
    ) -> tuple[Array, Array]:
        """Expected values, and the scales of their errors."""
        guesses, scales = self._guess(encoding, given, low_rank)
        return self.weights @ np.array(guesses), scales

    def draw(
        self,
        encoding: NumberEncoding,
        given: Predictors,
        low_rank: Array,
        coefficients: Linear,
        rng: np.random.Generator,
    ) -> Array:
        """Under these `coefficients` from the posterior.

        The blend's linear part is shrunk, which predicts well but weakens every relation. So the drawn
        regression takes its place, as far as the rows determine it.
        """
        guesses, scales = self._guess(encoding, given, low_rank)
        shrunk = self.weights[0] * guesses.low_rank + (1 - self.weights[0]) * guesses.linear
        determined = 1 / (1 + (2 * given.others.shape[1] / self.count) ** 2)
        means = self.weights @ np.array(guesses)
        means += determined * (coefficients.predict(given.others)[:, 0].clip(*self.bounds) - shrunk)
        return shaped(means + scales * self.scatter.draw(len(means), rng), self.shaping)


def shaped(draws: Array, shaping: Array) -> Array:
    """Beyond the last quantile, a draw keeps its distance from it."""
    if not shaping.size:
        return draws
    plain, known = shaping
    return np.asarray(np.interp(draws, plain, known) + np.maximum(draws - plain[-1], 0))


def category_scores(shares: Array, linear: Array, forest: Array) -> Array:
    """What each method says for each level of some cells. A logit is a weighted sum of these."""
    # A level that a method rules out is still possible.
    forest_floor, linear_floor = 0.02 * shares + 1e-3 / len(shares), 0.02
    scores = (
        np.broadcast_to(np.log(shares), linear.shape),
        np.log(np.maximum(forest, 0) + forest_floor),
        forest,
        linear,
        np.log(np.maximum(linear, 0) + linear_floor),
    )
    return np.array(scores, np.float32)


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class CategoryModel:
    """A multinomial logistic regression on the `category_scores`."""

    shares: Array  # of the levels
    weights: Array
    linear: Linear
    forest: Forest
    codes: Array  # of the training rows
    posterior: LinearPosterior

    def _logits(self, given: Predictors) -> Array:
        linear = self.linear.predict(given.others)
        forest = self.forest.average(given.features(linear), one_hot(self.codes, len(self.shares)))
        return np.tensordot(self.weights, category_scores(self.shares, linear, forest), 1)

    def probabilities(self, given: Predictors) -> Array:
        return softmax(self._logits(given).astype(float))

    def draw(self, given: Predictors, coefficients: Linear, rng: np.random.Generator) -> Array:
        """Under these `coefficients` from the posterior. A probability that moves by d has a logit that
        moves by about d / (p (1 - p)), and the mean of p (1 - p) is the noise variance."""
        moved = coefficients.predict(given.others) - self.posterior.mean.predict(given.others)
        per_logit = np.maximum(self.posterior.noise**2, 0.1 * self.shares)
        # Each level moves by itself, so the odds between two would move by root 2 too much.
        logits = self._logits(given) + (moved / (2**0.5 * per_logit)).clip(-2, 2)
        return np.asarray(np.argmax(logits + rng.gumbel(size=logits.shape), axis=1))


def one_hot(codes: Array, count: int) -> Array:
    return np.asarray(codes[:, None] == np.arange(count), np.float32)
