"""Moving a low-rank estimate along singular directions of its residual."""

from __future__ import annotations

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.observations import Entries


def column_dots(a: Array, b: Array) -> Array:
    return kernels.inner(a, b).diagonal()


def curvatures(entries: Entries, u: Array, v: Array) -> Array:
    """sum w (u_ik v_jk)^2 for each k: the loss's second derivative along each u_k v_k'."""
    return np.maximum(column_dots(u * u, entries.weight_product(v * v)), np.finfo(u.dtype).tiny)


def leading_directions(
    residual: Entries, k: int, dtype: np.dtype[np.floating], rng: np.random.Generator
) -> kernels.Svd:
    """Rough leading singular triplets, good enough to start from."""
    seed = int(rng.integers(2**63))
    steps = 2 + -(-k // 16) * 2 if k > 8 else 5
    import os
    steps = int(os.environ.get("STEPS", steps))
    return kernels.truncated_svd(residual.operator(dtype), k, -1.0, 1e-2, steps, None, seed)
