"""A smooth surface through an image's known pixels, in time that is linear in their number."""

import numpy as np

from rankfill.checks import Array
from rankfill.linalg.conjugate_gradients import conjugate_gradients

_STEPS = 30


def smooth_fill(image: Array, missing: Array) -> Array:
    """Nearly the fill with the least squared Laplacian. Each channel must have a known pixel.

    Iterations spread values only a few pixels, so each scale starts from the fill of half its size.
    """
    if not missing.any():
        return image
    height, width, channels = image.shape
    padding = (0, height % 2), (0, width % 2), (0, 0)
    sums, counts = (
        np.pad(array, padding)
        .reshape(-1, 2, (width + 1) // 2, 2, channels)
        .sum((1, 3), image.dtype)
        for array in (np.where(missing, 0, image), ~missing)
    )
    coarse = smooth_fill(sums / np.maximum(counts, 1), counts == 0)
    start = np.where(missing, coarse.repeat(2, 0).repeat(2, 1)[:height, :width], image)

    def bending(x: Array) -> Array:
        return np.asarray(laplacian(laplacian(x)) * missing)

    return np.asarray(start + conjugate_gradients(bending, -bending(start), np.copy, 1e-3, _STEPS))


def laplacian(x: Array) -> Array:
    result = np.zeros_like(x)
    for target, source in ((result, x), (result.swapaxes(0, 1), x.swapaxes(0, 1))):
        steps = source[1:] - source[:-1]
        target[:-1] += steps
        target[1:] -= steps
    return result
