"""The median of each row, and how far its values lie from that."""

from typing import NamedTuple

import numpy as np

from rankfill.checks import Array
from rankfill.kernels import Csr
from rankfill.observations.entries import Entries


class Medians(NamedTuple):
    """Weights are ignored. Values that equal the median have no distance, and are left out of the last
    three, so that ties cannot make a row look constant."""

    medians: Array
    deviations: Array  # the median distance
    gaps: Array  # the largest ratio of one distance to the next smaller, in their upper quarter
    limits: Array  # a distance inside that gap


def of_rows(entries: Entries) -> Medians:
    return Medians(*entries.by_row.run(_of_block))


def of_values(values: Array) -> Medians:
    """As one row."""
    count = len(values)
    offsets, columns = np.array([0, count], np.int64), np.arange(count, dtype=np.int32)
    return Medians(*_of_block(Csr((1, count), offsets, columns, values)))


def _of_block(csr: Csr) -> tuple[Array, Array, Array, Array]:
    y, rows, counts = csr.y(np.float64), csr.rows(), np.diff(csr.offsets)
    found, used = np.zeros((4, len(counts))), counts > 0
    starts, ends = csr.offsets[:-1][used], csr.offsets[1:][used]
    # Sorting rounds to float32, so a second pass mends the first; and a third makes ties exact.
    for _ in range(2):
        found[0, used] += _sorted_in_rows(y - found[0].take(rows), rows)[(starts + ends - 1) // 2]
    distances = np.abs(y - found[0].take(rows))
    distances -= np.minimum.reduceat(distances, starts).repeat(counts[used])
    distances = _sorted_in_rows(distances, rows)
    first = ends - np.add.reduceat(distances > 0, starts, dtype=np.int64)
    found[1, used] = distances[np.minimum((first + ends - 1) // 2, ends - 1)]

    upper = np.arange(len(y)) >= (ends - (ends - first) // 4).repeat(counts[used])
    ratios = np.divide(distances, np.roll(distances, 1), out=np.ones(len(y)), where=upper)
    found[2, used] = np.maximum.reduceat(ratios, starts)
    at_gap = np.where(ratios == found[2].take(rows), distances, 0)
    found[3, used] = np.maximum.reduceat(at_gap, starts) / np.sqrt(found[2, used])
    return found[0], found[1], found[2], found[3]


def _sorted_in_rows(values: Array, rows: Array) -> Array:
    """Each row's values in ascending order, as rounded to float32, by one sort of 64-bit keys."""
    largest = np.finfo(np.float32).max
    bits = values.clip(-largest, largest).astype(np.float32).view(np.int32)
    # With the magnitude's bits flipped in negative numbers, floats are ordered as integers are.
    keys = (rows.astype(np.int64) << 32) + (bits ^ ((bits >> 31) & 0x7FFFFFFF))
    keys.sort()
    bits = keys.astype(np.int32)
    return np.asarray((bits ^ ((bits >> 31) & 0x7FFFFFFF)).view(np.float32), np.float64)
