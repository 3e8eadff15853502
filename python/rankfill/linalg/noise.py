"""The level of white noise in a matrix whose rank is well under half of its shorter side."""

import math

import numpy as np

from rankfill.checks import Array, Shape


def noise_level(s: Array, shape: Shape) -> float:
    """The standard deviation for which the median of all singular values `s` is that of pure noise."""
    n, m = sorted(shape)
    return float(np.median(s)) / math.sqrt(m * _marchenko_pastur_median(n / m))


def _marchenko_pastur_median(ratio: float) -> float:
    """With x = 1 + ratio - 2 sqrt(ratio) cos(t), the law's density in t goes as sin(t)^2 / x."""
    edges = np.linspace(0, math.pi, 4001)
    middles = (edges[1:] + edges[:-1]) / 2
    mass = np.append(
        0, np.cumsum(np.sin(middles) ** 2 / (1 + ratio - 2 * ratio**0.5 * np.cos(middles)))
    )
    return 1 + ratio - 2 * math.sqrt(ratio) * math.cos(np.interp(mass[-1] / 2, mass, edges))
