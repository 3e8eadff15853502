"""Files that hold a bare matrix: Matrix Market, .npy and SciPy's .npz."""

import re
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.io
import scipy.sparse as sp

from rankfill import checks, limits
from rankfill.atomic import replacing
from rankfill.checks import Array
from rankfill.files import formats
from rankfill.files.cells import matches
from rankfill.files.formats import Reading
from rankfill.files.grammar import Grammar
from rankfill.files.hole_codes import hole_code_fault
from rankfill.observations import Observations, as_observations
from rankfill.observations.adapters.sparse import checked_sparse, is_sparse

_REAL = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?|(?i:nan|inf(?:inity)?))"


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
    matrix = read_array(path)
    codes, kept = map(Grammar().numbers_among, (reading.missing, reading.keep))

    def without_codes(values: Array) -> Array:
        values = checks.reals(str(path), values)
        is_code = np.isin(values, np.array(codes, values.dtype))
        return np.where(is_code, np.nan, values) if codes else values

    if not sp.issparse(matrix):
        cells = without_codes(matrix)
        if cells.size and (fault := hole_code_fault(list(enumerate(cells.T, 1)), kept)):
            raise ValueError(f"{path}, {fault}")
        return as_observations(cells)
    entries = checked_sparse(matrix, padding=False).tocoo()
    values = without_codes(entries.data)
    known = ~np.isnan(values)
    return Observations(
        entries.row[known], entries.col[known], values[known], entries.shape, duplicates=duplicates
    )


def write_array(matrix: Any, path: Path) -> None:
    kind = formats.kind(path)
    with replacing(path) as scratch, formats.open_compressed(scratch, "wb") as file:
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
    """SciPy reads a number up to its first odd character, and a short symmetric array as if it were
    whole. So the entries are checked first."""
    with formats.parsing(path, "Matrix Market"):
        # By name: given an open file, SciPy can abort the process.
        m, n, count, layout, field, symmetry = scipy.io.mminfo(str(path))
        text = formats.read_bytes(path)
    checks.matrix_shape((m, n))
    if field == "complex":
        raise ValueError(f"{path} holds complex values, and only real ones can be used")
    if layout == "array" and symmetry != "general":
        count = n * (n - 1 if symmetry == "skew-symmetric" else n + 1) // 2
    per_entry = (layout == "coordinate") * 2 + (field != "pattern")
    start = re.match(rb"(?:\s*%.*)*\s*.*", text).end()  # type: ignore[union-attr]
    _check_entries(path, text, start, count, per_entry, "integer" in field)
    limits.require_memory(32 * count, f"the entries of {path}")
    # SciPy warns that the class of its result will change, and either will do.
    with formats.parsing(path, "Matrix Market"), warnings.catch_warnings(action="ignore"):
        if text.find(b"D", start) < 0 and text.find(b"d", start) < 0:
            return scipy.io.mmread(str(path))
        with tempfile.TemporaryDirectory() as folder:  # with Fortran's exponents respelled
            copy = Path(folder, "matrix.mtx")
            copy.write_bytes(text[:start] + text[start:].translate(bytes.maketrans(b"Dd", b"ee")))
            return scipy.io.mmread(str(copy))


def _check_entries(
    path: Path, text: bytes, start: int, count: int, per_entry: int, whole: bool
) -> None:
    number, noun = (r"[-+]?\d+", "an integer") if whole else (_REAL, "a number")
    entries = text[start:]
    if not matches(pa.array([entries], pa.large_binary()), rf"(?:\s+{number})*\s*")[0]:
        words = (word.decode(errors="replace") for word in entries.split())
        odd = next(word for word in words if not re.fullmatch(number, word, re.ASCII))
        raise ValueError(f"{path} holds {odd!r}, which is not {noun}")
    is_space = np.frombuffer(entries, np.uint8) <= ord(" ")
    found = np.count_nonzero(is_space[:-1] > is_space[1:])
    if found != count * per_entry:
        fault = "truncated" if found < count * per_entry else "damaged"
        raise ValueError(
            f"{path} is {fault}: it declares {count:,} entries, which take {count * per_entry:,} "
            f"numbers, and holds {found:,}"
        )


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
