"""Passes that treat each entry by itself: drawing lots, copying a choice, and checking a stored CSR."""

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel
from rankfill.kernels.sparse.csr import Csr


def mix(z: Array) -> Array:
    """The SplitMix64 generator's value at each position."""
    z = (z + 1) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return np.asarray(z ^ (z >> 31))


@kernel
def draw_entries(
    csr: Csr, row_keys: Array, row_limits: Array, col_keys: Array, col_limits: Array
) -> tuple[Array, Array, Array]:
    """A uniform float32 below 1 for each entry, and the largest of each row and of each column.

    It follows from the uint64 keys of the entry's row and column alone. It becomes 1 if it reaches the
    limit of either, or if the entry has no weight.
    """
    rows, cols = csr.rows(), csr.columns
    draws = (mix(row_keys[rows] + col_keys[cols]) >> 40).astype(np.float32) / np.float32(2**24)
    draws[(draws >= np.minimum(row_limits[rows], col_limits[cols])) | (csr.w(float) == 0)] = 1
    by_row, by_col = (np.zeros(size, np.float32) for size in csr.shape)
    np.maximum.at(by_row, rows, draws)
    np.maximum.at(by_col, cols, draws)
    return draws, by_row, by_col


@kernel
def select_entries(csr: Csr, keep: Array) -> Csr:
    """The entries on which `keep` is True."""
    kept = np.flatnonzero(keep)
    return csr._replace(
        offsets=np.searchsorted(kept, csr.offsets).astype(np.int64),
        columns=csr.columns[kept],
        values=csr.values[kept],
        weights=None if csr.weights is None else csr.weights[kept].astype(csr.values.dtype),
    )


@kernel
def fingerprint(csr: Csr, transposed: bool) -> int:
    """A hash of the entries that is the same in both orders. Positions out of order are a ValueError."""
    if csr.offsets[0] != 0 or np.any(csr.offsets[1:] < csr.offsets[:-1]):
        raise ValueError("the positions are out of order")
    rows, cols = csr.rows().astype(np.uint64), csr.columns.astype(np.uint64)
    indices = rows << 32 | cols
    if np.any(cols >= csr.shape[1]) or np.any(indices[1:] <= indices[:-1]):
        raise ValueError("the positions are out of order")
    hashes = mix(cols << 32 | rows if transposed else indices)
    for field in (csr.values, csr.weights):
        if field is not None:
            hashes = mix(hashes ^ field.astype(np.float64).view(np.uint64))
    return int(hashes.sum())
