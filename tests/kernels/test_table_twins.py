import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from extensions import compare
from rankfill import kernels


def precision_matrix(rng, width):
    root = rng.normal(size=(width, 2 * width))
    return root @ root.T / width


@pytest.mark.parametrize(("count", "width"), [(0, 3), (5, 0), (1100, 6), (30, 40)])
def test_condition_rows(rng, count, width):
    cells = np.where(rng.random((count, width)) < 0.3, np.nan, rng.normal(size=(count, width)))
    cells[:2], precision = np.nan, precision_matrix(rng, width)
    compare(kernels.condition_rows, cells, precision, rtol=1e-10)
    more = rng.normal(size=cells.shape), rng.normal(size=width)
    compare(kernels.condition_rows, cells, precision, *more, rtol=1e-10)


def test_draws_have_the_conditional_mean_and_covariance(rng):
    covariance, direction = precision_matrix(rng, 3), np.array([1.0, -2.0, 5.0])
    cells = np.tile([np.nan, np.nan, 2.0], (40_000, 1))
    noise = rng.normal(size=cells.shape)
    variances = kernels.condition_rows(cells, np.linalg.inv(covariance), noise, direction)
    slopes = covariance[:2, 2] / covariance[2, 2]
    left = covariance[:2, :2] - np.outer(slopes, covariance[2, :2])
    assert_allclose(cells[:, :2].mean(axis=0), 2 * slopes, atol=0.03)
    assert_allclose(np.cov(cells[:, :2].T), left, atol=0.06)
    assert_allclose(variances, direction[:2] @ left @ direction[:2])


@pytest.mark.parametrize(
    ("count", "width", "classes"), [(1, 1, 1), (9, 0, 1), (150, 3, 1), (90, 70, 5), (1200, 2, 2)]
)
def test_forests(rng, count, width, classes):
    bins = rng.integers(256, size=(count, width), dtype=np.uint8)
    bins[:, ::2] //= 100
    codes = rng.integers(classes, size=count, dtype=np.int32)
    values = (
        rng.integers(-1023, 1024, count, np.int32) if classes == 1 else np.full_like(codes, 1023)
    )
    grown_on, least = rng.random((3, count)) < 0.6, 1 + count // 100
    compare(kernels.grow_trees, bins, codes, values, grown_on, least, 2**62)
    trees = kernels.grow_trees(bins, codes, values, grown_on, least, 7)
    compare(kernels.find_leaves, *trees, bins)
    leaves, outputs = kernels.find_leaves(*trees, bins), rng.random((count, 3), np.float32)
    compare(kernels.sum_leaf_means, leaves, outputs, leaves[:, :5].copy(), rtol=1e-5)
    compare(kernels.sum_leaf_means, leaves, outputs, leaves, ~grown_on, rtol=1e-5)


def test_trees_find_the_one_feature_that_matters(rng):
    bins = rng.integers(256, size=(600, 20), dtype=np.uint8)
    above, ones = (bins[:, 17] > 100).astype(np.int32), np.ones(600, np.int32)
    trees = kernels.grow_trees(bins, above, ones, np.ones((8, 600), bool), 1, 0)
    leaves = kernels.find_leaves(*trees, bins)
    votes = kernels.sum_leaf_means(leaves, above[:, None].astype(np.float32), leaves)
    assert_array_equal(votes[:, 0] > 4, above)
    assert np.mean(trees[0][trees[2] > 0] == 17) > 3 / 20


def test_a_tree_that_leads_outside_itself_is_refused():
    none, bins = np.zeros((1, 3), np.uint16), np.zeros((2, 1), np.uint8)
    for features, children in ((none, [2, 0, 0]), (none, [1, 1, 0]), (none + 1, [1, 0, 0])):
        with pytest.raises(ValueError, match="outside itself"):
            kernels.find_leaves(features, none, np.array([children], np.uint16), bins)
