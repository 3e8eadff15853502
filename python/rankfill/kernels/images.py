"""Groups of similar patches of a float32 image, whose shape is (height, width, channels).

A patch is `size` pixels square, and is named by its top left corner, as y * width + x in int32.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rankfill.checks import Array
from rankfill.kernels.backend import kernel


@kernel
def match_patches(image: Array, corners: Array, size: int, reach: int, count: int) -> Array:
    """For each corner, in ascending order, itself and the nearest other patches by squared distance.

    Their corners lie within `reach` of it in both directions.
    """
    patches, width = sliding_window_view(image, (size, size), (0, 1)), image.shape[1]
    groups = np.empty((len(corners), count), np.int32)
    for group, (y, x) in zip(groups, zip(*np.divmod(corners, width), strict=True), strict=True):
        top, left = max(y - reach, 0), max(x - reach, 0)
        near = patches[top : y + reach + 1, left : x + reach + 1]
        distances = ((near - patches[y, x]) ** 2).sum(axis=(2, 3, 4))
        distances[y - top, x - left] = -1
        rows, cols = np.divmod(np.argsort(distances, None, kind="stable")[:count], near.shape[1])
        group[:] = np.sort((top + rows) * width + left + cols)
    return groups


@kernel
def shrink_patches(image: Array, groups: Array, size: int, level: float) -> Array:
    """Shrink each group towards low rank, and give each pixel the mean of its estimates, if it has any.

    A singular value s of the group's centred patches is multiplied by 1 - (tau / (tau + s^2))^2, where
    tau is `level` plus 1e-5 of the sum of all s^2. Groups that follow each other should lie close.
    """
    pixels = image.reshape(-1, image.shape[2])
    offsets = np.add.outer(np.arange(size) * image.shape[1], np.arange(size)).ravel()
    sums, counts = np.zeros(pixels.shape), np.zeros((len(pixels), 1))
    for group in groups:
        indices = np.add.outer(group, offsets)
        patches = pixels[indices].reshape(len(group), -1).astype(np.float64)
        u, s, vt = np.linalg.svd(patches - patches.mean(axis=0), full_matrices=False)
        tau = level + 1e-5 * (s @ s)
        shrunk = u * (s * (1 - (tau / (tau + s**2)) ** 2)) @ vt + patches.mean(axis=0)
        np.add.at(sums, indices, shrunk.reshape(*indices.shape, -1))
        np.add.at(counts, indices, 1)
    means = np.where(counts > 0, sums / np.maximum(counts, 1), pixels)
    return means.reshape(image.shape).astype(np.float32)
