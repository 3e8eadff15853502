"""What the singular values say of a matrix: its best approximations, its noise, its effective rank."""

import math
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.decomposition.inputs import Scaled, full_matrix, near_unit
from rankfill.decomposition.samples import Samples
from rankfill.linalg import LowRank, direct, threshold
from rankfill.linalg.noise import noise_level
from rankfill.linalg.svd import Iteration, leading_triplets
from rankfill.observations.adapters.sparse import is_sparse


class RuntimeOptions(TypedDict, total=False):
    n_threads: int | None
    backend: str | None


class Approximation(NamedTuple):
    """What `approximate` found, and how far it is from the matrix."""

    low_rank: LowRank
    error: float  # |A - low_rank| / |A|, in the Frobenius norm
    spectral_error: float  # the same in the spectral norm: the next singular value over the first


class Denoised(NamedTuple):
    """What `denoise` kept: the singular triplets whose values lie above `threshold`."""

    low_rank: LowRank
    noise: float  # the standard deviation, as given or estimated
    threshold: float


def approximate(
    A: Any,
    rank: int | None = None,
    *,
    error: float | None = None,
    tol: float = 1e-8,
    random_state: checks.RandomState = 0,
    **runtime: Unpack[RuntimeOptions],
) -> Approximation:
    """The nearest matrix of a given rank (Eckart and Young), or the least rank within a relative error.

    A is dense or sparse, and `tol` is as for `svd`.

    Examples
    --------
    >>> low_rank, error, spectral_error = approximate(np.diag([4.0, 3.0]), 1)
    >>> low_rank.s, round(error, 9), round(spectral_error, 9)
    (array([4.]), 0.6, 0.75)
    """
    if (rank is None) == (error is None):
        raise ValueError("give either the rank or the allowed error")
    with kernels.use(**runtime):
        cells, unit, total = _sparse(A) if is_sparse(A) else near_unit("A", A)
        most, dtype = min(cells.shape), checks.float_dtype(None, cells.dtype)
        allowed = 0.0 if error is None else checks.number("error", error) ** 2 * total
        allowed = max(allowed, (30 * float(np.finfo(dtype).eps)) ** 2 * total)
        k = min(most, 16 if rank is None else checks.integer("rank", rank, 0, most) + 1)
        while True:
            found = leading_triplets(cells, k, Iteration.of(tol, 1000, random_state))
            # What lies beyond each rank is summed from the small end, so that no digits cancel.
            squares = np.append(np.square(found.s, dtype=np.float64), _rest(cells, found, total))
            tails = np.cumsum(squares[::-1])[::-1]
            if rank is not None or k == most or tails[k - 1] <= allowed:
                break
            k = min(most, 3 * k)
    rank = int(np.argmax(tails <= allowed)) if rank is None else rank
    s = np.concatenate([found.s, [0]])
    errors = (math.sqrt(tails[rank] / total), float(s[rank] / s[0])) if total else (0.0, 0.0)
    return Approximation(found._replace(s=found.s * unit).leading(rank), *errors)


def _sparse(A: Any) -> Scaled:
    samples = Samples(A)
    total = samples.squares.sum() + A.shape[0] * samples.mean @ samples.mean
    return Scaled(samples.data, 1.0, float(total))


def _rest(cells: Any, found: LowRank, total: float) -> float:
    """|A - found|^2"""
    if found.rank == min(found.shape):
        return 0.0
    rest = max(total - float(np.square(found.s, dtype=np.float64).sum()), 0.0)
    if is_sparse(cells) or rest > 1e-2 * total:
        return rest
    return kernels.largest_residuals(cells, *found.factors(), 0)[1]


def denoise(A: Any, noise: float | None = None, **runtime: Unpack[RuntimeOptions]) -> Denoised:
    """Keep the singular values above the threshold that is optimal for white noise.

    That is 4 / sqrt(3) sqrt(n) times the noise for a square matrix (Gavish and Donoho 2014). Without
    `noise`, its standard deviation is estimated from the median singular value, which needs a rank well
    under half of the shorter side.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> clean = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 100))
    >>> result = denoise(clean + rng.normal(size=(200, 100)))
    >>> result.low_rank.rank, round(result.noise, 1)
    (3, 1.0)
    """
    with kernels.use(**runtime):
        cells = full_matrix("A", A).cells
        n, m = sorted(cells.shape)
        shape, rounding = n / m, 8 * float(np.finfo(cells.dtype).eps)
        factor = math.sqrt(
            2 * (shape + 1) + 8 * shape / (shape + 1 + math.sqrt(shape**2 + 14 * shape + 1))
        )
        iteration = Iteration.of(1e-8, 1000, 0)
        if noise is None:
            s = direct.values(cells, 1e-4)
            noise = noise_level(s, (m, n))
            found = leading_triplets(
                cells, int(np.sum(s > factor * math.sqrt(m) * noise)), iteration
            )
        else:
            floor = factor * math.sqrt(m) * checks.number("noise", noise)
            found = threshold(cells, floor, tol=1e-8)
            found = found._replace(s=found.s + floor)
    rank = int(np.count_nonzero(found.s > rounding * found.s.max(initial=0)))
    return Denoised(found.leading(rank), float(noise), factor * math.sqrt(m) * noise)


def singular_values(A: Any, **runtime: Unpack[RuntimeOptions]) -> Array:
    """All of them, in float64, largest first. A sparse matrix is made dense."""
    with kernels.use(**runtime):
        return direct.values(full_matrix("A", A).cells)


def condition_number(A: Any, **runtime: Unpack[RuntimeOptions]) -> float:
    """The largest singular value over the smallest, to six digits or more; infinite if that is zero.

    Examples
    --------
    >>> round(condition_number([[1, 0], [0, 50]]), 9)
    50.0
    """
    with kernels.use(**runtime):
        s = direct.values(full_matrix("A", A).cells, 1e-6)
    return float(s[0]) / float(s[-1]) if s[-1] > 0 else math.inf


def effective_rank(A: Any, method: str = "entropy", **runtime: Unpack[RuntimeOptions]) -> float:
    """How many directions A really has. For the rank that explains a share of it, see `approximate`.

    Parameters
    ----------
    method : "entropy", "stable" or "numerical"
        The exponential of the entropy of s / sum(s) (Roy and Vetterli 2007); sum(s^2) / max(s^2); or
        the count of values above the rounding error of A's dtype.

    Examples
    --------
    >>> round(effective_rank(np.diag([5.0, 5.0, 0.0])), 9)
    2.0
    """
    checks.choice("method", method, ("entropy", "stable", "numerical"))
    with kernels.use(**runtime):
        cells = full_matrix("A", A).cells
        s = direct.values(cells, 1e-6)
    s = s[s > s[0] * max(cells.shape) ** 0.5 * 4 * np.finfo(cells.dtype).eps] / (s[0] or 1.0)
    if method == "numerical" or len(s) == 0:
        return len(s)
    if method == "stable":
        return float(s @ s)
    return math.exp(-(s / s.sum()) @ np.log(s / s.sum()))
