import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import corrupted, error

either = pytest.mark.parametrize("rank", [None, 3], ids=["pursuit", "projections"])


@either
@pytest.mark.parametrize("shape", [(120, 100), (60, 400), (600, 60)])
def test_exact_recovery(rank, shape, backend, dtype):
    X, truth, errors = corrupted(shape, 3)
    found = rf.robust_pca(X.astype(dtype), rank, backend=backend)
    assert found.converged
    assert (found.rank, found.low_rank.u.dtype, found.sparse.dtype) == (3, dtype, dtype)
    assert error(found.low_rank.to_dense(), truth) < (1e-6 if dtype == np.float64 else 2e-5)
    assert_array_equal(found.sparse.toarray() != 0, errors != 0)
    assert_allclose(found.to_dense(), X, atol=1e-3)
    assert_allclose(found.low_rank.vt @ found.low_rank.vt.T, np.eye(3), atol=1e-5)


@either
def test_holes_are_filled_and_are_not_errors(rank, rng):
    X, truth, errors = corrupted((150, 150), 3)
    holes = rng.random(X.shape) < 0.4
    found = rf.robust_pca(np.where(holes, np.nan, X), rank)
    assert error(found.low_rank.to_dense(), truth) < 2e-6
    assert_array_equal(found.sparse.toarray() != 0, (errors != 0) & ~holes)
    masked = rf.robust_pca(np.ma.array(np.where(holes, 1e30, X), mask=holes), rank)
    assert_array_equal(masked.low_rank.s, found.low_rank.s)


@pytest.mark.parametrize("mu", [None, 0.4])
@pytest.mark.parametrize("holes", [0, 0.2])
def test_pursuit_reaches_the_optimum_of_a_convex_solver(rng, mu, holes):
    Y, known = rng.standard_normal((10, 11)), rng.random((10, 11)) >= holes
    L, S = cp.Variable(Y.shape), cp.Variable(Y.shape)
    penalty, rest = cp.normNuc(L) + 0.25 * cp.sum(cp.abs(S)), cp.multiply(known, L + S - Y)
    goal = cp.Minimize(mu * penalty + cp.sum_squares(rest) / 2 if mu else penalty)
    best = cp.Problem(goal, [] if mu else [rest == 0]).solve(solver="CLARABEL")
    found = rf.robust_pca(np.where(known, Y, np.nan), lam=0.25, mu=mu)
    own = found.low_rank.s.sum() + 0.25 * abs(found.sparse).sum()
    own = mu * own + np.sum((known * (found.to_dense() - Y)) ** 2) / 2 if mu else own
    assert_allclose([found.objective, own], best, rtol=1e-6 if mu else 2e-5)


@pytest.mark.parametrize(("options", "limit"), [({"rank": 3}, 0.002), ({"noise": 0.01}, 0.005)])
def test_dense_noise(rng, options, limit):
    X, truth, errors = corrupted((150, 150), 3)
    found = rf.robust_pca(X + 0.01 * rng.standard_normal(X.shape), **options)
    assert error(found.low_rank.to_dense(), truth) < limit
    assert_array_equal(abs(found.sparse.toarray()) > 0.1, errors != 0)


@pytest.mark.parametrize(
    "trouble", ["rank too high", "ill-conditioned", "units", "many errors", "rows of errors"]
)
def test_projections_need_no_tuning(rng, trouble):
    X, truth, errors = corrupted((200, 150), 4, 0.25 if trouble == "many errors" else 0.05)
    if trouble == "ill-conditioned":
        u, s, vt = rf.svd(truth, 4)
        truth = u * s * [1, 0.1, 0.01, 0.001] @ vt
    if trouble == "units":
        truth = truth * np.exp(rng.standard_normal(150))
    X = truth + errors
    if trouble == "rows of errors":
        X[:2] = 100 * rng.standard_normal((2, 150))
    found = rf.robust_pca(X, 8 if trouble == "rank too high" else 4)
    assert error(found.low_rank.to_dense()[2:], truth[2:]) < 2e-6


@either
def test_one_enormous_error_changes_nothing(rank):
    X, truth, _ = corrupted((100, 100), 3)
    X[5, 5] = 1e30
    assert error(rf.robust_pca(X, rank).low_rank.to_dense(), truth) < 1e-6


@either
@pytest.mark.parametrize("factor", [1e-12, 1e12, 1e-25])
def test_scale(rank, dtype, factor):
    X, truth, _ = corrupted((100, 100), 3)
    found = rf.robust_pca((X * factor).astype(dtype), rank)
    assert error(found.low_rank.to_dense().astype(float) / factor, truth) < 2e-5


