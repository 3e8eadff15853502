"""What the SVD of the entries, or of a residual, tells a solver before it starts."""

import numpy as np
from numpy.typing import DTypeLike

from rankfill import kernels
from rankfill.checks import Array
from rankfill.completion.problem import Estimate
from rankfill.linalg import LowRank
from rankfill.observations import Entries


def spectral_norm(entries: Entries, dtype: DTypeLike, tol: float) -> float:
    """|w P(Y)|_2"""
    weighted = entries.residual(*LowRank.zero(entries.shape, dtype).factors())[0]
    return float(kernels.truncated_svd(weighted.operator(dtype), 1, tol=tol).s[0])


def live_rank(x: LowRank) -> int:
    """The number of directions that have not nearly vanished."""
    return int(np.count_nonzero(x.s > 1e-3 * x.s.max(initial=0)))


def fill_rank(entries: Entries, start: Estimate, rank: int, rng: np.random.Generator) -> Estimate:
    """Give `start` its `rank` live directions, taking new ones from a rough SVD of its residual.

    A direction that has nearly vanished grows back only slowly, so it is replaced.
    """
    kept = start.low_rank.leading(min(rank, live_rank(start.low_rank)))
    count = rank - kept.rank
    if count == 0:
        return start._replace(low_rank=kept)
    residual = entries.residual(*kept.factors(), *start.biases)[0]
    u, s, vt = new_directions(entries, residual, count, kept.u.dtype, rng)
    if kept.rank:
        u, s, vt = np.hstack([kept.u, u]), np.append(kept.s, s), np.hstack([kept.v, vt.T]).T
    return start._replace(low_rank=LowRank(u, s, vt))


def new_directions(
    entries: Entries, residual: Entries, count: int, dtype: DTypeLike, rng: np.random.Generator
) -> LowRank:
    """Rough leading singular directions of a residual, at about the sizes that fit it best."""
    steps, seed = 2 + max(1, count // 10), int(rng.integers(2**63))
    u, s, v, _, _ = kernels.truncated_svd(
        residual.operator(dtype), count, -1, 1e-2, steps, None, seed
    )
    # Each is a line search along one direction, shortened because they are taken together.
    return LowRank(u, 0.7 * s / entries.curvatures(u, v).diagonal(), v.T)


def follow_triplets(
    operator: kernels.Operator, k: int, guesses: Array, rng: np.random.Generator
) -> LowRank:
    """Leading triplets of an operator that differs little from one whose right vectors are `guesses`.

    A few steps keep up with it, and what they miss the next call makes good.
    """
    small = min(operator.base.shape) <= max(100, 3 * k)
    steps_if_large = 2 if guesses.shape[1] >= k - 1 else 8
    steps, seed = 1000 if small else steps_if_large, int(rng.integers(2**63))
    u, s, v, _, _ = kernels.truncated_svd(operator, k, -1.0, 0.0, steps, guesses, seed)
    return LowRank(u, s, v.T)
