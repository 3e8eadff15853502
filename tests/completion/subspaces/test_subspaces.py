import numpy as np
import pytest

import rankfill as rf
from problems import error


def union(rows, k, rank, each, observed, seed=0):
    rng = np.random.default_rng(seed)
    blocks = [rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, each)) for _ in range(k)]
    truth = np.hstack(blocks)
    return np.where(rng.random(truth.shape) < observed, truth, np.nan), truth


def is_pure(clusters, k):
    groups = clusters.reshape(k, -1)
    return np.all(groups == groups[:, :1]) and len(set(groups[:, 0])) == k


@pytest.mark.parametrize("seed", range(10))
def test_a_full_rank_matrix_is_recovered_from_half_its_cells(seed):
    table, truth = union(30, 10, 3, 60, 0.5, seed)
    fit = rf.complete_subspaces(table, 10, 3)
    assert fit.rank == 30
    assert error(fit.fill()[np.isnan(table)], truth[np.isnan(table)]) < 1e-9
    assert is_pure(fit.clusters, 10)


def test_poor_clusters_in_init_do_no_harm():
    table, truth = union(30, 10, 3, 60, 0.5)
    fit = rf.complete_subspaces(table, 10, 3, init=rf.complete_subspaces(table, 1, 1))
    assert error(fit.fill(), truth) < 1e-9


def test_neighbourhoods_work_given_many_columns():
    table, truth = union(30, 4, 3, 2500, 0.6)
    fit = rf.complete_subspaces(table, 4, 3, method="neighbourhoods")
    assert error(fit.fill(), truth) < 1e-6
    assert is_pure(fit.clusters, 4)


def test_a_column_that_fits_every_subspace_is_flagged(tmp_path):
    table, _ = union(8, 5, 2, 60, 0.95)
    table[2:, 7] = np.nan
    with pytest.warns(rf.DataWarning, match="every subspace fits column 7"):
        rf.complete_subspaces(table, 5, 2).save(tmp_path / "model")
    fit = rf.load(tmp_path / "model")
    assert np.flatnonzero(fit.clusters == -1).tolist() == [7]
    with pytest.raises(ValueError, match="full rank"):
        fit.transform(table[:1])