@either
def test_same_bits_for_any_layout_and_thread_count(rank):
    X = corrupted((400, 300), 3)[0]
    X.setflags(write=False)
    first = rf.robust_pca(X, rank, n_threads=1)
    for other in (rf.robust_pca(X, rank, n_threads=7), rf.robust_pca(pd.DataFrame(X), rank)):
        assert_array_equal(other.to_dense(), first.to_dense())


@pytest.mark.parametrize("rank", [None, 0, 1])
@pytest.mark.parametrize(
    "X", [np.zeros((4, 3)), [[2.0]], [[1.0, 2, 3]], np.ones((6, 5)), np.eye(5)]
)
def test_degenerate_matrices_add_up(X, rank):
    found = rf.robust_pca(X, rank)
    assert found.converged
    if rank == 0:  # each cell is a gross error, or is left as noise
        assert found.rank == 0
        assert np.all((found.to_dense() == X) | (found.to_dense() == 0))
    else:
        assert_allclose(found.to_dense(), X, atol=1e-5)


@either
def test_stopping_early_is_reported(rank):
    X, steps = corrupted((100, 100), 3)[0], []
    with pytest.warns(rf.ConvergenceWarning, match="max_iter=2"):
        assert not rf.robust_pca(X, rank, max_iter=2).converged
    assert (
        rf.robust_pca(X, rank, max_iter=4, tol=0, callback=steps.append).n_iter == len(steps) == 4
    )


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, np.inf]], {}, r"X\[0, 1\] is inf"),
        ([[np.nan]], {}, "no observed entry"),
        (np.ones((0, 3)), {}, "empty"),
        (np.eye(3), {"rank": 4}, "between 0 and 3"),
        (np.eye(3), {"rank": 1, "noise": 1}, "noise is for pursuit"),
        (np.eye(3), {"lam": 0}, "lam must be positive"),
    ],
)
def test_faults_are_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        rf.robust_pca(X, **options)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_blocks_are_structure_and_not_errors(rng, noise):
    blocks = np.kron(np.eye(8), np.ones((30, 20)))
    found = rf.robust_pca(blocks + noise * rng.normal(size=blocks.shape), 8)
    assert error(found.low_rank.to_dense(), blocks) < 0.01


@pytest.mark.parametrize("orders", [3, 6])
def test_clean_columns_of_many_sizes(orders):
    truth = corrupted((200, 100), 3)[1] * np.logspace(-orders, 0, 100)
    assert error(rf.robust_pca(truth, 3).low_rank.to_dense(), truth) < 1e-6


def test_float32_around_a_large_offset():
    X, truth, errors = corrupted((200, 100), 3)
    found = rf.robust_pca((X + 1e6).astype(np.float32), 4)
    assert_array_equal(found.sparse.toarray() != 0, errors != 0)
    assert error(found.low_rank.to_dense() - 1e6, truth) < 0.08


def test_what_may_mislead_gets_a_warning(rng):
    with pytest.warns(rf.DataWarning, match="sparse part holds"):
        rf.robust_pca(rng.normal(size=(40, 40)))
    with pytest.warns(rf.DataWarning, match="no entry in column 1: L is zero"):
        rf.robust_pca(np.ones((5, 9)) * np.where(np.arange(9) == 1, np.nan, 1), 1)


@pytest.mark.parametrize("form", ["%.2f", "%.5f", "%.4g"])
@pytest.mark.parametrize("holes", [0, 0.1])
def test_a_rounded_table_splits_like_the_clean_one(rng, form, holes):
    truth = rng.normal(size=(160, 4)) @ rng.normal(size=(4, 120))
    clean = truth + (rng.random(truth.shape) < 0.05) * rng.choice([-9, 9], truth.shape)
    clean[rng.random(truth.shape) < holes] = np.nan
    rounded = np.char.mod(form, clean).astype(float)
    found, expected = rf.robust_pca(rounded), rf.robust_pca(clean)
    assert (found.converged, found.rank, found.sparse.nnz) == (True, 4, expected.sparse.nnz)
    assert np.abs(found.low_rank.to_dense() - truth).max() < 2 * np.nanmax(np.abs(rounded - clean))


@pytest.mark.parametrize("seed", range(5))
def test_exact_whole_numbers_are_not_taken_for_rounded_ones(seed):
    rng = np.random.default_rng(seed)
    truth = np.outer(np.arange(15.0, 55), np.arange(15.0, 55))
    holed = np.where(rng.random(truth.shape) < 0.2, np.nan, truth)
    assert np.abs(rf.robust_pca(holed).low_rank.to_dense() - truth).max() < 0.01
    truth = rng.integers(0, 31, (100, 3)) @ rng.integers(0, 31, (3, 100))
    errors = (rng.random(truth.shape) < 0.05) * rng.choice([-1, 1], truth.shape)
    assert np.abs(rf.robust_pca(truth + errors).sparse.toarray() - errors).max() < 0.01
