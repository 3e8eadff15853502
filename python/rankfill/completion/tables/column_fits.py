"""Learning one column from the rest of its rows. Every judgement rests on left-out predictions."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rankfill.checks import Array
from rankfill.completion.tables.blending import best_blend, evidence_of_gain, logistic_weights
from rankfill.model.tables.conditionals import (
    PROBABILITIES,
    BackTransform,
    CategoryModel,
    NumberGuesses,
    NumberModel,
    Scatter,
    category_scores,
    one_hot,
)
from rankfill.model.tables.design import NumberEncoding, Predictors
from rankfill.model.tables.forest import Forest
from rankfill.model.tables.regression import Linear, LinearPosterior, RidgePath

# A number's trees split on its value less this share of the linear prediction. So they serve both for
# the value and for the residual.
_LINEAR_SHARE = 0.5
# Tried for how far a cell's own circumstances set the scale of its error.
_SHARES = np.array([0, 0.25, 0.5, 0.7, 0.85, 0.95, 0.99])
# Nats by which a share must beat the usual one. A Gaussian says what holes cost, so they are believed
# until the errors say otherwise; similar rows are not.
_SHARE_COST = 2.0
_USUAL_HOLE_SHARE = 0.85
# Where rows are few, the quantiles of the errors lean on so many normal ones.
_PRIOR_ERRORS = 20
_NORMAL_ERRORS = np.array(
    [NormalDist().inv_cdf((k + 0.5) / _PRIOR_ERRORS) for k in range(_PRIOR_ERRORS)]
)
_SHAPING_POINTS = 513
_SHAPING_DRAWS = 20_000


class Methods(NamedTuple):
    """A column's regression and forest, with what it takes to predict each row as if it were left out."""

    linear: Linear
    linear_left_out: Array
    forest: Forest
    out_of_bag: Array  # for each tree, the rows that it was grown without
    posterior: LinearPosterior

    @classmethod
    def fit(
        cls, given: Predictors, targets: Array, codes: Array | None, rng: np.random.Generator
    ) -> Methods:
        """`targets` is a category's indicators, with its `codes`; or a number's forms."""
        path = RidgePath(given.others, targets)
        linear, left_out = path.fit()
        if codes is None:
            classes, values = np.zeros(len(targets)), targets[:, 0] - _LINEAR_SHARE * left_out[:, 0]
        else:
            classes, values = codes, np.ones(len(targets))
        forest, out_of_bag = Forest.grow(given.features(left_out), classes, values, rng)
        return cls(linear, left_out, forest, out_of_bag, LinearPosterior.of(path))


@dataclass(frozen=True, eq=False)
class NumberFit:
    """A numeric column's methods, before the table's evidence has said how far their blend stands."""

    values: Array  # in standard deviations, as all else here
    bounds: Array
    variances: Array
    methods: Methods
    back: BackTransform
    guesses: Array

    @classmethod
    def of(
        cls,
        encoding: NumberEncoding,
        forms: Array,
        given: Predictors,
        low_rank: Array,
        bounds: Array,
        rng: np.random.Generator,
    ) -> NumberFit:
        """`low_rank`, its left-out predictions, and `bounds` are in the data's units.

        `low_rank` is NaN where it cannot be compared, and the linear prediction then stands in.
        """
        methods = Methods.fit(given, forms, None, rng)
        values, linear = forms[:, 0], methods.linear_left_out
        back = _back_transform(encoding, forms, linear)
        targets = np.column_stack([values, values - linear[:, 0]]).astype(np.float32)
        averages = methods.forest.left_out_average(methods.out_of_bag, targets)
        low_rank, bounds = (encoding.standardised(each) for each in (low_rank, bounds))
        low_rank = np.where(np.isnan(low_rank), linear[:, 0], low_rank)
        guesses = NumberGuesses.of(low_rank, linear[:, 0], back.apply(encoding, linear), averages)
        return cls(values, bounds, given.variances, methods, back, np.array(guesses))

    @cached_property
    def blend(self) -> Array:
        return best_blend(self.guesses.clip(*self.bounds), self.values)

    def predictions(self, weights: Array) -> Array:
        return np.asarray(weights @ self.guesses.clip(*self.bounds))

    def evidence(self) -> float:
        before = self.values - self.guesses[0].clip(*self.bounds)
        return evidence_of_gain(before, self.values - self.predictions(self.blend))

    def model(
        self, support: float, shape: bool, rng: np.random.Generator
    ) -> tuple[NumberModel, float]:
        """With so much of the blend; and its left-out error. With `shape`, draws take the column's."""
        methods, weights = self.methods, support * self.blend
        weights[0] += 1 - support
        predictions = self.predictions(weights)
        errors = self.values - predictions
        scatter, sizes, scales = _scatter(errors, self.variances, methods)
        residuals, used = self.values - methods.linear_left_out[:, 0], NumberGuesses(*weights)
        needs_forest = used.forest or used.linear_and_forest or scatter.local_share
        forest_values = np.column_stack([self.values, residuals, sizes]).astype(np.float32)
        model = NumberModel(
            len(errors),
            weights,
            self.bounds,
            methods.linear,
            self.back,
            methods.forest if needs_forest else None,
            forest_values if needs_forest else forest_values[:0],
            scatter,
            methods.posterior,
            _shaping(self.values, predictions, scales, scatter, rng) if shape else np.zeros((2, 0)),
        )
        return model, float(np.sqrt(np.mean(errors**2)))


