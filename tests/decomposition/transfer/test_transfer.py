import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.covariance import MinCovDet
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import rankfill as rf
from bench.transfer import chain_problem, covariance_problem
from problems import error

BUDGETS = {"extra_rank": 1, "edits": 2, "source_rank": 3, "source_edits": 3, "tol": 1e-4}


def grown(rng, noise=0.0, extra=2, spikes=6):
    """A 40 x 30 source of rank 3, and a 90 x 80 target with more directions and spikes."""
    old = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 30))
    truth = np.pad(2 * old, ((0, 50), (0, 50))) + rng.normal(size=(90, extra)) @ rng.normal(
        size=(extra, 80)
    )
    X = truth + noise * rng.normal(size=truth.shape)
    X.flat[rng.choice(X.size, spikes, replace=False)] += 12
    return old, X, truth


@pytest.mark.parametrize("extra", [0, 2, 9])
def test_low_rank_projection_is_the_textbook_formula(rng, backend, extra):
    X, u, v = rng.normal(size=(15, 12)), rng.normal(size=(15, 3)), rng.normal(size=(12, 3))
    left, right = u @ np.linalg.pinv(u), v @ np.linalg.pinv(v)
    p, _, qt = np.linalg.svd((np.eye(15) - left) @ X @ (np.eye(12) - right))
    expected = (left + p[:, :extra] @ p[:, :extra].T) @ X @ (right + qt[:extra].T @ qt[:extra])
    found = rf.anchored_low_rank_projection(X, u, v, extra, backend=backend)
    assert_allclose(found.to_dense(), expected, atol=1e-10)


def test_directions_of_zero_values_are_orthogonal_to_the_anchors():
    found = rf.anchored_low_rank_projection(np.diag([1.0, 0, 0]), np.eye(3, 1), np.eye(3, 1), 2)
    assert_allclose(found.u.T @ found.u, np.eye(3), atol=1e-12)
    assert_allclose(found.to_dense(), np.diag([1, 0, 0]), atol=1e-12)


@given(st.integers(1, 12), st.integers(1, 12), st.floats(0, 1), st.integers(0, 99))
def test_sparse_projection_edits_the_largest_differences(m, n, share, seed):
    rng, count = np.random.default_rng(seed), int(share * m * n)
    X, anchor = rng.normal(size=(m, n)), 3 * rng.normal(size=(m, n)) * (rng.random((m, n)) < 0.3)
    expected, places = anchor.copy(), np.argsort(-np.abs(X - anchor), axis=None)[:count]
    expected.flat[places] = X.flat[places]
    assert_allclose(rf.sparse_edit_projection(X, anchor, count).toarray(), expected, atol=1e-12)


def test_exact_anchors_recover_exactly(rng, backend):
    old, X, truth = grown(rng)
    found = rf.anchored_decomposition(
        X, rf.svd(old, 3), extra_rank=2, edits=6, tol=1e-14, backend=backend
    )
    assert error(found.low_rank.to_dense(), truth) < 2e-13


@pytest.mark.filterwarnings("ignore::rankfill.ConvergenceWarning")
@pytest.mark.parametrize("options", [{}, {"refine": True}, {"symmetric": True}])
def test_the_objective_never_rises(options):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        old, X = (each + each.T for each in (rng.normal(size=(6, 6)), rng.normal(size=(12, 12))))
        found = rf.anchored_decomposition(
            X, old, extra_rank=2, edits=9, source_rank=2, source_edits=2, max_iter=25, **options
        )
        assert np.all(np.diff(found.history) <= 1e-10)
        assert_allclose(found.objective, np.sum((X - found.to_dense()) ** 2))
        if "symmetric" in options:
            assert_allclose(found.to_dense(), found.to_dense().T, atol=1e-10)


