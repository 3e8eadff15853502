from functools import cache, partial

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import aslinearoperator

import rankfill as rf
from extensions import on_each_instruction_set
from problems import with_spectrum
from rankfill import kernels
from rankfill.linalg.operators import as_operator


def exact_values(dense):
    return np.linalg.svd(dense.astype(float), compute_uv=False)


def check(found, dense, k, value_error, residual, exact=None):
    """Errors are relative to the largest value."""
    u, s, vt = found
    exact = exact_values(dense) if exact is None else exact
    unit, eps = exact.max(initial=0), np.finfo(u.dtype).eps
    assert_allclose(s, exact[:k], rtol=0, atol=value_error * unit)
    assert_allclose(u.T @ u, np.eye(k), atol=200 * eps)
    assert_allclose(vt @ vt.T, np.eye(k), atol=200 * eps)
    assert np.abs(dense @ vt.T - u * s).max(initial=0) <= residual * unit
    assert np.abs(dense.T @ u - vt.T * s).max(initial=0) <= residual * unit


SPECTRA = {
    "slow": 1 - np.arange(300) / 3000,
    "twelve orders": np.geomspace(1, 1e-12, 50),
    "rank deficient": np.arange(5.0, 0, -1),
    "repeated": np.repeat([9.0, 5, 1], [1, 45, 254]),
    "nearly repeated": np.r_[5 + 1e-9 * np.arange(45), np.linspace(1, 0, 255)],
    "one dominant": np.r_[1e9, np.linspace(1, 0.1, 299)],
    "zero": np.zeros(1),
}


@cache
def hard_matrix(name, shape, dtype):
    """A read-only matrix, and its singular values once it is rounded to `dtype`."""
    a = with_spectrum(SPECTRA[name], shape).astype(dtype)
    a.flags.writeable = False
    return a, exact_values(a)


def check_to_full_precision(found, dense, k, exact):
    eps = np.finfo(dense.dtype).eps
    check(found, dense, k, 100 * eps, 2000 * eps, exact)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("k", [1, 50, 300])
def test_hard_spectra_to_full_precision(name, k, dtype):
    a, exact = hard_matrix(name, (400, 300), dtype)
    check_to_full_precision(rf.svd(aslinearoperator(a), k, tol=0), a, k, exact)


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("shape", [(300, 300), (1000, 300), (300, 1000)])
@pytest.mark.parametrize("k", [50, 300])
def test_hard_spectra_of_arrays(name, shape, k, dtype):
    a, exact = hard_matrix(name, shape, dtype)
    check_to_full_precision(rf.svd(a, k, tol=0), a, k, exact)


@pytest.mark.parametrize("name", SPECTRA)
def test_default_tolerance(name, backend):
    a = with_spectrum(SPECTRA[name], (300, 500))
    exact = np.linalg.svd(a, compute_uv=False)
    assert_allclose(rf.svd(a, 40, backend=backend).s, exact[:40], rtol=1e-5, atol=1e-14 * exact[0])


@given(st.integers(1, 90), st.integers(1, 90), st.floats(0, 1), st.floats(0, 1), st.integers(0, 99))
def test_any_shape_and_pattern(m, n, share, density, seed):
    rng = np.random.default_rng(seed)
    a = rng.integers(-2, 3, (m, n)) * (rng.random((m, n)) < density**3)
    k = round(share * min(m, n))
    check(rf.svd(sp.csr_array(a), k, tol=0), a, k, 1e-13, 1e-11)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        sp.csr_array,
        sp.csc_matrix,
        sp.coo_array,
        sp.bsr_array,
        aslinearoperator,
    ],
)
def test_every_form(rng, backend, form):
    a = rng.normal(size=(90, 140)) * (rng.random((90, 140)) < 0.2)
    check(rf.svd(form(a), 6, tol=0, backend=backend), a, 6, 1e-12, 1e-10)


def test_sparse_plus_low_rank_and_a_warm_start(rng, backend):
    a = rng.normal(size=(150, 200)) * (rng.random((150, 200)) < 0.1)
    left, right = rng.normal(size=(150, 3)), rng.normal(size=(200, 3))
    operator = rf.Observations.from_dense(a, a != 0).entries(float).operator(float, left, right)
    with kernels.use(backend):
        cold = kernels.truncated_svd(operator, 5)
        warm = kernels.truncated_svd(operator, 5, tol=1e-10, max_steps=1, start=cold.v)
    for found in (cold, warm):
        assert found.converged
        check((found.u, found.s, found.v.T), a + left @ right.T, 5, 1e-12, 1e-10)


@pytest.mark.parametrize("factor", [1e-30, 1e-12, 1e12, 1e30])
def test_scale(rng, dtype, factor):
    a = rng.normal(size=(120, 100))
    assert_allclose(rf.svd((a * factor).astype(dtype), 4).s, rf.svd(a, 4).s * factor, rtol=1e-4)


