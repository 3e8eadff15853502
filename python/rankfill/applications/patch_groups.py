"""Inpainting by low rank over groups of similar patches."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.applications.smooth_fill import smooth_fill
from rankfill.checks import Array
from rankfill.iteration import Progress

_SIZE, _SPACING = 9, 8  # of a patch, and between the patches that lead groups
_REACH = 10  # of the search for similar patches
_TILE = 64  # groups are taken by squares of this side, which stay in the cache
_LAST_NOISE = 0.006  # as a share of the image's range
# The patches and the smooth fill err in different ways, and in grainy photos the smooth one is nearer.
_SMOOTH_SHARE = 0.25


class Effort(NamedTuple):
    rounds: int
    members: int  # of a group
    first_noise: float
    momentum: float


EFFORTS = {
    "fast": Effort(8, 32, 0.06, 0.85),
    "default": Effort(24, 32, 0.08, 0.8),
    "best": Effort(60, 48, 0.1, 0.7),
}


def fill_by_patches(image: Array, missing: Array, effort: Effort, progress: Progress) -> Array:
    """`image` is float32, with a range of about 1. Each round shrinks the groups as if they held some
    noise, less each time, and puts the known pixels back."""
    height, width, channels = image.shape
    size = min(_SIZE, height, width)
    count = min(effort.members, math.prod(min(_REACH, side - size) + 1 for side in (height, width)))
    smooth = np.ascontiguousarray(smooth_fill(image, missing))
    current, ahead, places = smooth.copy(), smooth.copy(), np.flatnonzero(missing)
    wanting, values = _touching(np.asarray(missing.any(axis=2)), size), smooth.ravel()[places]
    # The square of the largest singular value of a group of unit noise.
    edge = (math.sqrt(size * size * channels) + math.sqrt(count)) ** 2
    for turn, noise in enumerate(np.geomspace(effort.first_noise, _LAST_NOISE, effort.rounds)):
        if turn % 2 == 0:
            current.ravel()[places] = values
            corners = _leaders(wanting, min(_SPACING, size), turn // 2, width)
            groups = kernels.match_patches(current, corners, size, _REACH, count)
        shrunk = kernels.shrink_patches(ahead, groups, size, float(edge * noise**2))
        last, values = values, shrunk.ravel()[places]
        ahead.ravel()[places] = values + effort.momentum * (values - last)
        progress.advance(f"round {turn + 1} of {effort.rounds}")
    progress.close()
    current.ravel()[places] = values + _SMOOTH_SHARE * (smooth.ravel()[places] - values)
    return current


def _touching(missing: Array, size: int) -> Array:
    """For each corner, whether its patch has a missing pixel."""
    totals = np.pad(missing.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32), (1, 0))
    bands = totals[size:] - totals[:-size]
    return np.asarray(bands[:, size:] > bands[:, :-size])


def _leaders(wanting: Array, spacing: int, turn: int, width: int) -> Array:
    """A grid of patches that covers every missing pixel, and that moves from turn to turn."""
    ys, xs = (
        np.unique(np.r_[0, shift % spacing : side : spacing, side - 1])
        for side, shift in zip(wanting.shape, (3 * turn, 5 * turn + turn // 2), strict=True)
    )
    rows, cols = np.nonzero(wanting[np.ix_(ys, xs)])
    y, x = ys[rows], xs[cols]
    return np.asarray(y * width + x, np.int32)[np.lexsort((x // _TILE, y // _TILE))]
