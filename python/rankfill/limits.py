"""How large a job may be. Past these limits, or the machine's memory, it is refused before it starts."""

import functools
import math
import os
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

from rankfill import cgroups

MAX_SIDE = 2**31 - 1  # positions are 32-bit
MAX_RANK = 10_000  # of a completion, whose rows each solve a system of this size
MAX_DENSE_BYTES = 8 * 2**30  # of an array that the caller's input does not already match in size


@functools.cache
def memory() -> float:
    """The bytes that the machine has, or that the process's cgroup allows. Infinite if unknown."""
    sizes = [math.inf]
    with suppress(AttributeError, ValueError):  # Windows, which refuses what it cannot back
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min([*sizes, *cgroups.memory_limits()])


def require_memory(needed: float, what: str, advice: str = "") -> None:
    """`needed` is a low estimate, so that only what plainly cannot fit is refused."""
    if needed > 2**24 and needed > memory():
        raise MemoryError(
            f"{what} would need at least {needed / 1e9:,.1f} GB, and this machine has "
            f"{memory() / 1e9:,.1f} GB{advice and '; ' + advice}"
        )


def dense_size(shape: tuple[int, ...], dtype: DTypeLike, advice: str) -> None:
    """Refuse an array past the limit, with the size that it would need."""
    needed, size = (
        math.prod(shape) * np.dtype(dtype).itemsize,
        " x ".join(f"{length:,}" for length in shape),
    )
    if needed > MAX_DENSE_BYTES:
        raise MemoryError(
            f"a dense {size} array would need {needed / 1e9:,.1f} GB, and the limit is "
            f"{MAX_DENSE_BYTES / 1e9:.1f} GB; {advice}"
        )
    require_memory(needed, f"a dense {size} array", advice)


def factor_size(shape: tuple[int, ...], rank: int, dtype: DTypeLike = np.float32) -> None:
    """Every row and column costs its offsets, bias and scale, and a few copies of its padded factors."""
    each = 64 + 3 * max(rank * np.dtype(dtype).itemsize, 32)
    what = f"a {shape[0]:,} x {shape[1]:,} matrix" + f" at rank {rank:,}" * (rank > 0)
    advice = "lower the rank" if rank else "if its positions are really labels, give them as labels"
    require_memory(sum(shape) * each, what, advice)
