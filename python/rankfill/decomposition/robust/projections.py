"""Robust PCA at a known rank, by accelerated alternating projections (Cai, Cai and Wei 2019).

The paper's threshold follows a schedule with two constants to tune. Here `Trimmer` learns it.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.decomposition.robust.corrupted import Corrupted
from rankfill.decomposition.robust.trimming import Trimmer
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank


def project(
    x: Corrupted, rank: int, controls: Controls, rng: np.random.Generator
) -> tuple[LowRank, kernels.Csr, Report]:
    """The objective is half the sum of the squares of the residuals that are not in S."""
    trim, row_scales, col_scales = _evened_out(x)
    run = _Descent(trim, _start(trim, rank, rng), controls)
    if run.awake < rank and trim.share < x.density:
        run = _or_with_structure(run, controls, rng)
    if run.trim.x is not x:  # the last word is that of the matrix as it is
        trim = Trimmer(x)
        trim.rows, trim.cols = run.trim.rows * row_scales, run.trim.cols * col_scales
        run = _Descent(trim, (_scaled(run.full, row_scales, col_scales), run.awake), controls, run)
    rows = np.maximum(run.trim.rows, run.floor)
    return (
        run.full,
        x.beyond(*run.full.factors(), rows, run.trim.cols),
        run.loop.report(run.trim.energy / 2),
    )


class _Descent:
    """Runs when it is made. Of the directions of `full`, the first `awake` are being fitted."""

    def __init__(
        self,
        trim: Trimmer,
        start: tuple[LowRank, int],
        controls: Controls,
        earlier: _Descent | None = None,
    ) -> None:
        """After an `earlier` run, its loop goes on, and the limits stay as they are."""
        self.trim, (self.full, self.awake) = trim, start
        self.tol, self.idle = trim.x.tolerance(controls.tol), 10 if earlier else 0
        self.loop: Loop = earlier.loop if earlier else Loop(controls)
        self.loop.reopen()
        for _ in self.loop:
            error = self._step(renew=not earlier and self.idle < 10)
            if self._wake() or (not earlier and self._settled(error) and trim.squeeze(self.floor)):
                error = math.inf
            self.loop.record(trim.energy / 2, controls.tol * error if error < math.inf else error)

    @property
    def floor(self) -> float:
        """A residual below this may be only the error of the fit."""
        return 30 * self.tol * math.sqrt(self.full.s @ self.full.s / self.trim.kept.size)

    @property
    def _least(self) -> float:
        """The step that counts as none. Under noise it need not be far below that."""
        return self.tol * math.sqrt(self.full.s @ self.full.s) + min(
            1e4 * self.tol / self.trim.x.detail, 0.01
        ) * math.sqrt(self.trim.energy)

    def _step(self, renew: bool) -> float:
        """Under limits that are not renewed, no cell can flicker in and out for ever."""
        trim, before = self.trim, self.trim.energy
        live = self.full._replace(s=self.full.s * (np.arange(self.full.rank) < self.awake))
        trim(live, renew)
        self.idle = self.idle + 1 if abs(trim.energy - before) < 0.05 * before else 0
        if trim.energy > 1.5 * before and len(self.loop.history) > 1:
            trim.caution *= 1.2
        self.full, moved = _tangent_step(live, trim.kept, trim.step_length(self.awake))
        return moved and moved / self._least

    def _wake(self) -> bool:
        """Says whether a sleeping direction has woken, or still may."""
        sleeping = self.full.s[self.awake :]
        if not np.any(sleeping > self._least):
            return False
        edge = self.trim.edge(np.mean if self.idle > 2 else np.max) * self.trim.step_length(
            self.awake
        )
        woken = _next_stage(sleeping, edge) if self.idle else 0
        self.awake, self.idle = self.awake + woken, 0 if woken else self.idle
        return self.idle < 3

    def _settled(self, error: float) -> bool:
        return self.idle > 2 or error <= 1 or self.trim.ceiling < math.inf


def _start(trim: Trimmer, rank: int, rng: np.random.Generator) -> tuple[LowRank, int]:
    seed, operator = int(rng.integers(2**63)), kernels.Operator(trim.kept, trim.kept.dtype)
    u, s, v, _, _ = kernels.truncated_svd(operator, rank, -1.0, 1e-2, 2 + rank // 8, None, seed)
    u, v = (kernels.orthonormalize(side, trim.x.cells.dtype) for side in (u, v))
    return LowRank(u, s / trim.share, v.T), _next_stage(s, trim.edge(np.max))


def _or_with_structure(run: _Descent, controls: Controls, rng: np.random.Generator) -> _Descent:
    """Blocks that fill little of their lines look like errors at first. So where directions are left
    over, a second run starts from all but the very largest cells, and wins if it fits plainly better."""
    x, rank = run.trim.x, run.full.rank
    wide = Trimmer(x)
    wide.rows[:] = wide.cols[:] = 2 * np.nanquantile(
        np.abs(x.cells[:: len(x.cells) // 300 + 1]), 0.995
    )
    wide(LowRank.zero(x.cells.shape, x.cells.dtype), renew=False)
    full, _ = _start(wide, rank, rng)
    awake = int(np.count_nonzero(full.s * wide.share > wide.edge(np.max)))
    if awake <= run.awake:
        return run
    other = _Descent(wide, (full, awake), replace(controls, callback=None))
    return (
        other
        if wide.share > (run.trim.share + x.density) / 2
        and wide.energy <= 2 * run.trim.energy + other.floor**2 * x.known
        else run
    )


def _scaled(low_rank: LowRank, row_scales: Array, col_scales: Array) -> LowRank:
    u, r = lapack.qr(low_rank.u * row_scales[:, None])
    v, t = lapack.qr(low_rank.v * col_scales[:, None])
    p, s, qt = lapack.svd(r * low_rank.s @ t.T)
    return LowRank((u @ p).astype(u.dtype), s, (qt @ v.T).astype(u.dtype))


def _next_stage(s: Array, edge: float) -> int:
    """How many of the sleeping directions, which are held at zero, may now be fitted.

    One that woke before the errors of its size were set aside would soak them up, and never let go.
    """
    return int(np.count_nonzero(s > max(edge, 0.25 * s.max(initial=0))))


def _evened_out(x: Corrupted) -> tuple[Trimmer, Array, Array]:
    """A trimmer that has seen L = 0, on a matrix whose outsize lines are divided by their scales.

    That keeps the rank, and stops a column in large units, or a row of nothing but errors, from taking
    a direction for itself.
    """
    (m, n), dtype = x.cells.shape, x.cells.dtype
    trim, rows, cols = _seeing_zero(x), np.ones(m, dtype), np.ones(n, dtype)
    # After two steps, a limit that is still rising as fast as it can is 34 times the typical cell.
    if max(trim.rows.max(), trim.cols.max()) < 30 * x.size:
        return trim, rows, cols
    sizes = np.nan_to_num(np.abs(x.cells))
    for _ in range(2):
        cols = _outsize(sizes[:: m // 200 + 1].T / rows[:: m // 200 + 1])
        rows = _outsize(sizes[:, :: n // 200 + 1] / cols[:: n // 200 + 1])
    if np.all(rows == 1) and np.all(cols == 1):
        return trim, rows, cols
    return (
        _seeing_zero(x._replace(cells=np.ascontiguousarray(x.cells / cols / rows[:, None]))),
        rows,
        cols,
    )


def _seeing_zero(x: Corrupted) -> Trimmer:
    trim = Trimmer(x)
    for _ in range(2):
        trim(LowRank.zero(x.cells.shape, x.cells.dtype))
    return trim


def _outsize(lines: Array) -> Array:
    """The scale of each line against the typical one, or 1 if that is near enough. Zeros are left out."""
    middles = lines.shape[1] - 1 - np.count_nonzero(lines, axis=1) // 2
    medians = np.sort(lines, axis=1)[np.arange(len(lines)), middles]
    ratios = np.where(
        medians > 0, medians / np.median(medians[medians > 0] if medians.any() else 1), 1
    )
    own_units = np.quantile(ratios, 0.8) > 8 * np.quantile(ratios, 0.2)
    return np.where((ratios > 3) | own_units, ratios, 1).astype(lines.dtype)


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
    p, values, qt = lapack.svd(core, full_matrices=False)
    u, v = kernels.multiply(left, p[:, :r]), kernels.multiply(right, qt[:r].T)
    return LowRank(u, values[:r], v.T), moved


def _extend(basis: Array, block: Array) -> tuple[Array, Array]:
    """An orthonormal basis that begins with `basis` and spans `block`, and the block in it."""
    wider = kernels.orthonormalize(np.hstack([basis, block])[:, : len(basis)], basis.dtype)
    return wider, kernels.inner(wider, block)