def _back_transform(encoding: NumberEncoding, forms: Array, linear: Array) -> BackTransform:
    plain = BackTransform(np.array([forms[:, -1].min(), forms[:, -1].max()]), np.array([1.0, 0.0]))
    if not encoding.knee:
        return plain
    guessed = plain.apply(encoding, linear)
    centred = guessed - guessed.mean()
    slope = max(float(centred @ forms[:, 0]) / float(centred @ centred or 1.0), 0.0)
    return replace(plain, line=np.array([slope, forms[:, 0].mean() - slope * guessed.mean()]))


def _scatter(errors: Array, variances: Array, methods: Methods) -> tuple[Scatter, Array, Array]:
    """Also each error's size, less what the holes explain; and its scale."""
    sizes, typical_variance = np.abs(errors) + 1e-30, float(variances.mean())
    ratios = 1 + np.outer(_SHARES, variances / typical_variance - 1)
    hole_share = _likeliest_share(sizes, np.sqrt(ratios), _USUAL_HOLE_SHARE)
    scatter = Scatter(hole_share, typical_variance, 0.0, 1.0, np.zeros(0))
    sizes /= scatter.from_holes(variances)
    typical = float(sizes.mean())
    local = methods.forest.left_out_average(methods.out_of_bag, sizes[:, None].astype(np.float32))
    local = np.maximum(local[:, 0], 0)
    local_share = _likeliest_share(sizes, typical + np.outer(_SHARES, local - typical), 0.0)
    scatter = replace(scatter, local_share=local_share, typical_error=typical)
    scales = scatter.scales(variances, local)
    # A normal's mean size is its deviation times root 2 / pi.
    pooled = np.append(errors / scales, _NORMAL_ERRORS * (np.pi / 2) ** 0.5)
    return replace(scatter, quantiles=np.quantile(pooled, PROBABILITIES)), sizes, scales


def _likeliest_share(sizes: Array, scales: Array, usual: float) -> float:
    """`scales` has a row for each of the shares. The errors are taken to follow Laplace's law."""
    costs = np.log(scales).sum(axis=1) + len(sizes) * np.log(np.mean(sizes / scales, axis=1))
    return float(_SHARES[np.argmin(costs + _SHARE_COST * (usual != _SHARES))])


def _shaping(
    values: Array, predictions: Array, scales: Array, scatter: Scatter, rng: np.random.Generator
) -> Array:
    rows = np.arange(_SHAPING_DRAWS) % len(values)
    plain = np.sort(predictions[rows] + scales[rows] * scatter.draw(len(rows), rng))
    points = np.linspace(0, 1, _SHAPING_POINTS)
    return np.array(
        [each[np.rint(points * (len(each) - 1)).astype(int)] for each in (plain, np.sort(values))]
    )


def fit_category(
    codes: Array, levels: int, given: Predictors, rng: np.random.Generator
) -> tuple[CategoryModel, float]:
    """And the share of left-out rows whose level it misses."""
    indicators = one_hot(codes, levels)
    shares = (np.bincount(codes, minlength=levels) + 1e-3) / (len(codes) + 1e-3 * levels)
    methods = Methods.fit(given, indicators.astype(float), codes, rng)
    by_forest = methods.forest.left_out_average(methods.out_of_bag, indicators)
    scores = category_scores(shares, methods.linear_left_out, by_forest)
    weights = logistic_weights(scores, codes)
    parts = methods.linear, methods.forest, codes, methods.posterior
    missed = np.tensordot(weights.astype(np.float32), scores, 1).argmax(axis=1) != codes
    return CategoryModel(shares, weights, *parts), float(missed.mean())
