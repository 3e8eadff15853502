"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on features of one byte.

Trees are three uint16 tables, with a row for each tree and a column for each node. A row of the data
goes to `children`, or to the node after that if its feature is above the threshold. A leaf has the child 0.
"""

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel
from rankfill.kernels.sparse.select import mix

LARGEST_VALUE = 1023  # so that sums fit in narrow integers; there are under 2^15 rows
_ATTEMPTS = 3  # to split a node


@kernel
def grow_trees(
    bins: Array, classes: Array, values: Array, grown_on: Array, least_leaf: int, seed: int
) -> tuple[Array, Array, Array]:
    """``features, thresholds, children``: a tree on the True rows of each row of `grown_on`.

    A row's target is a vector with its int32 value at its class, and zeros elsewhere. So one class
    gives regression, and values of 1 give Gini's criterion.
    """
    shape = len(grown_on), max(2 * (len(bins) // least_leaf) - 1, 1)
    features, thresholds, children = np.zeros((3, *shape), np.uint16)
    targets = (classes[:, None] == np.unique(classes)) * values[:, None].astype(float)
    by_class = np.argsort(classes, kind="stable")
    for tree, chosen in enumerate(grown_on):
        nodes, tree_seed = [by_class[chosen[by_class]]], _hash(seed + tree)
        for node, rows in enumerate(nodes):
            if len(rows) < 2 * least_leaf or np.all(targets[rows] == targets[rows[0]]):
                continue
            for attempt in range(_ATTEMPTS):
                bits = _hash(tree_seed + node * _ATTEMPTS + attempt)
                if split := _best_split(bins[rows], targets[rows], least_leaf, bits):
                    feature, threshold = split
                    features[tree, node], thresholds[tree, node] = feature, threshold
                    children[tree, node] = len(nodes)
                    above = bins[rows, feature] > threshold
                    nodes += [rows[~above], rows[above]]
                    break
    return features, thresholds, children


def _hash(number: int) -> int:
    return int(mix(np.array([number % 2**64], np.uint64))[0])


def _best_split(bins: Array, targets: Array, least_leaf: int, bits: int) -> tuple[int, int] | None:
    """The thresholds lie midway between two random rows, and a random half of the features competes."""
    size, count = bins.shape
    thresholds = (bins[bits % 2**32 % size].astype(int) + bins[(bits >> 32) % size]) // 2
    above, total = bins > thresholds, targets.sum(axis=0)
    right, right_sums = above.sum(axis=0), above.T @ targets
    left, left_sums = size - right, total - right_sums
    chosen = np.array([_hash(bits + f // 64 * 64) >> f % 64 & 1 for f in range(count)], bool)
    allowed = chosen & (np.minimum(left, right) >= least_leaf)
    # |left sum|^2 / left + |right sum|^2 / right
    scores = np.sum(left_sums**2, axis=1) * right + np.sum(right_sums**2, axis=1) * left
    scores = scores * allowed / np.maximum(left * right, 1)
    if not scores.any():
        return None
    best = int(scores.argmax())
    return best, int(thresholds[best])


@kernel
def find_leaves(features: Array, thresholds: Array, children: Array, bins: Array) -> Array:
    """The node at which each row ends, as trees by rows."""
    trees, rows = np.arange(len(children))[:, None], np.arange(len(bins))
    nodes: Array = np.zeros((len(children), len(bins)), np.uint16)
    while (below := children[trees, nodes]).any():
        above = bins[rows, features[trees, nodes]] > thresholds[trees, nodes]
        np.copyto(nodes, below + above, where=below > 0)
    return nodes


@kernel
def sum_leaf_means(
    members: Array, values: Array, leaves: Array, left_out: Array | None = None
) -> Array:
    """For each row with these `leaves`, the mean float32 `values` of its leaf, summed over the trees.

    `members` has the leaves of the rows of `values`. With `left_out`, the rows are those same ones: each
    is left out of its own leaf, and counts only the trees where `left_out` is True.
    """
    out = np.zeros((leaves.shape[1], values.shape[1]), np.float32)
    for tree, (own, asked) in enumerate(zip(members, leaves, strict=True)):
        counts = np.bincount(own, minlength=int(asked.max(initial=0)) + 1)
        sums = np.zeros((len(counts), values.shape[1]), np.float32)
        np.add.at(sums, own, values)
        if left_out is None:
            out += sums[asked] / np.maximum(counts[asked], 1)[:, None]
        else:
            shares = left_out[tree] / np.maximum(counts[asked] - 1, 1)
            out += (sums[asked] - values) * shares[:, None]
    return out