def test_refinement_fits_the_blocks_that_the_projection_ignores():
    X, source = np.array([[0, 10, 0], [10, 0, 0.1], [0, 0.1, 1]]), rf.svd([[1.0]], 1)
    plain, refined = (
        rf.anchored_decomposition(X, source, extra_rank=1, edits=0, refine=each)
        for each in (False, True)
    )
    assert plain.objective > 190
    assert refined.objective < 1.1


def test_eigenvalues_are_taken_by_size_or_by_sign():
    X = np.diag([-5.0, 5, 3, 1])
    by_size = rf.anchored_decomposition(X, extra_rank=2, edits=0, symmetric=True)
    by_sign = rf.anchored_decomposition(X, extra_rank=2, edits=0, psd=True)
    assert_allclose(by_size.to_dense(), np.diag([-5, 5, 0, 0]), atol=1e-9)
    assert_allclose(by_sign.to_dense(), np.diag([0, 5, 3, 0]), atol=1e-9)


@pytest.mark.parametrize("noise", [0, 0.01, 0.5])
@pytest.mark.parametrize(("extra", "spikes"), [(0, 0), (2, 6), (5, 40)])
def test_validation_finds_the_budgets(rng, noise, extra, spikes):
    old, X, _ = grown(rng, noise, extra, spikes)
    found = rf.anchored_decomposition(X, old)
    assert (found.rank, found.extra_rank) == (3 + extra, extra)
    assert spikes <= found.edits <= spikes + 2


def test_an_index_map_and_labels_place_the_source(rng):
    old, X, _ = grown(rng, 0.1)
    rows, cols = rng.permutation(90), rng.permutation(80)
    budgets = {"extra_rank": 2, "edits": 6, "source_rank": 3, "source_edits": 1}
    expected = rf.anchored_decomposition(X, old, **budgets).to_dense()[rows][:, cols]
    maps = {"rows": np.argsort(rows)[:40], "cols": np.argsort(cols)[:30]}
    mapped = rf.anchored_decomposition(X[rows][:, cols], old, **maps, **budgets)
    labelled = rf.anchored_decomposition(
        pd.DataFrame(X).iloc[rows, cols], pd.DataFrame(old), **budgets
    )
    assert_allclose([mapped.to_dense(), labelled.to_dense()], [expected] * 2, atol=1e-4)


def test_a_small_exact_source_keeps_its_rank():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        old = rng.normal(size=(10, 3)) @ rng.normal(size=(3, 10))
        assert rf.anchored_decomposition(np.pad(old, (0, 5)), old, extra_rank=0).rank == 3


@pytest.mark.parametrize("factor", [1e-25, 1e25])
def test_scale(rng, dtype, factor):
    old, X, truth = grown(rng)
    found = rf.anchored_decomposition(*((each * factor).astype(dtype) for each in (X, old)))
    assert (found.rank, found.edits) == (5, 6)
    assert error(found.low_rank.to_dense().astype(float) / factor, truth) < 1e-4


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1, np.nan]], {}, r"X\[0, 1\] is nan"),
        (np.eye(3), {"source": rf.svd(np.ones((4, 2)), 1)}, "source has 4 rows"),
        (np.eye(3), {"source": rf.svd(np.ones((2, 2)), 1), "rows": [1, 1]}, "two rows"),
        (np.eye(3), {"source": rf.svd(np.ones((2, 2)), 1), "extra_rank": 3}, "between 0 and 2"),
        (np.tri(3), {"symmetric": True}, "mirror image"),
    ],
)
def test_faults_are_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        rf.anchored_decomposition(X, **options)


def test_transfer_pca_matches_the_reference_errors():
    errors = []
    for seed in range(8):
        source, X, truth, _ = covariance_problem(np.random.default_rng(seed), 100)
        fits = (
            rf.transfer_pca(X, source, **BUDGETS),
            rf.transfer_pca(X, extra_rank=4, edits=5, tol=1e-4),
        )
        errors.append([np.linalg.norm(fit.to_dense() - truth) for fit in fits])
        assert errors[-1][0] < errors[-1][1]
        assert abs(fits[0].noise_variance - 1) < 0.1
    assert_allclose(np.mean(errors, axis=0), [5.24, 7.58], rtol=0.15)


