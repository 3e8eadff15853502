import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, signal

import rankfill as rf
from bench.applications import system_errors, system_problem


@pytest.mark.parametrize(
    ("missing", "noise", "limits"),
    [
        (0.3, 0, [1e-7, 4e-9, 1e-8]),
        (0.5, 0, [2e-7, 5e-9, 2e-8]),
        (0.3, 0.05, [0.039, 0.005, 0.018]),
    ],
)
def test_reference_errors(missing, noise, limits):
    errors = []
    for seed in range(5):
        system, u, y, clean = system_problem(seed, missing, noise)
        found = rf.identify_system(u, y)
        assert (found.order, found.offset.tolist()) == (4, [0, 0])
        assert_array_equal(found.outputs[~np.isnan(y)], y[~np.isnan(y)])
        errors.append(system_errors(found, system, y, clean))
    assert np.all(np.median(errors, axis=0) < limits)


def test_the_nuclear_norm_alone_fills_exact_gaps(backend):
    system, u, y, clean = system_problem(0, 0.3)
    found = rf.identify_system(u, y, 4, refine=False, backend=backend)
    assert max(system_errors(found, system, y, clean)) < 1e-5


def test_scipy_simulates_the_same_from_the_initial_state():
    _, u, y, clean = system_problem(1, 0.3)
    found = rf.identify_system(u, y, dt=0.1)
    assert found.to_scipy().dt == 0.1
    assert_allclose(signal.dlsim(found.to_scipy(), u, x0=found.x0)[1], clean, atol=1e-9)


def test_units_and_a_working_point():
    _, u, y, clean = system_problem(2, 0.3)
    u, units = u * [1e-9, 1e9] + [5e-9, 0], np.array([1e12, 1e-6])
    found = rf.identify_system(u, (y + 300) * units)
    assert found.order == 4
    assert_allclose(found.simulate(u, found.x0) / units - 300, clean, atol=1e-6)


@pytest.mark.parametrize("pole", [1.0, 1.01, 0.0])
def test_an_integrator_a_growing_mode_and_a_delay(rng, pole):
    u = rng.normal(size=300)
    y = np.where(rng.random(300) < 0.2, np.nan, signal.lfilter([0, 1], [1, -pole], u))
    assert_allclose(rf.identify_system(u, y).poles, [pole], atol=1e-6)


def test_no_input_and_no_dynamics(rng):
    ringing = 0.99 ** np.arange(200) * np.cos(0.3 * np.arange(200))
    assert_allclose(np.abs(rf.identify_system(None, ringing).poles), [0.99, 0.99])
    u = rng.normal(size=300)
    static = rf.identify_system(u, 2 * u + 0.1 * rng.normal(size=300))
    assert (static.order, round(static.D.item(), 1)) == (0, 2)


@pytest.mark.parametrize(
    ("u", "y", "message"),
    [
        ([np.nan] * 50, np.ones(50), r"u\[0, 0\] is nan"),
        (np.ones(50), np.ones(49), "50 samples and y has 49"),
        (np.ones(50), np.arange(50), "do not vary enough"),
        (np.arange(50), np.full(50, np.nan), "only 0 known"),
    ],
)
def test_faults_are_named(u, y, message):
    with pytest.raises(ValueError, match=message):
        rf.identify_system(u, y)


def stable(rng, discrete, n=30):
    a = rng.normal(size=(n, n))
    poles = np.linalg.eigvals(a)
    a = a / np.abs(poles).max() * 0.97 if discrete else a - (poles.real.max() + 0.05) * np.eye(n)
    return (
        a,
        rng.normal(size=(n, 2)),
        rng.normal(size=(3, n)),
        rng.normal(size=(3, 2)),
        discrete or None,
    )


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("order", [0, 1, 5, 15, 25])
def test_reduction_stays_within_its_bound(rng, discrete, order):
    whole, omega = (
        rf.System.of(stable(rng, discrete)),
        np.r_[0, np.geomspace(1e-3, np.pi if discrete else 1e3, 400)],
    )
    small = rf.reduce_model(whole.to_scipy(), order)
    gaps = np.linalg.norm(
        whole.frequency_response(omega) - small.frequency_response(omega), 2, (1, 2)
    )
    assert small.order == order
    assert 0.5 * small.hankel_singular_values[order] < gaps.max() <= small.error_bound * (1 + 1e-6)
    assert rf.reduce_model(whole, error=small.error_bound).order == order


@pytest.mark.parametrize("discrete", [False, True])
def test_hankel_singular_values_are_those_of_the_gramians_in_any_units(rng, discrete):
    a, b, c, d, dt = stable(rng, discrete, 8)
    solve = (
        linalg.solve_discrete_lyapunov
        if discrete
        else lambda a, q: linalg.solve_continuous_lyapunov(a, -q)
    )
    expected = np.sqrt(
        np.sort(np.linalg.eigvals(solve(a, b @ b.T) @ solve(a.T, c.T @ c)).real)[::-1]
    )
    units = np.geomspace(1e-6, 1e6, 8)
    found = rf.reduce_model((a * units / units[:, None], b / units[:, None], c * units, d, dt))
    assert_allclose(found.hankel_singular_values, expected, rtol=1e-6)


def test_ranks_and_a_minimal_realisation(rng):
    turn = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    a, b, c = turn * -np.arange(1, 7) @ turn.T, turn @ [1, 1, 1, 1, 0, 0], turn @ [0, 1, 1, 0, 1, 0]
    assert (rf.controllability_rank(a, b), rf.observability_rank((a, b, c, 0))) == (4, 3)
    assert rf.reduce_model((a, b, c, 0)).order == 2
    assert rf.controllability_rank(np.diag(np.arange(40.0)), np.ones(40)) == 40
    with pytest.raises(ValueError, match="stable system.*pole 6"):
        rf.reduce_model((-a, b, c, 0))


def test_a_leading_gap_gets_modest_values(rng):
    u = rng.normal(size=1000)
    clean = signal.lfilter([0, 1], [1, -0.8], u)
    y = np.where(np.arange(1000) < 100, np.nan, clean + 0.02 * rng.normal(size=1000))
    assert_allclose(rf.identify_system(u, y).outputs, clean, atol=0.5)


def test_a_smooth_input_gets_a_shorter_horizon():
    u = signal.chirp(np.arange(1000), 0, 1000, 0.1)
    assert_allclose(rf.identify_system(u, signal.lfilter([0, 1], [1, -0.8], u)).poles, [0.8])


def test_a_narrow_filter_in_companion_form():
    small, omega = (
        rf.reduce_model(signal.dlti(*signal.butter(8, 0.05)), 5),
        np.linspace(0, 0.5, 200),
    )
    gaps = small.frequency_response(omega).ravel() - signal.freqz(*signal.butter(8, 0.05), omega)[1]
    assert np.abs(gaps).max() < small.error_bound < 0.02


def test_repeated_modes_are_not_controllable(rng):
    turn, a, b = (
        np.linalg.qr(rng.normal(size=(4, 4)))[0],
        rng.normal(size=(30, 30)),
        rng.normal(size=30),
    )
    assert rf.controllability_rank(0.5 * turn @ turn.T, np.ones(4)) == 1
    assert rf.controllability_rank(linalg.block_diag(a, a), np.r_[b, 2 * b]) == 30
