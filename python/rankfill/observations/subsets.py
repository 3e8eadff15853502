"""Taking some of a CSR's entries or rows."""

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels import Csr


def with_weight(csr: Csr) -> tuple[Csr]:
    return (kernels.select_entries(csr, csr.w(csr.values.dtype) > 0),)


def select_rows(csr: Csr, rows: Array) -> Csr:
    """The given rows, in that order."""
    counts = csr.offsets[rows + 1] - csr.offsets[rows]
    offsets, kept = runs(csr.offsets[rows], counts)
    weights = None if csr.weights is None else csr.weights[kept]
    return Csr(
        (len(rows), csr.shape[1]),
        offsets,
        csr.columns[kept],
        csr.values[kept],
        weights,
        csr.shift,
        csr.scale,
    )


def runs(starts: Array, counts: Array) -> tuple[Array, Array]:
    """The offsets, and the positions, of the given runs laid end to end."""
    offsets = np.append(0, np.cumsum(counts))
    return offsets, np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])