@pytest.mark.parametrize("first", [1.0, 1e9, 1e60])
def test_large_sparse_float64_is_right_whatever_precision_it_works_in(rng, first):
    a = rng.normal(size=(700, 400)) * (rng.random((700, 400)) < 0.5) * np.r_[first, np.ones(399)]
    u, s, vt = rf.svd(sp.csr_array(a), 5)
    assert_allclose(s, np.linalg.svd(a, compute_uv=False)[:5], rtol=2e-5, atol=1e-14 * s[0])
    assert_allclose(u.T @ u, np.eye(5), atol=1e-13)
    assert_array_equal(rf.svd(sp.csr_array(a), 5, n_threads=7).vt, vt)


@pytest.mark.parametrize("tau", [0, 10, 28, 1000])
def test_threshold(rng, backend, tau):
    a = rng.normal(size=(260, 230))
    u, s, vt = np.linalg.svd(a, full_matrices=False)
    found = rf.threshold(sp.csr_array(a), tau, backend=backend)
    assert found.rank == np.count_nonzero(s > tau)
    assert_allclose(found.to_dense(), (u * np.maximum(s - tau, 0)) @ vt, atol=1e-10)


def test_a_huge_sparse_matrix_stays_sparse(backend):
    a = sp.coo_array(([3.0, -4.0, 1.0], ([0, 9, 199_999], [5, 199_999, 7])))
    assert_allclose(rf.svd(a, 2, backend=backend).s, [4, 3])
    with pytest.raises(MemoryError, match="320.0 GB"):
        rf.threshold(a, 2, backend=backend).to_dense()


def test_holes_are_zeros_only_when_told(backend):
    table = np.array([[3.0, np.nan], [np.nan, 4.0]])
    for data in (table, np.ma.masked_invalid(table), rf.Observations.from_dense(table)):
        with pytest.raises(ValueError, match='missing="zero"'):
            rf.svd(data, 1, backend=backend)
        assert_allclose(rf.svd(data, 2, missing="zero", backend=backend).s, [4, 3])


def test_faults_are_named(rng, backend):
    for form in (np.array, sp.csr_array):
        with pytest.raises(ValueError, match=r"A\[1, 0\] is inf"):
            rf.svd(form([[1, 0], [np.inf, 1]]), 1, backend=backend)
    with pytest.raises(ValueError, match="k must be between 0 and 2"):
        rf.svd(np.eye(2), 3, backend=backend)
    with pytest.warns(rf.DataWarning, match="summed"):
        assert rf.svd(sp.coo_array(([1, 2], ([0, 0], [0, 0]))), 1, backend=backend).s == 3


def test_running_out_of_iterations_is_reported(rng):
    with pytest.warns(rf.ConvergenceWarning, match="max_iter"):
        rf.svd(rng.normal(size=(400, 400)), 5, max_iter=2)


@pytest.mark.parametrize("name", SPECTRA)
def test_hard_spectra_of_an_array_that_is_read_once_a_step(name, dtype):
    a = with_spectrum(SPECTRA[name], (4000, 300)).astype(dtype)
    exact = exact_values(a)
    for order in "CF":
        operator = kernels.Operator(np.asarray(a, order=order), a.dtype)
        u, s, v, _, _ = kernels.truncated_svd(operator, 20)
        check_to_full_precision((u, s, v.T), a, 20, exact)


@pytest.mark.parametrize("factor", [1e-25, 1e-5, 1, 1e7, 1e25])
@pytest.mark.parametrize("sparse", [False, True])
def test_a_tall_matrix_with_a_low_rank_term_at_any_scale(rng, dtype, factor, sparse):
    densities = np.repeat([0.03, 0.3], [32_000, 1000])[:, None]  # thin rows, and then full ones
    cells = rng.random((33_000, 70)) * (rng.random((33_000, 70)) < densities)
    a = sp.csr_array(cells * factor, dtype=dtype)
    left, right = (rng.normal(size=(side, 2)).astype(dtype) for side in a.shape)
    left *= factor / 50
    plain = as_operator(a if sparse else a.toarray(), None, None)
    for operator, dense in (
        (plain, a.toarray()),
        (plain._replace(left=left, right=right), a.toarray() + left @ right.T),
    ):
        exact = exact_values(dense)
        for u, s, v, _, _ in on_each_instruction_set(
            partial(kernels.truncated_svd, operator, 3)
        ).values():
            check_to_full_precision((u, s, v.T), dense, 3, exact)


@pytest.mark.parametrize("name", SPECTRA)
def test_hard_spectra_of_a_long_operator(name, dtype):
    """Its blocks are narrow, and so see few copies of a repeated value at a time."""
    values = np.pad(SPECTRA[name], (0, 2100 - len(SPECTRA[name])))
    found = rf.svd(aslinearoperator(sp.diags_array(values.astype(dtype))), 12, tol=0)
    assert_allclose(
        found.s, np.sort(values)[::-1][:12], atol=100 * np.finfo(dtype).eps * values.max()
    )
