"""The half-sweep of alternating least squares."""

from collections.abc import Iterator

import numpy as np

from rankfill.checks import Array
from rankfill.kernels.backend import kernel
from rankfill.kernels.sparse.csr import Csr


@kernel
def solve_rows(
    csr: Csr,
    factors: Array,
    other: Array,
    ridge: Array,
    bias: Array | None = None,
    other_bias: Array | None = None,
    steps: int = 0,
    relax: float = 1.0,
) -> tuple[float, float]:
    """Improve each row x = (factors[i], bias[i]), in place, on its own problem

        minimise  sum_j w_ij (y_ij - other_bias_j - bias_i - factors_i . other_j)^2 + ridge_i |x|^2.

    The row moves by `relax` times a step: the exact one if `steps` is 0, else that of so many
    Jacobi-preconditioned conjugate gradient steps. A row without entries becomes zero.

    Returns the sum of w r^2 afterwards, and by how much the whole steps lower the objectives.
    """
    loss = gain = 0.0
    for i, (design, target, w) in enumerate(row_problems(csr, other, other_bias, bias is not None)):
        x = factors[i].astype(np.float64) if bias is None else np.append(factors[i], bias[i])
        normal = design.T @ (w[:, None] * design) + ridge[i] * np.eye(len(x))
        rhs = design.T @ (w * target) - normal @ x
        step = newton_step(normal, rhs, steps, factors.dtype)
        x = x + relax * step if len(target) else np.zeros(len(x))
        factors[i] = x[: factors.shape[1]]
        if bias is not None:
            bias[i] = x[-1]
        loss += float(w @ (target - design @ x) ** 2)
        gain += float(rhs @ step) if len(target) else 0.0
    return float(loss), float(gain)


def row_problems(
    csr: Csr, other: Array, other_bias: Array | None, biased: bool
) -> Iterator[tuple[Array, Array, Array]]:
    """The design matrix, targets and weights of each row's regression, in float64."""
    y, w = csr.y(np.float64), csr.w(np.float64)
    design = np.column_stack([other, np.ones((len(other), int(biased)))])
    if other_bias is not None:
        y -= other_bias[csr.columns]
    for begin, end in zip(csr.offsets[:-1], csr.offsets[1:], strict=True):
        yield design[csr.columns[begin:end]], y[begin:end], w[begin:end]


def newton_step(normal: Array, rhs: Array, steps: int, dtype: np.dtype[np.floating]) -> Array:
    """Solve normal x = rhs, or minimise over the Krylov space that `steps` CG steps search."""
    precision = 8 * float(np.finfo(dtype).eps)
    if steps == 0:
        return np.asarray(np.linalg.lstsq(normal, rhs, rcond=precision)[0])
    diagonal = np.where(normal.diagonal() > 0, normal.diagonal(), np.inf)
    krylov = [rhs / diagonal]
    for _ in range(steps - 1):
        krylov.append(normal @ krylov[-1] / diagonal)
    basis = np.linalg.qr(np.transpose(krylov))[0]
    return np.asarray(basis @ newton_step(basis.T @ normal @ basis, basis.T @ rhs, 0, dtype))
