"""Choosing a penalty on held-out entries."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from rankfill.checks import Array

State = TypeVar("State")

_SMALLEST = 1e-6  # of the first penalty


class Validation(NamedTuple):
    """The penalties that were tried, largest first, and the held-out RMSE of each."""

    lams: Array
    errors: Array


def choose_penalty(
    largest: float, start: State, fit: Callable[[float, State], tuple[State, float]]
) -> tuple[float, State, Validation]:
    """Walk down from the penalty `largest` until the held-out error stops falling.

    ``fit(lam, state)`` continues from a state and returns the new one with its error. The result is
    the best penalty, the best state seen, and the path.
    """
    lams, errors = [], []
    lam, state, best, best_state, misses = largest, start, 0, start, 0
    while lam >= _SMALLEST * largest:
        state, error = fit(lam, state)
        lams.append(lam)
        errors.append(error)
        if len(errors) > 1:
            # Near the top little is fitted yet, so one flat or slightly worse step proves nothing.
            misses = 0 if error < 0.999 * errors[best] else misses + 1
        if error <= errors[best]:
            best, best_state = len(errors) - 1, state
        if misses >= (1 if errors[best] < 0.98 * errors[0] else 3) or error > 1.1 * errors[best]:
            break
        # Where the error falls with the penalty there is little noise, and a long way to go.
        steep = len(errors) > 1 and error / errors[-2] < (lam / lams[-2]) ** 0.7
        lam *= 0.25 if steep else 0.6
    return _refine(lams, errors, best), best_state, Validation(np.array(lams), np.array(errors))


def _refine(lams: list[float], errors: list[float], best: int) -> float:
    """The bottom of the parabola, in log lam, through the best point and its neighbours."""
    if not 0 < best < len(lams) - 1:
        return lams[best]
    near = slice(best - 1, best + 2)
    a, b, _ = np.polyfit(np.log(np.divide(lams[near], lams[best])), errors[near], 2)
    return lams[best] * math.exp(np.clip(-b / (2 * a), -0.5, 0.5)) if a > 0 else lams[best]
