"""The penalty log(1 + w s^c) on singular values, and its proximal map."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankfill.checks import Array


class LogPenalty(NamedTuple):
    w: float
    c: float  # in (0, 2]

    def value(self, s: Array) -> float:
        return float(np.log1p(self.w * s**self.c).sum())

    def slope(self, s: Array) -> Array:
        z = self.w * s**self.c
        return np.asarray(self.c * z / (s * (1 + z)))

    def prox(self, values: Array, alpha: float) -> Array:
        """For each a, the global minimiser over x >= 0 of f(x) = 0.5 (x - a)^2 + alpha log(1 + w x^c)."""
        return np.array(
            [self._prox(a, alpha) if a > 0 and alpha > 0 else a for a in values.tolist()]
        )

    def _prox(self, a: float, alpha: float) -> float:
        w, c = self

        def f(x: float) -> float:
            return 0.5 * (x - a) ** 2 + alpha * math.log1p(w * x**c)

        def df(x: float) -> float:
            z: float = w * x**c
            return x - a + alpha * c * z / (x * (1 + z))

        def d2f(x: float) -> float:
            z: float = w * x**c
            return 1 + alpha * c * z * (c - 1 - z) / (x * (1 + z)) ** 2

        if c <= 1:
            # f' is convex, so Newton's method descends from a to its largest root, if there is one.
            x = a
            while x > 0 and d2f(x) > 0:
                step = df(x) / d2f(x)
                if step <= 1e-15 * x:
                    return x if f(x) < f(0) else 0.0
                x -= step
            return 0.0
        # f'' is least at `bend`. If it is negative there, f has a minimum on each side of that stretch.
        k = c - 1
        z = (k * (c + 4) + math.sqrt((k * (c + 4)) ** 2 + 8 * k * (2 - c))) / 4
        bend, stretches = (z / w) ** (1 / c), [(0.0, a)]
        if d2f(bend) < 0:
            low = _root(lambda x: -d2f(x), (k / w) ** (1 / c), bend)
            high = _root(d2f, bend, bend + 2 * math.sqrt(alpha * c))
            stretches = [(0.0, min(low, a)), (min(high, a), a)]
        return min((_root(df, *stretch) for stretch in stretches), key=f)


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    """By bisection, which never evaluates the ends, and returns one of them if there is no root."""
    for _ in range(64):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return low
