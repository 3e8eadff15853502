"""How far each method is believed, from its predictions for rows that were left out."""

import numpy as np

from rankfill import lapack
from rankfill.checks import Array
from rankfill.model.tables.conditionals import softmax

# Standard errors of evidence: chance reaches the first, and from the second the blend stands in full.
_EVIDENCE = 2.3, 3.5
# The mean evidence of columns that have nothing to gain, with a margin. Fitting the blend causes it.
_IDLE_EVIDENCE = 0.8
# The same for a category, whose fallback knows nothing of the row.
_CATEGORY_EVIDENCE = 1.0, 3.5
_NEWTON_STEPS = 12
# The prior precision of a category's weights, about those that give each level its share.
_LOGIT_RIDGE = 0.3
# Rows times levels that suffice to fit five weights.
_MOST_LOGITS = 60_000


def best_blend(guesses: Array, values: Array) -> Array:
    """The weights, at least 0 and with the sum 1, whose blend of the guesses has the least squared error.

    They are proportional to E^-1 1, for the Gram matrix E of the errors of those that take part.
    """
    errors = guesses - values
    gram = errors @ errors.T
    gram += np.diag(1e-6 * gram.diagonal() + 1e-100)
    active = np.ones(len(gram), bool)
    while True:
        weights = np.zeros(len(gram))
        weights[active] = lapack.solve(gram[np.ix_(active, active)], np.ones(active.sum()))
        if weights.min() >= 0:
            return np.asarray(weights / weights.sum())
        active[weights.argmin()] = False


def evidence_of_gain(before: Array, after: Array) -> float:
    """The fall in the mean squared error, in its standard errors."""
    gains = before**2 - after**2
    return float(gains.sum() / (np.linalg.norm(gains - gains.mean()) or np.inf))


def support(evidence: Array) -> Array:
    """The share of each column's blend that stands; the rest goes back to the low-rank fit.

    A gain is likelier to be real in a table whose other columns gain too.
    """
    others = (evidence.sum() - evidence) / max(len(evidence) - 1, 1)
    return np.asarray(
        np.interp(evidence + 2 * np.maximum(others - _IDLE_EVIDENCE, 0), _EVIDENCE, (0, 1))
    )


def logistic_weights(scores: Array, codes: Array) -> Array:
    """Of the `category_scores`, by Newton's method on the log loss.

    The first, the log of the shares, may have any weight. No other is negative: where a method knows
    nothing, leaving a row out tilts it against that row's level, which must not count as knowledge.
    """
    count = _MOST_LOGITS // scores.shape[2]
    scores, codes = np.ascontiguousarray(scores[:, :count]), codes[:count]
    flat, rows = scores.reshape(len(scores), -1), np.arange(len(codes))
    observed, prior = scores[:, rows, codes].sum(axis=1, dtype=float), np.eye(len(scores))[0]

    def loss_at(weights: Array) -> tuple[float, Array]:
        probabilities = softmax((weights.astype(np.float32) @ flat).reshape(scores.shape[1:]))
        misfit = -np.log(probabilities[rows, codes] + 1e-30).sum(dtype=float)
        return misfit + _LOGIT_RIDGE / 2 * np.sum((weights - prior) ** 2), probabilities

    weights = np.eye(len(scores))[1]  # the forest's own probabilities
    loss, probabilities = loss_at(weights)
    for _ in range(_NEWTON_STEPS):
        weighted = scores * probabilities
        means = weighted @ np.ones(scores.shape[2], np.float32)
        gradient = means.sum(axis=1, dtype=float) - observed + _LOGIT_RIDGE * (weights - prior)
        hessian = weighted.reshape(flat.shape) @ flat.T - means @ means.T
        step = _bounded_step(hessian + _LOGIT_RIDGE * np.eye(len(weights)), gradient, weights)
        if -gradient @ step < 0.1:
            break
        for length in 0.5 ** np.arange(8):
            tried, at_trial = loss_at(weights + length * step)
            if tried < loss:
                weights, loss, probabilities = weights + length * step, tried, at_trial
                break
    # Twice the gain over the shares alone is the square of its evidence.
    evidence = np.sqrt(2 * max(loss_at(prior)[0] - loss, 0))
    return np.asarray(prior + np.interp(evidence, _CATEGORY_EVIDENCE, (0, 1)) * (weights - prior))


def _bounded_step(hessian: Array, gradient: Array, weights: Array) -> Array:
    """Newton's step, in which each weight but the first that would turn negative goes to 0."""
    free = np.ones(len(weights), bool)
    while True:
        step = np.where(free, 0.0, -weights)
        step[free] = lapack.solve(hessian[np.ix_(free, free)], -(gradient + hessian @ step)[free])
        reached = (weights + step)[1:]
        if reached.min() >= 0:
            return step
        free[1 + reached.argmin()] = False
