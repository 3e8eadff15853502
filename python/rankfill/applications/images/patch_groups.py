"""Inpainting by low rank over groups of similar patches."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.applications.images.smooth_fill import laplacian, smooth_fill
from rankfill.checks import Array
from rankfill.iteration import Progress

_REACH = 10  # of the search for similar patches
_TILE = 64  # groups are taken by squares of this side, which stay in the cache
_LAST_NOISE = 0.006  # as a share of the image's range
# The patches and the smooth fill err in different ways, and in grainy photos the smooth one is nearer.
_SMOOTH_SHARE = 0.25


class Run(NamedTuple):
    rounds: int
    size: int  # of a patch
    members: int  # of a group
    first_noise: float
    momentum: float


# Where there are several runs, they are averaged.
QUALITIES = {
    "fast": [Run(8, 9, 32, 0.06, 0.85)],
    "default": [Run(24, 9, 32, 0.08, 0.8)],
    "best": [Run(40, 6, 32, 0.07, 0.7), Run(24, 9, 32, 0.08, 0.8), Run(50, 12, 48, 0.1, 0.8)],
}


def fill_by_patches(image: Array, missing: Array, runs: list[Run], progress: Progress) -> Array:
    """`image` is float32, with a range of about 1."""
    filled = np.ascontiguousarray(smooth_fill(image, missing))
    # In a very smooth image, the usual noise would drown what detail there is.
    roughness = math.sqrt(np.mean(laplacian(filled)[~missing] ** 2, dtype=np.float64))
    unit = min(1.0, max((roughness / 0.03) ** 1.5, 0.05))
    effort = 0.36 + _crowding(missing) + 2 * max(roughness - 0.15, 0)
    runs = [_shortened(run, effort) for run in runs]
    values = np.mean([_run(filled, missing, run, unit, progress) for run in runs], axis=0)
    progress.close()
    filled[missing] = values + _SMOOTH_SHARE * (filled[missing] - values)
    return filled


def _crowding(missing: Array) -> float:
    """The share of the missing values whose neighbour below, or to the right, is missing too.

    One wide hole makes it 1, however many lone ones there are.
    """
    if not _touching(np.asarray(~missing.any(axis=2)), min(5, *missing.shape[:2])).all():
        return 1.0
    pairs = missing[1:] & missing[:-1], missing[:, 1:] & missing[:, :-1]
    return float(max(map(np.count_nonzero, pairs)) / np.count_nonzero(missing))


def _shortened(run: Run, effort: float) -> Run:
    """Lone holes in a photo start near their end, so they need fewer rounds, noise and momentum."""
    share = min(1.0, max(effort, 8 / run.rounds))
    return run._replace(
        rounds=round(run.rounds * share),
        first_noise=run.first_noise * math.sqrt(share),
        momentum=run.momentum * share**0.2,
    )


def _run(start: Array, missing: Array, run: Run, unit: float, progress: Progress) -> Array:
    """The missing values. Each round shrinks the groups as if they held some noise, less each time."""
    height, width, channels = start.shape
    size = min(run.size, height, width)
    count = min(run.members, math.prod(min(_REACH, side - size) + 1 for side in (height, width)))
    current, ahead, places = start.copy(), start.copy(), np.flatnonzero(missing)
    wanting, values = _touching(np.asarray(missing.any(axis=2)), size), start.ravel()[places]
    # The square of the largest singular value of a group of unit noise.
    edge = (math.sqrt(size * size * channels) + math.sqrt(count)) ** 2
    for turn, noise in enumerate(np.geomspace(run.first_noise, _LAST_NOISE, run.rounds)):
        if turn % 2 == 0:
            current.ravel()[places] = values
            corners = _leaders(wanting, max(size - 1, 1), turn // 2, width)
            groups = kernels.match_patches(current, corners, size, _REACH, count)
        shrunk = kernels.shrink_patches(ahead, groups, size, float(edge * (unit * noise) ** 2))
        last, values = values, shrunk.ravel()[places]
        ahead.ravel()[places] = values + run.momentum * (values - last)
        progress.advance(f"round {turn + 1} of {run.rounds}")
    return np.asarray(values)


def _touching(marked: Array, size: int) -> Array:
    """For each corner, whether its patch has a marked pixel."""
    totals = np.pad(marked.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32), (1, 0))
    bands = totals[size:] - totals[:-size]
    return np.asarray(bands[:, size:] > bands[:, :-size])


def _leaders(wanting: Array, spacing: int, turn: int, width: int) -> Array:
    """A grid of patches that covers every missing pixel, and that moves from turn to turn."""
    ys, xs = (
        np.unique(np.r_[0, round(shift) % spacing : side : spacing, side - 1])
        for side, shift in zip(
            wanting.shape, (0.38 * turn * spacing, 0.57 * turn * spacing), strict=True
        )
    )
    rows, cols = np.nonzero(wanting[np.ix_(ys, xs)])
    y, x = ys[rows], xs[cols]
    return np.asarray(y * width + x, np.int32)[np.lexsort((x // _TILE, y // _TILE))]
