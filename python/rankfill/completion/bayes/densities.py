"""The log densities by which models are compared. All work item by item."""

import math

import numpy as np

from rankfill.checks import Array
from rankfill.model.bayes.priors.noise import log_gamma


def log_student(x: Array, scale: Array | float, nu: float) -> Array:
    constant = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - 0.5 * math.log(nu * math.pi)
    return np.asarray(constant - np.log(scale) - (nu + 1) / 2 * np.log1p((x / scale) ** 2 / nu))


def robust_log_density(x: Array, deviation: Array | float) -> Array:
    """Near that of a normal of this deviation, but no one far value can decide a sum of them."""
    # A t with 4 degrees of freedom fits a normal best at 0.85 of its deviation.
    return log_student(x, 0.85 * deviation, 4)


def log_vague_prior(log_ratio: Array) -> Array:
    """For the log of a length over a typical one, where the units may be any: a wide Cauchy."""
    return log_student(log_ratio, 2.0, 1)


def log_pooled_variance(freedom: Array, squares: Array, nu: float, variance: float = 1.0) -> Array:
    """Of normal values with this sum of squares, less (freedom / 2) log(pi). Their variance is
    integrated out, under a prior that counts as nu values of this `variance`."""
    shapes = (nu + freedom) / 2
    prior = nu / 2 * math.log(nu * variance) - math.lgamma(nu / 2)
    return np.asarray(prior + log_gamma(shapes) - shapes * np.log(nu * variance + squares))


def log_mixture(usual: Array | float, rare: Array, share: float) -> Array:
    return np.asarray(np.logaddexp(usual + math.log1p(-share), rare + math.log(share)))
