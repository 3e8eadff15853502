"""Robust PCA at a known rank, by accelerated alternating projections (Cai, Cai and Wei 2019).

The paper's threshold follows a schedule with two constants to tune. Here each row and column has a
robust scale of its own residuals, so the threshold falls as fast as the fit improves, waits for lines
that lag, and settles at about four standard deviations of any noise.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.decomposition.corrupted import Corrupted
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank

# A line's limit solves limit = _REACH * mean(min(|residual|, _SHARE * limit)). Errors, however large,
# cannot raise it without bound unless they fill 1 / (_REACH * _SHARE) of the line.
_REACH, _SHARE = 6.0, 0.28


def project(
    x: Corrupted, rank: int, controls: Controls, rng: np.random.Generator
) -> tuple[LowRank, kernels.Index, Report]:
    """The objective is half the sum of the squares of the residuals that are not in S."""
    (m, n), dtype = x.cells.shape, x.cells.dtype
    tol, (trim, row_scales, col_scales) = max(controls.tol, x.precision), _evened_out(x)
    seed, operator = int(rng.integers(2**63)), kernels.Operator(trim.kept, trim.kept.dtype)
    u, s, v, _, _ = kernels.truncated_svd(operator, rank, -1.0, 1e-2, 2 + rank // 8, None, seed)
    u, v = kernels.orthonormalize(u, dtype), kernels.orthonormalize(v, dtype)
    full, awake = LowRank(u, s / trim.share, v.T), _next_stage(s, trim.edge(np.max))
    loop, idle = Loop(controls), 0
    for _ in loop:
        live, before = full._replace(s=full.s * (np.arange(rank) < awake)), trim.energy
        trim(live, renew=idle < 10)  # under fixed limits no cell can flicker in and out for ever
        idle = idle + 1 if abs(trim.energy - before) < 0.05 * before else 0
        length = trim.step_length(awake)
        full, moved = _tangent_step(live, trim.kept, length)
        least = tol * (math.sqrt(full.s @ full.s) + 1e4 * math.sqrt(trim.energy))
        error, floor = (
            moved / least if moved else 0.0,
            30 * tol * math.sqrt(full.s @ full.s / (m * n)),
        )
        if awake < rank and full.s[awake] > least:
            edge = trim.edge(np.mean if idle > 2 else np.max) * length
            woken = _next_stage(full.s[awake:], edge) if idle else 0
            awake += woken
            if woken or idle < 3:
                error, idle = math.inf, 0 if woken else idle
        settled = error < math.inf and (idle > 2 or error <= 1 or trim.ceiling < math.inf)
        if settled and trim.squeeze(floor):
            error = math.inf
        loop.record(trim.energy / 2, controls.tol * error)
    left, right = full.factors()
    floor = 30 * tol * math.sqrt(full.s @ full.s / (m * n))
    sparse = trim.x.beyond(left, right, np.maximum(trim.rows, floor), trim.cols)
    if trim.x is not x:
        sparse.values[:] *= row_scales[sparse.rows()] * col_scales[sparse.columns]
        u, r = np.linalg.qr(full.u * row_scales[:, None])
        v, t = np.linalg.qr(full.v * col_scales[:, None])
        p, s, qt = np.linalg.svd(r * full.s @ t.T)
        full = LowRank((u @ p).astype(dtype), s, (qt @ v.T).astype(dtype))
    return full, sparse, loop.report(trim.energy / 2)


def _next_stage(s: Array, edge: float) -> int:
    """How many of the sleeping directions, which are held at zero, may now be fitted.

    One that woke before the errors of its size were set aside would soak them up, and never let go.
    """
    return int(np.count_nonzero(s > max(edge, 0.25 * s.max(initial=0))))


def _evened_out(x: Corrupted) -> tuple[_Trimmer, Array, Array]:
    """A trimmer that has seen L = 0, on a matrix whose outsize lines are divided by their scales.

    That keeps the rank, and stops a column in large units, or a row of nothing but errors, from taking
    a direction for itself.
    """
    (m, n), nothing = x.cells.shape, LowRank.zero(x.cells.shape, x.cells.dtype)
    trim, scales = _Trimmer(x), [np.ones(m, x.cells.dtype), np.ones(n, x.cells.dtype)]
    for _ in range(8):
        trim(nothing)
        trim(nothing)
        changed = False
        for side, limits in zip(scales, (trim.rows, trim.cols), strict=True):
            ratios = limits / max(np.median(limits), x.size)
            outsize = ratios > np.where(side > 1, 1.5, 4)
            side[outsize] *= ratios[outsize]
            changed |= bool(outsize.any())
        if not changed:
            break
        trim = _Trimmer(
            x._replace(cells=np.ascontiguousarray(x.cells / scales[1] / scales[0][:, None]))
        )
    return trim, scales[0], scales[1]


class _Trimmer:
    """The sparse step: sets aside the residuals beyond their limits, and renews the limits."""

    def __init__(self, x: Corrupted) -> None:
        self.x, self.kept = x, np.empty(x.cells.shape, np.float32)
        self.rows, self.cols = (np.full(side, 12 * x.size, x.cells.dtype) for side in x.cells.shape)
        self.energy, self.share, self.ceiling = 0.0, 1.0, math.inf

    def __call__(self, low_rank: LowRank, renew: bool = True) -> None:
        x = self.x
        rows, cols, kept = kernels.trim_residuals(
            x.cells, *low_rank.factors(), self.rows, self.cols, _SHARE, self.kept
        )
        sides = (self.rows, rows[0], x.row_counts), (self.cols, cols[0], x.col_counts)
        for limits, sizes, counts in sides if renew else ():
            limits[:] = np.maximum(_REACH * sizes / np.maximum(counts, 1), x.precision * x.size)
        self._energies = rows[1], cols[1]
        self.energy, self.share = float(cols[1].sum()), max(kept, 1) / x.cells.size

    def squeeze(self, floor: float) -> bool:
        """Lower, by one step, the limits that stay far above the rest. Says whether any still are.

        Such a line has settled on a compromise with its errors, or holds nothing else.
        """
        goal = max(10 * np.median(self.rows), 10 * np.median(self.cols), floor)
        highest = min(self.ceiling, max(self.rows.max(), self.cols.max()))
        if highest > goal or self.ceiling < math.inf:
            self.ceiling = max(0.7 * highest, goal)
            np.minimum(self.rows, self.ceiling, out=self.rows)
            np.minimum(self.cols, self.ceiling, out=self.cols)
        return bool(highest > 1.1 * goal)

    def edge(self, typical: Callable[[Array], Any]) -> float:
        """The largest singular value of noise whose lines have the `typical` of the kept energies."""
        return sum(math.sqrt(typical(energies)) for energies in self._energies)

    def step_length(self, rank: int) -> float:
        """A longer step makes good what holes and errors hide, but overshoots on lines with few cells."""
        spread = math.sqrt(rank / (self.share * len(self.cols)))
        return max(1.0, 1 / (self.share * (1 + 3 * (1 - self.share) * spread)))


def _tangent_step(low_rank: LowRank, w: Array, length: float) -> tuple[LowRank, float]:
    """Project L + length W on the tangent space at L, and that on the same rank. Also gives how far
    the directions that are not zero moved."""
    (u, s, _), v, r = low_rank, low_rank.v, low_rank.rank
    wv, wu = (
        kernels.convert(kernels.multiply(a, b), u.dtype, np.full(r, length))
        for a, b in ((w, v), (w.T, u))
    )
    # With W V = U C + P R and W'U = V C' + Q T, the projection is [U P] [[S + C, T'], [R, 0]] [V Q]'.
    (left, down), (right, across) = _extend(u, wv), _extend(v, wu)
    core = np.zeros((left.shape[1], right.shape[1]))
    core[:r], core[:, :r] = across.T, down
    live = int(np.count_nonzero(s))
    moved = math.hypot(np.linalg.norm(core[:live]), np.linalg.norm(core[live:, :live]))
    core[range(r), range(r)] += s
    p, values, qt = np.linalg.svd(core, full_matrices=False)
    u, v = kernels.multiply(left, p[:, :r]), kernels.multiply(right, qt[:r].T)
    return LowRank(u, values[:r], v.T), moved


def _extend(basis: Array, block: Array) -> tuple[Array, Array]:
    """An orthonormal basis that begins with `basis` and spans `block`, and the block in it."""
    wider = kernels.orthonormalize(np.hstack([basis, block])[:, : len(basis)], basis.dtype)
    return wider, kernels.inner(wider, block)
