"""Whole matrices, in any form that users give them, as operators."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.kernels import Csr, Operator
from rankfill.observations import Observations
from rankfill.observations.adapters.sparse import checked_sparse, is_sparse, warn_of_repeats
from rankfill.observations.adapters.tables import as_table


def as_operator(matrix: Any, missing: str | None, dtype: DTypeLike | None) -> Operator:
    """An absent sparse entry is a zero. The holes of other forms are only if `missing` is "zero"."""
    if missing is not None:
        checks.choice("missing", missing, ("zero",))
    if is_sparse(matrix):
        return _from_sparse(checked_sparse(matrix), checks.float_dtype(dtype, matrix.dtype))
    if hasattr(matrix, "matmat") and hasattr(matrix, "rmatmat"):
        return _from_callbacks(matrix, checks.float_dtype(dtype, getattr(matrix, "dtype", float)))
    if isinstance(matrix, Observations) or np.ma.is_masked(matrix):
        if missing is None:
            raise ValueError(f"A has holes: {HOLES_ADVICE}")
        known = matrix if isinstance(matrix, Observations) else Observations.from_dense(matrix)
        refuse_weights(known)
        dtype = checks.float_dtype(dtype, known.dtype)
        return known.entries(dtype).operator(dtype)
    cells = as_table("A", matrix).cells
    cells = cells.astype(checks.float_dtype(dtype, cells.dtype), copy=False)
    return Operator(cells if missing is None else np.where(np.isnan(cells), 0, cells), cells.dtype)


def refuse_weights(known: Observations) -> None:
    if known.by_row.weighted:
        raise ValueError("a whole-matrix decomposition cannot honour weights")


HOLES_ADVICE = 'pass missing="zero" if they are zeros, or estimate them with rankfill.complete'


@contextmanager
def named_faults(operator: Operator) -> Generator[None]:
    """Says why, if the products of an operator are not finite."""
    try:
        yield
    except FloatingPointError:
        raise ValueError(_name_offender(operator)) from None


def _name_offender(operator: Operator) -> str:
    base = operator.base
    if isinstance(base, kernels.Callbacks):
        return "the products of A are not finite"
    values = base.by_row.values if isinstance(base, kernels.Sparse) else base
    first = np.isfinite(values).argmin()
    value = values.flat[first]
    if np.isfinite(value):
        return f"the values of A are too large for {operator.dtype}"
    if isinstance(base, kernels.Sparse):
        return (
            f"A[{base.by_row.rows()[first]}, {base.by_row.columns[first]}] is {value}, not finite"
        )
    advice = f"; for holes, {HOLES_ADVICE}" if np.isnan(value) else ""
    return f"{checks.place('A', first, values.shape)} is {value}, not finite{advice}"


def _from_sparse(matrix: Any, dtype: np.dtype[Any]) -> Operator:
    shape = checks.matrix_shape(matrix.shape)
    flipped = matrix.format == "csc"
    if matrix.format in ("csr", "csc"):
        csr = borrowed_csr(matrix.T if flipped else matrix)
    else:
        coo = matrix.tocoo(copy=False)
        rows, cols = (np.ascontiguousarray(axis, np.int32) for axis in (coo.row, coo.col))
        values = np.ascontiguousarray(checks.reals("A.data", coo.data))
        csr = kernels.build_csr(rows, cols, values, None, shape)[0]
    if csr.values.itemsize > dtype.itemsize:
        half, narrow = csr._replace(scale=2.0), kernels.room_for(len(csr.values), dtype)
        kernels.combine_values(half, half, 1.0, narrow)  # as astype, but on all threads
        csr = csr._replace(values=narrow)
    other, repeats = kernels.transpose(csr, dtype)
    if repeats:
        warn_of_repeats(repeats)
    return Operator(kernels.Sparse(shape, *((other, csr) if flipped else (csr, other))), dtype)


def borrowed_csr(csr: Any) -> Csr:
    """The entries of a checked CSR matrix, on its own arrays."""
    offsets = csr.indptr.astype(np.int64)
    size = int(offsets[-1])
    columns = np.ascontiguousarray(csr.indices[:size], np.int32)
    return Csr(
        csr.shape, offsets, columns, np.ascontiguousarray(checks.reals("A.data", csr.data[:size]))
    )


def _from_callbacks(matrix: Any, dtype: np.dtype[Any]) -> Operator:
    def checked(product: Callable[[Array], object]) -> Callable[[Array], Array]:
        return lambda x: checks.matrix("A @ x", product(np.ascontiguousarray(x))).astype(
            dtype, copy=False
        )

    shape = checks.matrix_shape(matrix.shape)
    products = checked(matrix.matmat), checked(matrix.rmatmat)
    # With short vectors, the call itself is the cost.
    return Operator(kernels.Callbacks(shape, *products, by_vector=min(shape) > 2048), dtype)
