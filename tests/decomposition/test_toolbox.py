import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from numpy.testing import assert_allclose

import rankfill as rf
from problems import error, planted, with_spectrum


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("rank", [0, 5, 60])
def test_best_approximation_and_its_errors(rng, form, rank):
    A = rng.normal(size=(80, 60))
    low_rank, frobenius, spectral = rf.approximate(form(A), rank)
    assert_allclose(frobenius, error(low_rank.to_dense(), A), atol=1e-12)
    assert_allclose(
        spectral, np.linalg.norm(low_rank.to_dense() - A, 2) / np.linalg.norm(A, 2), atol=1e-8
    )


@pytest.mark.parametrize("allowed", [2, 0.5, 1e-3, 1e-10])
def test_the_least_rank_within_an_error(allowed):
    values = 0.6 ** np.arange(300)
    found = rf.approximate(with_spectrum(values, (700, 600)), error=allowed)
    rank = found.low_rank.rank
    assert_allclose(found.error, 0.6**rank, rtol=1e-3)
    assert found.error <= allowed
    assert rank == 0 or 0.6 ** (rank - 1) > allowed


@pytest.mark.parametrize("shape", [(150, 150), (60, 400), (900, 40)])
@pytest.mark.parametrize("known", [None, 0.7])
def test_denoising(shape, known):
    noisy, truth = planted(shape, 4, observed=1, noise=0.7)
    found = rf.denoise(noisy, known)
    assert found.low_rank.rank == 4
    assert_allclose(found.noise, 0.7, rtol=0.04)
    assert error(found.low_rank.to_dense(), truth) < 0.4 * error(noisy, truth)
    assert rf.denoise(noisy - truth, known).low_rank.rank == 0
    assert rf.denoise(truth).low_rank.rank == 4


def test_the_thresholds_of_a_square_matrix_are_the_published_ones(rng):
    A = rng.normal(size=(100, 100))
    assert_allclose(rf.denoise(A, 2).threshold, 4 / 3**0.5 * 10 * 2)
    assert_allclose(rf.denoise(A).threshold / np.median(rf.singular_values(A)), 2.858, rtol=1e-3)


@pytest.mark.parametrize("shape", [(20, 20), (3000, 20), (20, 3000)])
def test_condition_number_and_effective_rank(shape):
    assert_allclose(
        rf.condition_number(with_spectrum(np.geomspace(1, 1e-10, 20), shape)), 1e10, rtol=1e-4
    )
    A = with_spectrum(np.array([2.0, 1, 1]), shape)
    assert rf.effective_rank(A, "numerical") == rf.effective_rank(A.astype("f4"), "numerical") == 3
    assert_allclose([rf.effective_rank(A), rf.effective_rank(A, "stable")], [2**1.5, 1.5])
    assert (rf.condition_number(0 * A), rf.effective_rank(0 * A)) == (np.inf, 0)


def test_signal_parts_are_the_averaged_triplets_of_the_hankel_matrix(rng, backend):
    x = rng.normal(size=50)
    u, s, vt = np.linalg.svd(scipy.linalg.hankel(x[:20], x[19:]))
    flipped = (u[:, [0, 2]] * s[[0, 2]] @ vt[[0, 2]])[::-1]
    found = rf.split_signal(x, window=20, groups=[[0, 2], [1]], backend=backend)
    assert_allclose(
        found.components[0], [flipped.diagonal(k).mean() for k in range(-19, 31)], atol=1e-8
    )
    assert_allclose(rf.split_signal(x, 20, window=20).residual, 0, atol=1e-10)


@pytest.mark.parametrize("count", [600, 30_000])
def test_a_trend_and_two_tones_come_out_of_noise(rng, count):
    t, noise = np.arange(count), 0.5 * rng.normal(size=count)
    parts = [6 * np.exp(t / count), 3 * np.sin(t / 5), np.cos(t)]
    found = rf.split_signal(sum(parts) + noise)
    assert found.groups == [[0], [1, 2], [3, 4]]
    assert max(map(error, found.components, parts, strict=True)) < 0.12
    assert rf.split_signal(noise).groups == []


def test_tones_of_one_strength_come_apart():
    tones = np.sin(np.arange(1000) / [[5], [1.3]])
    assert_allclose(rf.split_signal(tones.sum(axis=0)).components, tones, atol=0.01)


@pytest.mark.parametrize("noise", [1e-3, 0.1, 100])
@pytest.mark.parametrize("copied", [False, True])
def test_all_values_of_a_signal_with_noise(rng, noise, copied):
    a = rng.normal(size=(700, 4)) @ rng.normal(size=(4, 260)) + rng.normal(0, noise, (700, 260))
    a[:, 0] = a[:, int(copied)]
    exact = np.linalg.svd(a, compute_uv=False)
    assert_allclose(rf.singular_values(a), exact, rtol=0, atol=2e-14 * exact[0])
