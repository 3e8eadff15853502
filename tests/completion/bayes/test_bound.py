"""The variational bound, beside one written out densely from its definition."""

import numpy as np
import pytest
from scipy.special import digamma, gammaln

import rankfill as rf
from problems import planted
from rankfill.completion.bayes import selection
from rankfill.completion.bayes.iterate import iterate
from rankfill.completion.bayes.sweep import sweep
from rankfill.kernels.rows.posterior import unpack


@pytest.fixture(params=["gaussian", "student"])
def noise(request):
    return request.param


@pytest.fixture(params=["full", "diagonal"])
def covariance(request):
    return request.param


@pytest.fixture(params=["shared", "columns"])
def state(request, noise, covariance, rng, monkeypatch):
    """Two iterations into a weighted fit, with side information on the rows."""
    table, truth = planted((24, 9), 2, observed=0.7, noise=0.3)
    data = rf.Observations.from_dense(table, weights=rng.uniform(0.5, 2, table.shape))
    states = []
    monkeypatch.setattr(
        selection, "iterate", lambda *given: states.append(iterate(*given)) or states[0]
    )
    choices = {"variables": request.param, "noise_by": "columns", "covariance": covariance}
    rf.complete(data, rank=3, noise=noise, row_features=truth[:, :2], max_iter=2, tol=0, **choices)
    return states[0]


def dense(entries):
    """The values and the weights, which are 0 in the holes."""
    csr, (values, weights) = entries.by_row.csr, np.zeros((2, *entries.shape))
    values[csr.rows(), csr.columns], weights[csr.rows(), csr.columns] = csr.y(float), csr.w(float)
    return values, weights


def covariances(axis):
    posterior = axis.model.posterior
    if posterior.full:
        return unpack(posterior.covariances, posterior.size)
    return posterior.covariances[:, :, None] * np.eye(posterior.size)


def expected_squares(state, values):
    """E[(y - eta)^2], for eta = (u, a, 1) . (v, 1, b)."""
    size, seconds, means = state.rank + 1, [], []
    for axis, one in ((state.rows, size), (state.cols, size - 1)):
        means.append(np.insert(axis.means, one, 1, axis=1))
        padded = np.insert(np.insert(covariances(axis), one, 0, axis=1), one, 0, axis=2)
        seconds.append(padded + means[-1][:, :, None] * means[-1][:, None])
    return values**2 - 2 * values * (means[0] @ means[1].T) + np.einsum("ikl,jkl->ij", *seconds)


def gamma_divergence(shape, rate, prior_shape, prior_rate):
    return (
        (shape - prior_shape) * digamma(shape)
        - gammaln(shape)
        + gammaln(prior_shape)
        + prior_shape * np.log(rate / prior_rate)
        + shape * (prior_rate / rate - 1)
    )


def gaussian_divergence(mean, covariance, prior_variances):
    trace = (covariance.diagonal() + mean**2) @ (1 / prior_variances)
    logs = np.log(prior_variances).sum() - np.linalg.slogdet(covariance)[1]
    return 0.5 * (trace - len(mean) + logs)


def factor_divergence(axis):
    prior, centred, total = axis.model.prior, axis.means.copy(), 0.0
    if prior.regression is not None:
        f, regression = axis.features, prior.regression
        centred -= f @ regression.coefficients
        for b, beta, alpha in zip(
            regression.coefficients.T, regression.variances, prior.variances, strict=True
        ):
            of_b = np.linalg.inv(f.T @ f / alpha + np.eye(len(b)) / beta)
            total += gaussian_divergence(b, of_b, np.full(len(b), beta))
            total += 0.5 * np.trace(f @ of_b @ f.T) / alpha
    pairs = zip(centred, covariances(axis), strict=True)
    return total + sum(gaussian_divergence(*pair, prior.variances) for pair in pairs)


def reference_bound(state):
    (values, weights), fitted_weights = dense(state.entries), dense(state.targets.entries)[1]
    known, noise = weights > 0, state.cols.model.noise
    shapes = (noise.strength + known.sum(axis=0)) / 2
    rates = shapes / noise.precisions
    total = 0.5 * np.sum(fitted_weights * noise.precisions * expected_squares(state, values))
    total -= 0.5 * known.sum(axis=0) @ (digamma(shapes) - np.log(rates))
    prior = noise.strength / 2, noise.strength * noise.variance / 2
    total += gamma_divergence(shapes, rates, *prior).sum()
    if state.targets.likelihood.name == "student":
        nu = state.targets.likelihood.freedom
        rates = (nu + 1) / 2 / (fitted_weights[known] / weights[known])
        total -= 0.5 * np.sum(digamma((nu + 1) / 2) - np.log(rates))
        total += gamma_divergence((nu + 1) / 2, rates, nu / 2, nu / 2).sum()
    return total + factor_divergence(state.rows) + factor_divergence(state.cols)


def test_the_bound_is_the_whole_variational_one(state):
    sweep(state, plain=True)
    assert state.bound == pytest.approx(reference_bound(state), abs=1e-3)


def test_a_plain_sweep_lowers_it(state):
    bounds = []
    for _ in range(12):
        sweep(state, plain=True)
        bounds.append(reference_bound(state))
        state.learn_targets()
    assert np.all(np.diff(bounds) < 1e-9)
    assert bounds[0] - bounds[-1] > 0.01


def test_student_weights_are_the_posterior_means_of_lambda(state, noise):
    state.learn_targets()
    values, weights = dense(state.entries)
    expected = weights
    if noise == "student":
        nu = state.targets.likelihood.freedom
        squares = weights * state.cols.model.noise.precisions * expected_squares(state, values)
        expected = weights * (nu + 1) / (nu + squares)
    np.testing.assert_allclose(dense(state.targets.entries)[1], expected, rtol=1e-9)
    np.testing.assert_allclose(dense(state.targets.entries.T)[1].T, expected, rtol=1e-9)
