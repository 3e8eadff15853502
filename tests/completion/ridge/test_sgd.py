import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rankfill as rf
from problems import error, planted

TABLE, TRUTH = planted((150, 120), 3, observed=0.3, noise=0.5)


@pytest.mark.parametrize(
    ("lam", "options"), [(4, {}), (4, {"bias": True}), (0.1, {"bias": True, "scale_lam": True})]
)
def test_reaches_the_optimum_of_als(lam, options):
    fit, best = (
        rf.sgd(TABLE, 5, lam, tol=1e-5, max_iter=2000, **options),
        rf.als(TABLE, 5, lam, tol=1e-10, **options),
    )
    assert best.objective <= fit.objective < best.objective * (1 + 1e-3)


def test_recovers_a_planted_matrix():
    table, truth = planted((200, 200), 4, observed=0.3)
    assert error(rf.sgd(table, 4, 0).to_dense(), truth) < 1e-8


@pytest.mark.parametrize("svdpp", [False, True])
def test_a_grid_of_many_blocks_gives_the_same_bits_on_any_threads(svdpp):
    table, _ = planted((1500, 1000), 3, observed=0.4, noise=0.5)
    first, *others = (
        rf.sgd(table, 8, 5, bias=True, svdpp=svdpp, max_iter=3, tol=0, n_threads=n)
        for n in (1, 2, 7)
    )
    assert first.history[-1] < first.history[0]
    for other in others:
        assert_array_equal(other.to_dense(), first.to_dense())


def test_divergence_stops_the_run_with_a_finite_fit():
    with pytest.warns(rf.ConvergenceWarning, match="diverged at rate=10000; lower rate"):
        fit = rf.sgd(TABLE, 3, 4, rate=1e4)
    assert fit.n_iter < 5
    assert np.isfinite(fit.to_dense()).all()


def test_svdpp_learns_from_who_rated_what(rng):
    """Two groups watch different films, and disagree on those that both watch."""
    group, shelf = rng.choice([-1, 1], 800), np.repeat([-1, 1, 0], [40, 40, 20])
    truth = np.outer(group, (shelf == 0) * np.resize([-1, 1], 100))
    known = rng.random(truth.shape) < np.where(shelf == 0, 0.1, 0.4 * (group[:, None] == shelf))
    table = np.where(known, truth + rng.normal(0, 0.3, truth.shape), np.nan)
    cells = np.ix_(~known[:, shelf == 0].any(axis=1), shelf == 0)
    plain, plus = (rf.sgd(table, 1, 2, svdpp=svdpp) for svdpp in (False, True))
    assert (
        error(plus.to_dense()[cells], truth[cells])
        < 0.4
        < error(plain.to_dense()[cells], truth[cells])
    )
    assert_allclose(plus.transform(table), plus.fill(), atol=0.1)
