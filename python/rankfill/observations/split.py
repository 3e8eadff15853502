"""Holding entries out, by a hash that does not depend on their order or on where they are held."""

from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels import Csr
from rankfill.observations.rows import PerRow, Rows

_EXACT_UP_TO = 2**16  # entries; beyond, chance keeps the share within about 0.002


class HashSplit(NamedTuple):
    """An entry is held out if its draw is below the limits of its row and of its column."""

    row_keys: Array
    row_limits: Array
    col_keys: Array
    col_limits: Array

    @classmethod
    def draw(cls, rows: Rows, fraction: float, rng: np.random.Generator) -> HashSplit:
        """About `fraction` of the entries, but never all those of a row or of a column."""
        (m, n), size = rows.shape, len(rows)
        keys, ones = rng.integers(2**64, size=m + n, dtype=np.uint64), np.ones(m + n, np.float32)
        given = PerRow(keys[:m]), PerRow(ones[:m]), keys[m:], ones[m:]
        draws, by_row, by_col = rows.run(_largest, size <= _EXACT_UP_TO, *given)
        if len(draws := draws[draws < 1]):  # those that have weight
            count = min(len(draws) - 1, max(1, round(fraction * len(draws))))
            fraction = float(np.partition(draws, count)[count])
        return cls(
            keys[:m], by_row.clip(0, fraction), keys[m:], by_col.max(axis=0).clip(0, fraction)
        )

    @property
    def T(self) -> HashSplit:
        return HashSplit(*self[2:], *self[:2])

    def split(self, rows: Rows) -> tuple[Rows, ...]:
        """The kept entries, and those held out."""
        return rows.derive(_split, *map(PerRow, self[:2]), *self[2:])


def _largest(csr: Csr, with_draws: bool, *hashes: Array) -> tuple[Array, Array, Array]:
    draws, by_row, by_col = kernels.draw_entries(csr, *hashes)
    return draws if with_draws else np.zeros(0), by_row, by_col[None]


def _split(csr: Csr, *hashes: Array) -> tuple[Csr, Csr]:
    held = kernels.draw_entries(csr, *hashes)[0] < 1
    return kernels.select_entries(csr, ~held), kernels.select_entries(csr, held)
