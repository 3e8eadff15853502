"""SciPy's sparse matrices, which are checked before any pass trusts their indices."""

import sys
from typing import Any

import numpy as np

from rankfill import checks, limits


def is_sparse(data: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def checked_sparse(matrix: Any, padding: bool = True) -> Any:
    """SciPy does not check the arrays that a matrix was built from, or that a file gave it.

    Without `padding`, formats that store zeros of their own are refused.
    """
    if not padding and matrix.format in ("bsr", "dia"):
        raise TypeError(
            f"a {matrix.format.upper()} matrix stores zeros as padding, which would count as "
            "observations; give a COO, CSR or CSC matrix that stores only the observed entries"
        )
    m, n = checks.matrix_shape(matrix.shape)
    limits.factor_size((m, n), 0)
    sound: Any
    if matrix.format == "coo":
        sound = all(len(axis) == len(matrix.data) for axis in matrix.coords)
        sound = sound and _within(matrix.row, m) and _within(matrix.col, n)
    elif matrix.format in ("csr", "csc", "bsr"):
        high, wide = getattr(matrix, "blocksize", (1, 1))
        major, minor = (n, m) if matrix.format == "csc" else (m // high, n // wide)
        offsets = matrix.indptr
        sound = (
            offsets.shape == (major + 1,)
            and offsets[0] == 0
            and np.all(offsets[1:] >= offsets[:-1])
        )
        sound = sound and offsets[-1] <= min(len(matrix.indices), len(matrix.data))
        sound = sound and _within(matrix.indices[: offsets[-1]], minor)
    else:
        return checked_sparse(matrix.tocoo())
    if not sound:
        raise ValueError(
            "the sparse matrix is corrupt: its indices are out of range or out of order"
        )
    return matrix


def summed(matrix: Any) -> Any:
    """A checked matrix as CSR or CSC, with one entry for each position."""
    if matrix.format in ("csr", "csc") and matrix.has_canonical_format:
        return matrix
    own = matrix.tocsr(copy=True)
    own.sum_duplicates()
    if matrix.format in ("csr", "csc", "coo") and own.nnz < matrix.nnz:
        warn_of_repeats(matrix.nnz - own.nnz)
    return own


def warn_of_repeats(count: int) -> None:
    checks.warn(
        f"the matrix stores {count:,} positions more than once, and they are summed as SciPy does; "
        "its sum_duplicates() says that this is meant",
        checks.DataWarning,
    )


def _within(indices: Any, size: int) -> bool:
    """Seen as unsigned, a negative index is a huge one."""
    if indices.dtype.kind not in "iu" or indices.ndim != 1:
        return False
    return len(indices) == 0 or int(indices.view(f"u{indices.itemsize}").max()) < size
