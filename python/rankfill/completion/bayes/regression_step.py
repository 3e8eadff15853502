"""Learning the regression that gives an axis its prior means."""

from dataclasses import replace

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.completion.bayes.axis_state import AxisState, Moments
from rankfill.model.bayes.priors import Regression

# Without it the step has no limit where the entries say nothing, and can overshoot elsewhere.
_DAMPING = 0.05
_LEAST_VARIANCE = 1e-6  # of the coefficients, over the factors'; from there it can still grow


def learn_regression(axis: AxisState, moments: Moments) -> Array:
    """One Newton step on the coefficients B, with the rows' own factors integrated out.

    A row's weight is the share of its prior variance that its entries explain. A plain regression on
    the means would crawl, since most of them only repeat their prior. Returns, for each coordinate,
    the log Bayes factor of the regression against none.
    """
    prior, posterior, features = axis.model.prior, axis.model.posterior, axis.features
    regression = prior.regression
    assert regression is not None
    assert features is not None
    assert axis.prior_means is not None
    shares = ((1 - _DAMPING) / prior.variances).astype(features.dtype)[None]
    unexplained = kernels.add_product(0 * shares, posterior.variances(), shares, 1.0)
    total_weights = np.maximum(len(features) - moments.covariance.diagonal() * shares[0], 0)
    ridge = prior.variances / regression.variances
    negative_gradient = kernels.inner(features, axis.centred()) - ridge * regression.coefficients

    step = np.zeros_like(negative_gradient)
    freedom, evidence = np.zeros((2, posterior.size))
    for used, group in _groups(posterior.size, prior.has_bias):
        # The coordinates of a group share one profile of weights, and so one eigendecomposition.
        width = len(ridge[group])
        mean = kernels.multiply(unexplained[:, group], np.full((width, 1), 1 / width))
        profile = np.subtract(1, mean[:, 0], dtype=np.float64)
        values, vectors = lapack.eigh(kernels.inner(features, features, profile)[used, used])
        values = np.outer(np.maximum(values, 0), total_weights[group] / profile.sum())
        curvatures = values + ridge[group]
        step[used, group] = vectors @ (vectors.T @ negative_gradient[used, group] / curvatures)
        freedom[group] = np.sum(values / curvatures, axis=0)
        rotated = vectors.T @ (regression.coefficients + step)[used, group]
        gains = rotated**2 * curvatures / prior.variances[group] - np.log1p(values / ridge[group])
        evidence[group] = 0.5 * gains.sum(axis=0)

    # MacKay's fixed point: beta_k = |B_k|^2 / (the number of coefficients that the data determines)
    coefficients = regression.coefficients + step
    variances = np.sum(coefficients**2, axis=0) / np.maximum(freedom, 1e-9)
    variances = np.maximum(variances, _LEAST_VARIANCE * prior.variances)
    learned = Regression(regression.features, coefficients, variances)
    axis.model.prior = replace(prior, regression=learned)
    # A row follows its prior mean as far as its entries leave it free.
    moved = kernels.multiply(features, step)
    axis.prior_means = kernels.plus(axis.prior_means, moved)
    means = kernels.add_product(posterior.means, moved, unexplained)
    axis.model.posterior = replace(posterior, means=means)
    return np.asarray(evidence)


def _groups(size: int, has_bias: bool) -> list[tuple[slice, slice]]:
    """The features that are used, and the coordinates that use them.

    Only the bias takes the constant feature: the other axis's biases do its work for the factors.
    """
    groups = [(slice(0, -1), slice(0, -1))] if size > 1 else []
    return [*groups, (slice(None), slice(-1, None))] if has_bias else groups
