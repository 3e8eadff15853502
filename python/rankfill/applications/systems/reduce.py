"""Model reduction by balanced truncation, and the ranks that say whether a model is minimal."""

import importlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankfill import checks, kernels, lapack
from rankfill.applications.systems.system import System
from rankfill.checks import Array

_EPS = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False, repr=False)
class ReducedSystem(System):
    """A `System`, and what it lost.

    Attributes
    ----------
    hankel_singular_values
        Of the whole system, largest first.
    error_bound
        Twice the sum of those dropped. At no frequency do the two responses differ by more.
    """

    hankel_singular_values: Array
    error_bound: float


def reduce_model(
    system: Any, order: int | None = None, *, error: float | None = None
) -> ReducedSystem:
    """Keep the states of a stable system that are both easiest to reach and easiest to see.

    It costs O(states^3). States whose Hankel singular value is rounding noise are always dropped, so
    with neither `order` nor `error` the result is a minimal realisation.

    Parameters
    ----------
    system
        Continuous or discrete: a result of `identify_system`, a SciPy system, ``(A, B, C, D)``, which is
        continuous, or ``(A, B, C, D, dt)``.
    order, error : optional
        The states to keep, or the largest error bound to allow.

    Examples
    --------
    >>> small = reduce_model((np.diag([-1, -100]), [1, 1], [1, 1], 0), 1)
    >>> small.order, small.error_bound < 0.01
    (1, True)
    """
    whole = System.of(system)
    if order is not None and error is not None:
        raise ValueError("give the order or the allowed error, not both")
    importlib.import_module("scipy.linalg")  # now, so that its BLAS is held to one thread too
    with kernels.use():  # or NumPy's pool and SciPy's would spin against each other
        return _truncated(whole, order, error)


def _truncated(whole: System, order: int | None, error: float | None) -> ReducedSystem:
    a, b, c = _triangular(*_equilibrated(whole))
    poles = lapack.eigvals(a)
    growth = poles.real if whole.dt is None else np.abs(poles) - 1
    if np.any(growth >= -4 * _EPS * np.abs(poles).max(initial=0)):
        raise ValueError(
            f"balanced truncation needs a stable system, but it has the pole {poles[growth.argmax()]:.6g}"
        )
    steps = (a, b, c) if whole.dt is not None or not len(a) else _discrete(a, b, c, np.abs(poles))
    controllability = _gramian_root(steps[0], steps[1])
    observability = _gramian_root(steps[0].T, steps[2].T)
    u, s, vt = lapack.svd(observability.T @ controllability)
    values = np.pad(s, (0, whole.order - len(s)))
    bounds = 2 * np.append(np.cumsum(values[::-1])[::-1], 0)
    noise = whole.order * _EPS * np.linalg.norm(observability) * np.linalg.norm(controllability)
    kept = int(np.count_nonzero(s > noise))
    if order is not None:
        kept = min(kept, checks.integer("order", order, 0, whole.order))
    if error is not None:
        kept = min(kept, int(np.argmax(bounds <= checks.number("error", error))))
    left, right = (
        each[:, :kept] / np.sqrt(s[:kept]) for each in (observability @ u, controllability @ vt.T)
    )
    parts = left.T @ a @ right, left.T @ b, c @ right, whole.D
    return ReducedSystem(*parts, whole.dt, values, float(bounds[kept]))


def _equilibrated(system: System) -> tuple[Array, Array, Array]:
    """The same system, with states rescaled so that their units cost no digits."""
    from scipy.linalg import matrix_balance

    a, b, c = system.A, system.B, system.C
    joined = np.block([[a, np.abs(b).sum(axis=1, keepdims=True)], [np.abs(c).sum(axis=0), 0]])
    scales = matrix_balance(joined, permute=False, separate=True)[1][0][:-1]
    return a * scales / scales[:, None], b / scales[:, None], c * scales


def _triangular(a: Array, b: Array, c: Array) -> tuple[Array, Array, Array]:
    """In Schur form, rounding cannot move the poles of A's powers."""
    from scipy.linalg import schur

    t, z = lapack.interruptible(schur)(a) if len(a) else (a, a)
    return t, z.T @ b, c @ z


def _discrete(a: Array, b: Array, c: Array, speeds: Array) -> tuple[Array, Array, Array]:
    """The bilinear transform, which keeps both Gramians."""
    shift, eye = np.sqrt(speeds.min() * speeds.max()), np.eye(len(a))
    inverse, gain = lapack.inv(shift * eye - a), np.sqrt(2 * shift)
    return inverse @ (shift * eye + a), gain * inverse @ b, gain * c @ inverse


def _gramian_root(a: Array, b: Array) -> Array:
    """Z with Z Z' = sum A^k B B' A'^k, by doubling. Forming that sum would lose half the digits."""
    for _ in range(64):
        more = a @ b
        b = lapack.qr(np.hstack([b, more]).T)[1].T
        if np.abs(a).max(initial=0) < _EPS:
            break
        a = a @ a
    return b


def controllability_rank(A: Any, B: Any = None) -> int:
    """The dimension of the states that inputs can reach. Takes a system, or its A and B.

    It grows an orthonormal basis, since the powers in [B, AB, ...] soon lose all digits.

    Examples
    --------
    >>> controllability_rank(np.diag([1, 2, 3]), [1, 1, 0])
    2
    """
    system = System.of(A if B is None else (A, B, np.zeros((1, len(np.atleast_2d(A)))), 0))
    a, block, _ = _equilibrated(system)
    vectors, count = np.zeros((len(a) + block.shape[1], len(a))), 0
    block = block / np.maximum(np.linalg.norm(block, axis=0), 1e-300)
    a = a / (np.linalg.norm(a) or 1.0)
    inputs, noise = block, 100 * len(a) * _EPS
    while block.size and count < len(a):
        for _ in range(2):
            block = block - vectors[:count].T @ (vectors[:count] @ block)
        u, s, _ = lapack.svd(block, full_matrices=False)
        new = u[:, s > noise]
        vectors[count : count + new.shape[1]] = new.T
        block, count = a @ new, count + new.shape[1]
    basis = vectors[:count]
    return _without_hidden_modes(basis @ a @ basis.T, basis @ inputs, noise)


def _without_hidden_modes(a: Array, b: Array, noise: float) -> int:
    """Rounding can grow from step to step until a mode seems reached. Hautus's test finds it again."""
    poles, modes = lapack.eig(a.T)
    repeated = (np.abs(poles - poles[:, None]) < 1e-7).sum(axis=1) > 1
    for pole in poles[repeated | (np.linalg.norm(modes.T @ b, axis=1) < 1e-7)]:
        u, s, _ = lapack.svd(np.hstack([a - pole * np.eye(len(a)), b]), full_matrices=False)
        rest = u[:, s > noise]
        a, b = rest.conj().T @ a @ rest, rest.conj().T @ b
    return len(a)


def observability_rank(A: Any, C: Any = None) -> int:
    """The dimension of the states that outputs can tell apart. Takes a system, or its A and C."""
    system = System.of(A if C is None else (A, np.zeros((len(np.atleast_2d(A)), 1)), C, 0))
    return controllability_rank(system.A.T, system.C.T)
