"""Files that hold a bare matrix: Matrix Market, .npy and SciPy's .npz."""

from __future__ import annotations

import bz2
import gzip
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from rankfill import checks, limits
from rankfill.checks import Array
from rankfill.files import formats
from rankfill.files.formats import Reading
from rankfill.files.grammar import Grammar
from rankfill.observations import Observations, as_observations
from rankfill.observations.adapters.sparse import checked_sparse, is_sparse

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}


def read_array(path: Path, dense: bool = False) -> Any:
    """An array or a sparse matrix. The sizes that a file declares are checked before they are believed."""
    matrix = {"mtx": _matrix_market, "npy": _npy, "npz": _npz}[formats.kind(path)](path)
    if matrix.ndim != 2:
        raise ValueError(f"{path} holds an array of the shape {matrix.shape}, not a matrix")
    if matrix.dtype.kind not in "biuf":
        kind = "complex" if matrix.dtype.kind == "c" else matrix.dtype
        raise ValueError(f"{path} holds {kind} values, and only real ones can be used")
    if dense and sp.issparse(matrix):
        raise ValueError(f"{path} holds a sparse matrix, and not a table")
    return matrix


def read_observations(path: Path, reading: Reading, duplicates: str) -> Observations:
    """A dense matrix has NaN holes. The stored entries of a sparse one are its observations."""
    matrix, grammar = read_array(path), Grammar(".", reading.missing)

    def marked(values: Array) -> Array:
        values = checks.reals(str(path), values)
        if not reading.missing:
            return values
        return grammar.interpret(values.ravel())[0].reshape(values.shape).astype(values.dtype)

    if not sp.issparse(matrix):
        return as_observations(marked(matrix))
    entries = checked_sparse(matrix, padding=False).tocoo()
    values = marked(entries.data)
    known = ~np.isnan(values)
    return Observations(
        entries.row[known], entries.col[known], values[known], entries.shape, duplicates=duplicates
    )


def write_array(matrix: Any, path: Path) -> None:
    kind = formats.kind(path)
    with _OPENERS.get(path.suffix.lower(), open)(path, "wb") as file:
        if kind == "mtx":
            scipy.io.mmwrite(file, matrix, symmetry="general")
        elif kind == "npy":
            np.save(file, matrix.toarray() if is_sparse(matrix) else matrix)
        else:
            sp.save_npz(file, matrix.tocsr() if is_sparse(matrix) else _every_cell(matrix))


def _every_cell(matrix: Array) -> Any:
    """Zeros are stored too, or they would come back as holes."""
    m, n = matrix.shape
    return sp.csr_array((matrix.ravel(), np.tile(np.arange(n), m), np.arange(m + 1) * n), (m, n))


def _matrix_market(path: Path) -> Any:
    # By name: given an open file, SciPy can abort the process.
    with formats.parsing(path, "Matrix Market"):
        m, n, count, form, _, _ = scipy.io.mminfo(str(path))
    checks.matrix_shape((m, n))
    count = m * n // 2 if form == "array" else count
    if count > path.stat().st_size * (2000 if formats.is_compressed(path) else 1):
        raise ValueError(
            f"{path} declares more entries than it can hold: it is cut short, or damaged"
        )
    limits.require_memory(32 * count, f"the entries of {path}")
    # SciPy warns that the class of its result will change, and either will do.
    with formats.parsing(path, "Matrix Market"), warnings.catch_warnings(action="ignore"):
        return scipy.io.mmread(str(path))


def _npy(path: Path) -> Any:
    with formats.parsing(path, "a NumPy array"):
        mapped = np.lib.format.open_memmap(path, mode="r")  # which fails if the file is too short
    limits.require_memory(3 * mapped.nbytes, str(path))
    return np.array(mapped)


def _npz(path: Path) -> Any:
    with formats.parsing(path, "an .npz archive"), zipfile.ZipFile(path) as archive:
        names = [member.filename.removesuffix(".npy") for member in archive.infolist()]
        limits.require_memory(3 * sum(member.file_size for member in archive.infolist()), str(path))
    if len(names) != 1 and "format" not in names:
        raise ValueError(
            f"{path} is not a SciPy sparse matrix, and holds the arrays {', '.join(names)}"
        )
    with formats.parsing(path, "an .npz archive"):
        if len(names) > 1:
            return sp.load_npz(path)
        with np.load(path) as arrays:
            return arrays[names[0]]
