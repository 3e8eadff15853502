"""Inpainting by low rank over groups of similar patches."""

import math
from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.applications.images.smooth_fill import laplacian, smooth_fill
from rankfill.checks import Array
from rankfill.iteration import Progress

_REACH = 10  # of the search for similar patches
_TILE = 64  # groups are taken by squares of this width, which stay in the cache
_LAST_NOISE = 0.006  # as a share of the image's range
# The patches and the smooth fill err in different ways, and in grainy photos the smooth one is nearer.
_SMOOTH_SHARE = 0.25


class Schedule(NamedTuple):
    """The settings of one run of shrinking."""

    rounds: int
    size: int  # of a patch
    members: int  # of a group
    first_noise: float
    momentum: float


# Where there are several schedules, their results are averaged.
QUALITIES = {
    "fast": [Schedule(8, 9, 32, 0.06, 0.85)],
    "default": [Schedule(24, 9, 32, 0.08, 0.8)],
    "best": [
        Schedule(40, 6, 32, 0.07, 0.7),
        Schedule(24, 9, 32, 0.08, 0.8),
        Schedule(50, 12, 48, 0.1, 0.8),
    ],
}


def fill_by_patches(
    image: Array, missing: Array, schedules: list[Schedule], progress: Progress
) -> Array:
    """`image` is float32, with a range of about 1."""
    filled = np.ascontiguousarray(smooth_fill(image, missing))
    # In a very smooth image, the usual noise would erase what detail there is.
    roughness = math.sqrt(np.mean(laplacian(filled)[~missing] ** 2, dtype=np.float64))
    unit = min(1.0, max((roughness / 0.03) ** 1.5, 0.05))
    effort = 0.36 + _crowding(missing) + 2 * max(roughness - 0.15, 0)
    schedules = [_shortened(schedule, effort) for schedule in schedules]
    values = np.mean(
        [_run(filled, missing, schedule, unit, progress) for schedule in schedules], axis=0
    )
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


def _shortened(schedule: Schedule, effort: float) -> Schedule:
    """Lone holes in a photo start near their end, so they need fewer rounds, noise and momentum."""
    share = min(1.0, max(effort, 8 / schedule.rounds))
    return schedule._replace(
        rounds=round(schedule.rounds * share),
        first_noise=schedule.first_noise * math.sqrt(share),
        momentum=schedule.momentum * share**0.2,
    )


def _run(
    start: Array, missing: Array, schedule: Schedule, unit: float, progress: Progress
) -> Array:
    """The missing values. Each round shrinks the groups as if they held some noise, less each time."""
    height, width, channels = start.shape
    size = min(schedule.size, height, width)
    count = min(
        schedule.members, math.prod(min(_REACH, length - size) + 1 for length in (height, width))
    )
    current, ahead, holes = start.copy(), start.copy(), np.flatnonzero(missing)
    incomplete, values = _touching(np.asarray(missing.any(axis=2)), size), start.ravel()[holes]
    # The square of the largest singular value of a group of unit noise.
    noise_energy = (math.sqrt(size * size * channels) + math.sqrt(count)) ** 2
    for step, noise in enumerate(np.geomspace(schedule.first_noise, _LAST_NOISE, schedule.rounds)):
        if step % 2 == 0:
            current.ravel()[holes] = values
            corners = _reference_patches(incomplete, max(size - 1, 1), step // 2, width)
            groups = kernels.match_patches(current, corners, size, _REACH, count)
        shrunk = kernels.shrink_patches(
            ahead, groups, size, float(noise_energy * (unit * noise) ** 2)
        )
        last, values = values, shrunk.ravel()[holes]
        ahead.ravel()[holes] = values + schedule.momentum * (values - last)
        progress.advance(f"round {step + 1} of {schedule.rounds}")
    return np.asarray(values)


def _touching(marked: Array, size: int) -> Array:
    """For each corner, whether its patch has a marked pixel."""
    totals = np.pad(marked.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32), (1, 0))
    bands = totals[size:] - totals[:-size]
    return np.asarray(bands[:, size:] > bands[:, :-size])


def _reference_patches(incomplete: Array, spacing: int, step: int, width: int) -> Array:
    """A grid of patches that covers every missing pixel, and that moves from one step to the next."""
    ys, xs = (
        np.unique(np.r_[0, round(shift) % spacing : length : spacing, length - 1])
        for length, shift in zip(
            incomplete.shape, (0.38 * step * spacing, 0.57 * step * spacing), strict=True
        )
    )
    rows, cols = np.nonzero(incomplete[np.ix_(ys, xs)])
    y, x = ys[rows], xs[cols]
    return np.asarray(y * width + x, np.int32)[np.lexsort((x // _TILE, y // _TILE))]
