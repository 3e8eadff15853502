"""A forest as a local average: a row gets the mean values of the training rows that share its leaves."""

from dataclasses import dataclass

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels.tables.forest import LARGEST_VALUE

# Each tree leaves out one fold of the rows. More trees gain under a thousandth.
_TREES = 64
_FOLDS = 4
# Of the rows that a regression tree is grown on. A classification tree goes on until its leaves are pure.
_LEAST_LEAF = 2
_BINS = 255


@dataclass(frozen=True, eq=False)
class Forest:
    """Each tree is grown on a part of the rows, and then all of them are put into its leaves."""

    lows: Array  # of the features, whose ranges are cut into equal bins
    steps: Array
    features: Array
    thresholds: Array
    children: Array
    members: Array  # the leaf of each training row, in each tree

    @classmethod
    def grow(
        cls, x: Array, classes: Array, values: Array, rng: np.random.Generator
    ) -> tuple[Forest, Array]:
        """The targets are as for `kernels.grow_trees`. Also returns the rows that each tree left out."""
        lows, highs = x.min(axis=0), x.max(axis=0)
        steps = np.where(highs > lows, highs - lows, 1) / _BINS
        bins = _binned(x, lows, steps)
        folds = rng.integers(_FOLDS, size=(_TREES // _FOLDS, 1, len(x)), dtype=np.uint8)
        left_out = (folds == np.arange(_FOLDS)[:, None]).reshape(_TREES, len(x))
        whole = np.rint(values * (LARGEST_VALUE / (np.abs(values).max() or 1))).astype(np.int32)
        seed = int(rng.integers(2**62))
        trees = kernels.grow_trees(
            bins,
            classes.astype(np.int32),
            whole,
            ~left_out,
            1 if classes.any() else _LEAST_LEAF,
            seed,
        )
        nodes = int(trees[-1].max()) + 2
        features, thresholds, children = (table[:, :nodes].copy() for table in trees)
        members = kernels.find_leaves(features, thresholds, children, bins)
        return cls(lows, steps, features, thresholds, children, members), left_out

    def average(self, x: Array, values: Array) -> Array:
        """`values` is float32, with a row for each training row."""
        bins = _binned(x, self.lows, self.steps)
        leaves = kernels.find_leaves(self.features, self.thresholds, self.children, bins)
        return np.asarray(kernels.sum_leaf_means(self.members, values, leaves) / len(leaves))

    def left_out_average(self, left_out: Array, values: Array) -> Array:
        """For each training row, without itself, and over the trees that were grown without it."""
        sums = kernels.sum_leaf_means(self.members, values, self.members, left_out)
        return np.asarray(sums / int(left_out[:, 0].sum()))


def _binned(x: Array, lows: Array, steps: Array) -> Array:
    return np.asarray(((x - lows) / steps + 0.5).clip(0, _BINS), np.uint8, order="C")
