"""Single passes over the entries, for other libraries' solvers."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.observations import as_observations


def residuals(
    data: object,
    left: ArrayLike,
    right: ArrayLike,
    *,
    dtype: DTypeLike | None = None,
    n_threads: int | None = None,
    backend: str | None = None,
) -> Array:
    """y_ij - left_i . right_j on each observed entry, without weights.

    The order is that of `Observations.rows`, `cols` and `values`: by row, then by column. Build the
    `Observations` once if you call this in a loop. `dtype` follows the factors.

    Examples
    --------
    >>> residuals([[2, None], [3, 6]], [[1], [2]], [[1], [3]])
    array([1., 1., 0.])
    """
    with kernels.use(backend, n_threads):
        known = as_observations(data)
        u, v = _factor("left", left, known.shape[0]), _factor("right", right, known.shape[1])
        if u.shape[1] != v.shape[1]:
            raise ValueError(f"left has {u.shape[1]} columns, but right has {v.shape[1]}")
        dtype = checks.float_dtype(dtype, np.result_type(u, v))
        out = np.empty(len(known), dtype)
        u, v = u.astype(dtype, copy=False), v.astype(dtype, copy=False)
        kernels.residuals(known.csr._replace(weights=None), u, v, out=out)
        return out


def solve_rows(
    data: object,
    right: ArrayLike,
    lam: float,
    *,
    scale_lam: bool = False,
    init: ArrayLike | None = None,
    cg_steps: int | None = None,
    dtype: DTypeLike | None = None,
    n_threads: int | None = None,
    backend: str | None = None,
) -> Array:
    """The `left` that minimises 0.5 |P(left right' - Y)|^2 + 0.5 lam |left|^2: half an ALS sweep.

    Where that does not determine a row, the shortest solution is returned. For the other half of
    the sweep pass ``data.T``.

    Parameters
    ----------
    right : (columns, rank) array
        `dtype` follows it.
    scale_lam : bool
        Multiply each row's penalty by its number of entries.
    init, cg_steps : optional
        Take only so many conjugate gradient steps from `init`, in place of the exact solve.

    Examples
    --------
    >>> solve_rows([[2, None], [3, 6]], [[1], [2]], lam=0)
    array([[2.],
           [3.]])
    """
    lam = checks.number("lam", lam)
    steps = 0 if cg_steps is None else checks.integer("cg_steps", cg_steps, 1, 2**31 - 1)
    with kernels.use(backend, n_threads):
        known = as_observations(data)
        v = _factor("right", right, known.shape[1])
        dtype = checks.float_dtype(dtype, v.dtype)
        shape = known.shape[0], v.shape[1]
        left = np.zeros(shape, dtype) if init is None else _factor("init", init, shape[0])
        if left.shape != shape:
            raise ValueError(f"init has {left.shape[1]} columns, but right has {shape[1]}")

        # The kernel squares its inputs, so it gets both at about unit size.
        y_unit = max(-known.summary.low, known.summary.high) or 1.0
        v_unit = float(np.abs(v).max(initial=0)) or 1.0
        left = np.multiply(left, v_unit / y_unit, dtype=dtype, order="C")
        counts = np.diff(known.csr.offsets) if scale_lam else np.ones(shape[0])
        kernels.solve_rows(
            known.csr._replace(scale=y_unit),
            left,
            (v / v_unit).astype(dtype, copy=False),
            lam / v_unit / v_unit * counts,
            steps=steps,
        )
        left *= y_unit / v_unit
        return left


def _factor(name: str, values: ArrayLike, rows: int) -> Array:
    factor = checks.finite(name, checks.matrix(name, values))
    if len(factor) != rows:
        raise ValueError(f"{name} must have the shape ({rows}, rank), not {factor.shape}")
    return factor