def test_transfer_pca_takes_a_robust_covariance(rng):
    source, X, truth, _ = covariance_problem(rng, 400)
    X[:10] += 30 * rng.normal(size=(10, 50))
    robust = rf.transfer_pca(covariance=MinCovDet(random_state=0).fit(X), source=source)
    assert (
        error(robust.to_dense(), truth)
        < 0.4
        < error(rf.transfer_pca(X, source, **BUDGETS).to_dense(), truth)
    )
    assert robust.transform(X).shape == (400, robust.rank)


@pytest.mark.filterwarnings("ignore::rankfill.DataWarning")
def test_transitions_match_the_reference_errors():
    errors = []
    for seed in range(6):
        source, seen, truth = chain_problem(np.random.default_rng(seed), 2000)
        fits = (
            rf.estimate_transitions(counts=seen, source_counts=source, **BUDGETS),
            rf.estimate_transitions(counts=seen, extra_rank=4, edits=5, refine=False, tol=1e-4),
        )
        mass = truth.sum(axis=1, keepdims=True)
        errors.append([np.abs(mass * fit.matrix - truth).sum() / 2 for fit in fits])
        for fit in fits:
            assert fit.matrix.min() >= 0
            assert_allclose(fit.matrix.sum(axis=1), 1)
    assert_allclose(np.mean(errors, axis=0), [0.084, 0.160], rtol=0.25)


def test_trajectories_and_counts_agree(rng):
    paths = [list(rng.choice(["007", "7", "NA"], size)) for size in (300, 1, 0, 200)]
    steps = pd.DataFrame([pair for path in paths for pair in zip(path, path[1:], strict=False)])
    chain = rf.estimate_transitions(paths)
    assert list(chain.states) == ["007", "7", "NA"]
    assert_array_equal(chain, rf.estimate_transitions(counts=pd.crosstab(steps[0], steps[1])))
    assert_array_equal(chain, rf.estimate_transitions([*paths[0], None, *paths[3]]))
    assert_allclose(chain.stationary @ chain.matrix, chain.stationary)
    assert list(rf.estimate_transitions(rng.choice(["7", "new"], 99), chain).states) == [
        *chain.states,
        "new",
    ]


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([[0, 50], [50, 0]], "period 2"),
        ([[90, 1], [0, 90]], "cannot be reached"),
        (np.eye(3), "reached"),
    ],
)
def test_a_chain_that_is_not_ergodic_warns(counts, message):
    with pytest.warns(rf.DataWarning, match=message):
        chain = rf.estimate_transitions(counts=counts)
    assert not chain.ergodic
    assert_allclose(chain.matrix.sum(axis=1), 1)


def test_a_square_array_is_ambiguous():
    with pytest.raises(ValueError, match="counts="):
        rf.estimate_transitions(np.ones((3, 3)))


def test_a_rare_state_keeps_what_its_counts_show():
    chain = rf.estimate_transitions(counts=[[4895, 16, 7], [20, 30, 3], [3, 7, 19]])
    assert_allclose(chain.matrix[2], np.array([3, 7, 19]) / 29, atol=0.1)


def test_a_state_that_is_never_left_is_absorbing():
    with pytest.warns(rf.DataWarning, match="'end' is entered, and never left"):
        chain = rf.estimate_transitions([("a", "b", "end"), ("b", "a", "a", "end")] * 50)
    assert chain.matrix[2].tolist() == [0, 0, 1]


def test_the_covariance_is_positive(rng):
    Z = scale(load_breast_cancer().data)[rng.permutation(569)]
    assert np.linalg.eigvalsh(rf.transfer_pca(Z[:40], Z[40:, :20], tol=1e-4).covariance())[0] > 0
