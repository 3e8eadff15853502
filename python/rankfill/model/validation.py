"""Choosing a penalty on held-out entries."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankfill.checks import Array

_SMALLEST = 1e-6  # of the first penalty
# The usual and the long step by which it falls. A fit under a concave penalty costs more.
_STEPS, _CONCAVE_STEPS = (0.6, 0.25), (0.5, 0.125)


class Validation(NamedTuple):
    """The penalties that were tried, largest first, and the held-out RMSE of each."""

    lams: Array
    errors: Array


def choose_penalty[State](
    largest: float,
    start: State,
    fit: Callable[[float, State], tuple[State, float]],
    has_room: Callable[[State], bool] | None = None,
) -> tuple[float, State, Validation]:
    """Lower the penalty from `largest` until the held-out error stops falling.

    ``fit(lam, state)`` continues from a state and returns the new one with its error. The result is
    the best penalty, the best state seen, and the path.

    `has_room` is for a concave penalty, and says whether a state could take more directions. Under
    such a penalty a direction enters all at once, so a level error may yet drop. And one that has
    vanished does not return, so after a state with room the next fit begins at `start`, unless only
    shrinkage is left to remove.
    """
    concave = has_room is not None
    step, long_step = _CONCAVE_STEPS if concave else _STEPS
    state, error = fit(largest, start)
    lams, errors = [largest], [error]
    best, best_state, factor = 0, state, step
    misses, level_steps, steep = 0, 0, False
    while (lam := lams[-1] * factor) >= _SMALLEST * largest:
        restart = has_room is not None and has_room(state) and not steep
        state, error = fit(lam, start if restart else state)
        improved = error < 0.999 * errors[best]
        level = 0.98 * errors[-1] < error < 1.02 * errors[best]
        level_steps = level_steps + 1 if level and has_room and has_room(state) else 0
        # Where the error falls with the penalty there is little noise, and a long way to go. A drop
        # that leaves most of the error is rather that of a direction which has entered.
        steep = error < errors[-1] * factor**0.7 and (not concave or error < 0.2 * errors[0])
        if error <= errors[best]:
            best, best_state = len(errors), state
        lams.append(lam)
        errors.append(error)
        misses = 0 if improved or level_steps else misses + 1
        # Near the top little is fitted yet, so one flat or slightly worse step proves nothing.
        near_top = errors[best] >= 0.98 * errors[0]
        if misses >= (3 if near_top else 1) or error > 1.1 * errors[best]:
            break
        factor = long_step if steep or level_steps > 3 else step
    # Interpolation needs an error that is smooth in the penalty.
    lam = lams[best] if concave else _refine(lams, errors, best)
    return lam, best_state, Validation(np.array(lams), np.array(errors))


def _refine(lams: list[float], errors: list[float], best: int) -> float:
    """The bottom of the parabola, in log lam, through the best point and its neighbours."""
    if not 0 < best < len(lams) - 1:
        return lams[best]
    near = slice(best - 1, best + 2)
    a, b, _ = np.polyfit(np.log(np.divide(lams[near], lams[best])), errors[near], 2)
    return lams[best] * math.exp(np.clip(-b / (2 * a), -0.5, 0.5)) if a > 0 else lams[best]
