"""Robust PCA at a known rank, by accelerated alternating projections (Cai, Cai and Wei 2019).

The paper's threshold follows a schedule with two constants to tune. Here `Trimmer` learns it.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rankfill import kernels, lapack
from rankfill.checks import Array
from rankfill.decomposition.robust.corrupted import Corrupted
from rankfill.decomposition.robust.trimming import Trimmer
from rankfill.iteration import Controls, Loop, Report
from rankfill.linalg import LowRank

_STEPS_UNTIL_FIXED = 10  # without progress, after which the limits are no longer renewed


def project(
    x: Corrupted, rank: int, controls: Controls, rng: np.random.Generator
) -> tuple[LowRank, kernels.Csr, Report]:
    """The objective is half the sum of the squares of the residuals that are not in S."""
    trim, row_scales, col_scales = _equilibrated(x)
    run = _ProjectionRun(trim, *_start(trim, rank, rng), Loop(controls)).fit()
    if run.active < rank and trim.share < x.density:
        run = _or_with_structure(run, controls, rng)
    if run.trim.x is not x:  # finish on the matrix in its own scales
        trim = Trimmer(x)
        trim.rows, trim.cols = run.trim.rows * row_scales, run.trim.cols * col_scales
        full = _scaled(run.full, row_scales, col_scales)
        run = _ProjectionRun(trim, full, run.active, run.loop).fit(fixed_limits=True)
    rows = np.maximum(run.trim.rows, run.floor)
    return (
        run.full,
        x.beyond(*run.full.factors(), rows, run.trim.cols),
        run.loop.report(run.trim.energy / 2),
    )


class _ProjectionRun:
    """Alternating projections. Of the directions of `full`, the first `active` are being fitted."""

    def __init__(self, trim: Trimmer, full: LowRank, active: int, loop: Loop) -> None:
        self.trim, self.full, self.active, self.loop = trim, full, active, loop
        self.tol = trim.x.tolerance(loop.controls.tol)
        self._idle = 0  # steps since the kept residuals last changed much

    def fit(self, fixed_limits: bool = False) -> _ProjectionRun:
        """Run the loop, or what is left of it."""
        self._idle = _STEPS_UNTIL_FIXED if fixed_limits else 0
        self.loop.reopen()
        for _ in self.loop:
            error = self._step(renew=not fixed_limits and self._idle < _STEPS_UNTIL_FIXED)
            unfinished = self._activate() or (
                not fixed_limits and self._settled(error) and self.trim.squeeze(self.floor)
            )
            error = math.inf if unfinished else self.loop.controls.tol * error
            self.loop.record(self.trim.energy / 2, error)
        return self

    @property
    def floor(self) -> float:
        """A residual below this may be only the error of the fit."""
        return 30 * self.tol * math.sqrt(self.full.s @ self.full.s / self.trim.kept.size)

    @property
    def _negligible_step(self) -> float:
        """Under noise it need not be far below the residual."""
        share_of_residual = min(1e4 * self.tol / self.trim.x.detail, 0.01)
        size = math.sqrt(self.full.s @ self.full.s)
        return self.tol * size + share_of_residual * math.sqrt(self.trim.energy)

    def _step(self, renew: bool) -> float:
        """Its size, in negligible steps. Under fixed limits, no cell can leave and enter S for ever."""
        trim, before = self.trim, self.trim.energy
        s = self.full.s.copy()
        s[self.active :] = 0
        live = self.full._replace(s=s)
        trim(live, renew)
        self._idle = self._idle + 1 if abs(trim.energy - before) < 0.05 * before else 0
        if trim.energy > 1.5 * before and len(self.loop.history) > 1:
            trim.caution *= 1.2
        self.full, moved = _tangent_step(live, trim.kept, trim.step_length(self.active))
        return moved / self._negligible_step if moved else 0.0

    def _activate(self) -> bool:
        """Says whether an inactive direction has become active, or still may."""
        inactive = self.full.s[self.active :]
        if not np.any(inactive > self._negligible_step):
            return False
        pooled: Any = np.mean if self._idle > 2 else np.max
        threshold = self.trim.detection_threshold(pooled)
        threshold *= self.trim.step_length(self.active)
        if self._idle and (count := _next_stage(inactive, threshold)):
            self.active, self._idle = self.active + count, 0
        return self._idle < 3

    def _settled(self, error: float) -> bool:
        return self._idle > 2 or error <= 1 or self.trim.ceiling < math.inf


def _start(trim: Trimmer, rank: int, rng: np.random.Generator) -> tuple[LowRank, int]:
    """The leading directions of the kept cells, and how many of them are active at first."""
    seed, operator = int(rng.integers(2**63)), kernels.Operator(trim.kept, trim.kept.dtype)
    u, s, v, _, _ = kernels.truncated_svd(operator, rank, -1.0, 1e-2, 2 + rank // 8, None, seed)
    u, v = (kernels.orthonormalize(vectors, trim.x.cells.dtype) for vectors in (u, v))
    return LowRank(u, s / trim.share, v.T), _next_stage(s, trim.detection_threshold(np.max))


def _or_with_structure(
    run: _ProjectionRun, controls: Controls, rng: np.random.Generator
) -> _ProjectionRun:
    """Blocks that fill little of their rows and columns look like errors at first. So where directions
    are left over, a second run starts from all but the very largest cells, and wins if it fits plainly
    better."""
    x, rank = run.trim.x, run.full.rank
    wide, sample = Trimmer(x), x.cells[:: len(x.cells) // 300 + 1]
    wide.rows[:] = wide.cols[:] = 2 * np.nanquantile(np.abs(sample), 0.995)
    wide(LowRank.zero(x.cells.shape, x.cells.dtype), renew=False)
    full, _ = _start(wide, rank, rng)
    active = int(np.count_nonzero(full.s * wide.share > wide.detection_threshold(np.max)))
    if active <= run.active:
        return run
    other = _ProjectionRun(wide, full, active, Loop(replace(controls, callback=None))).fit()
    keeps_more = wide.share > (run.trim.share + x.density) / 2
    fits_as_well = wide.energy <= 2 * run.trim.energy + other.floor**2 * x.known
    return other if keeps_more and fits_as_well else run


def _scaled(low_rank: LowRank, row_scales: Array, col_scales: Array) -> LowRank:
    u, r = lapack.qr(low_rank.u * row_scales[:, None])
    v, t = lapack.qr(low_rank.v * col_scales[:, None])
    p, s, qt = lapack.svd(r * low_rank.s @ t.T)
    return LowRank((u @ p).astype(u.dtype), s, (qt @ v.T).astype(u.dtype))


def _next_stage(s: Array, threshold: float) -> int:
    """How many of the inactive directions, which are held at zero, may now be fitted.

    One that was fitted before the errors of its size were set aside would absorb them for good.
    """
    return int(np.count_nonzero(s > max(threshold, 0.25 * s.max(initial=0))))


def _equilibrated(x: Corrupted) -> tuple[Trimmer, Array, Array]:
    """A trimmer that has seen L = 0, on a matrix whose outsize rows and columns are scaled down.

    That keeps the rank, and stops a column in large units, or a row of nothing but errors, from taking
    a direction for itself.
    """
    (m, n), dtype = x.cells.shape, x.cells.dtype
    trim, rows, cols = _trimmer_at_zero(x), np.ones(m, dtype), np.ones(n, dtype)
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
        _trimmer_at_zero(x._replace(cells=np.ascontiguousarray(x.cells / cols / rows[:, None]))),
        rows,
        cols,
    )


def _trimmer_at_zero(x: Corrupted) -> Trimmer:
    trim = Trimmer(x)
    for _ in range(2):
        trim(LowRank.zero(x.cells.shape, x.cells.dtype))
    return trim


def _outsize(sizes: Array) -> Array:
    """The scale of each row against the typical one, or 1 if that is near enough. Zeros are left out."""
    middles = sizes.shape[1] - 1 - np.count_nonzero(sizes, axis=1) // 2
    medians = np.sort(sizes, axis=1)[np.arange(len(sizes)), middles]
    ratios = np.where(
        medians > 0, medians / np.median(medians[medians > 0] if medians.any() else 1), 1
    )
    own_units = np.quantile(ratios, 0.8) > 8 * np.quantile(ratios, 0.2)
    return np.where((ratios > 3) | own_units, ratios, 1).astype(sizes.dtype)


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
