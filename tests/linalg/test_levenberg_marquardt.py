from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rankfill.linalg.levenberg_marquardt import LevenbergMarquardt


class Point(NamedTuple):
    x: np.ndarray
    loss: float


def residuals(x):
    """Those of Rosenbrock's function, whose minimum is at (1, 1)."""
    return np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]])


def at(x):
    return Point(x, residuals(x) @ residuals(x))


def moved(x, damping):
    jacobian = np.array([[-20 * x[0], 10], [-1, 0]])
    gram = jacobian.T @ jacobian + damping * np.eye(2)
    return at(x - np.linalg.solve(gram, jacobian.T @ residuals(x)))


def test_it_reaches_the_minimum_and_never_rises():
    optimizer, path = LevenbergMarquardt(1e-3, 1e-12, 1e6), [at(np.array([-1.2, 1]))]
    for _ in range(30):
        path.append(optimizer.step(path[-1], partial(moved, path[-1].x)))
    assert np.all(np.diff([point.loss for point in path]) <= 0)
    assert_allclose(path[-1].x, [1, 1])


def test_where_no_step_is_allowed_it_stays_and_can_be_used_again():
    optimizer, start, tried = LevenbergMarquardt(1, 1e-3, 500), at(np.zeros(2)), []
    assert optimizer.step(start, tried.append) is start
    assert tried == pytest.approx([1, 10, 100])
    assert optimizer.step(start, partial(moved, start.x)).loss < start.loss
