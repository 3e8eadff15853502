"""What every completion solver does before and after its loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels
from rankfill.checks import Array
from rankfill.iteration import Controls, Progress, Report, Step
from rankfill.linalg import LowRank
from rankfill.linalg.factors import balancing
from rankfill.model import Fit
from rankfill.model.ranking import Pattern
from rankfill.model.ridge import Ridge
from rankfill.model.validation import Validation, choose_penalty
from rankfill.observations import Axis, Entries, Observations, as_observations


class Options(TypedDict, total=False):
    """The keywords that all solvers share.

    init : Fit
        Start from an earlier fit. Entries, rows and columns may have been added since.
    random_state : int, Generator or None
        0 by default; None draws a fresh seed.
    dtype : float32 or float64
        Follows the data by default.
    n_threads : int
        All usable processors by default. The result does not depend on it.
    backend : "native" or "numpy"
    progress : bool
        By default a bar appears on a terminal, once a run has taken a second.
    callback : function
        Gets a `Step` after each iteration, and stops the run by returning True.
    """

    init: Fit | None
    random_state: checks.RandomState
    dtype: DTypeLike | None
    n_threads: int | None
    backend: str | None
    progress: bool | None
    callback: Callable[[Step], object] | None


class Estimate(NamedTuple):
    """A solver's answer, on the working scale of its problem."""

    low_rank: LowRank
    row_bias: Array | None = None
    col_bias: Array | None = None

    def loss(self, entries: Entries) -> float:
        return entries.loss(*self.low_rank.factors(), self.row_bias, self.col_bias)


@dataclass
class Problem:
    """Solvers work on (values - shift) / scale, whose size is about 1 whatever the data's units."""

    name: str
    data: Observations
    options: Options
    dtype: np.dtype[Any]
    rng: np.random.Generator
    shift: float
    scale: float

    @cached_property
    def entries(self) -> Entries:
        entries = self.working(self.data)
        warn_of_empty_lines(self.data, entries)
        return entries

    def working(self, data: Observations) -> Entries:
        return data.entries(self.dtype, self.shift, self.scale)

    def rank_limit(self, rank: int | None) -> int:
        """No matrix has a rank above its shorter side, so a larger one changes nothing."""
        side = min(self.data.shape)
        return side if rank is None else min(side, checks.integer("rank", rank))

    def controls(self, max_iter: int, tol: float) -> Controls:
        progress, callback = self.options.get("progress"), self.options.get("callback")
        return Controls(self.name, max_iter, tol, progress, callback, self.scale * self.scale)

    @property
    def init(self) -> Fit | None:
        init = self.options.get("init")
        if init is not None and not isinstance(init, Fit):
            raise TypeError(f"init must be an earlier fit, not {type(init).__name__}")
        return init

    def start(self) -> Estimate:
        """The fit given as `init`, on this problem's rows and columns; or else zero."""
        init = self.init
        if init is None:
            return Estimate(LowRank.zero(self.data.shape, self.dtype))

        def carry(axis: Axis, source: Axis, values: Array, unit: float) -> Array:
            return (axis.carry(source, values.astype(np.float64)) / unit).astype(self.dtype)

        rows, cols = (self.data.row_axis, init.row_axis), (self.data.col_axis, init.col_axis)
        left, right = init.surface.left, init.surface.right
        root = math.sqrt(self.scale)
        return Estimate(
            LowRank.of_product(carry(*rows, left, root), carry(*cols, right, root)),
            carry(*rows, init.row_bias, self.scale),
            carry(*cols, init.col_bias, self.scale),
        )

    def validate(
        self,
        largest: Callable[[Entries], float],
        solve: Callable[[Entries, float, Estimate], Estimate],
    ) -> tuple[float, Estimate, Validation | None]:
        """Choose lam on a tenth of the entries, by warm-started solves on the rest.

        Returns it with a start for the final solve.
        """
        train, test = map(self.working, self.data.split(0.1, random_state=self.rng))
        top = largest(train)
        if len(test) == 0 or top == 0:  # no entry can be spared, so fit them closely
            return 1e-3 * top, self.start(), None
        progress = Progress(f"{self.name}: choosing lam", self.options.get("progress"))

        def fit(lam: float, start: Estimate) -> tuple[Estimate, float]:
            estimate = solve(train, lam, start)
            error = math.sqrt(estimate.loss(test) / test.total_weight)
            progress.advance(f"held-out RMSE {error * self.scale:.5g}")
            return estimate, error

        try:
            lam, start, path = choose_penalty(top, self.start(), fit)
        finally:
            progress.close()
        return lam, start, Validation(path.lams * self.scale, path.errors * self.scale)

    def fit(
        self,
        estimate: Estimate,
        report: Report,
        lam: float | None = None,
        validation: Validation | None = None,
        *,
        by_count: bool = False,
    ) -> Fit:
        """The result of a named solver, in the data's units. `lam` is in those already."""
        x, (m, n) = estimate.low_rank, self.data.shape
        row_bias, col_bias = (
            np.zeros(size) if bias is None else bias.astype(np.float64) * self.scale
            for bias, size in zip(estimate[1:], (m, n), strict=True)
        )
        root = np.diag(np.sqrt(x.s))
        if by_count:
            counts = (side.counts().astype(float) for side in (self.entries, self.entries.T))
            root = root @ balancing(*x.factors(), *counts)[1]
        biased = estimate.row_bias is not None
        return self.describe(
            low_rank=LowRank(x.u, (x.s * self.scale).astype(self.dtype), x.vt),
            mean=self.shift,
            row_bias=row_bias,
            col_bias=col_bias,
            row_scale=np.ones(m),
            col_scale=np.ones(n),
            report=report,
            fold_in=Ridge(root, (lam or 0.0) / self.scale, self.scale, by_count, biased),
            lam=lam,
            validation=validation,
        )

    def describe(self, **learned: Any) -> Fit:
        """A fit of what was learned, and of what it must know about the data."""
        data = self.data
        return Fit(
            method=self.name,
            row_axis=data.row_axis,
            col_axis=data.col_axis,
            seen=Pattern(data.index.offsets, data.index.columns),
            all_equal=data.summary.low == data.summary.high,
            data=data,
            **learned,
        )


@contextmanager
def open_problem(
    name: str, data: object, options: Options, *, centre: bool = False
) -> Iterator[Problem]:
    """Check the data and the shared options, and run the block on the chosen backend."""
    for option in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"{name}() got an unexpected keyword argument {option!r}")
    with kernels.use(options.get("backend"), options.get("n_threads")):
        known = as_observations(data)
        if len(known) == 0:
            raise ValueError("the data has no observed entry")
        dtype = checks.float_dtype(options.get("dtype"), known.dtype)
        rng = checks.generator(options.get("random_state", 0))
        summary = known.summary
        shift = summary.mean if centre else 0.0
        scale = math.hypot(summary.mean - shift, summary.deviation) or 1.0
        yield Problem(name, known, options, dtype, rng, shift, scale)


def rough(controls: Controls, max_iter: int, tol: float) -> Controls:
    """Controls for an inner solve, which the user does not hear of."""
    return replace(controls, max_iter=max_iter, tol=tol, progress=False, callback=None, warns=False)


def warn_of_empty_lines(
    data: Observations, entries: Entries, sides: Sequence[bool] = (True, True)
) -> None:
    parts = []
    for axis, side in compress([(data.row_axis, entries), (data.col_axis, entries.T)], sides):
        empty = np.flatnonzero(side.counts() == 0)
        if len(empty):
            more = f" and {len(empty) - 5:,} more" if len(empty) > 5 else ""
            noun = axis.noun + "s" * (len(empty) > 1)
            parts.append(f"{noun} {', '.join(map(axis.name, empty[:5]))}{more}")
    if parts:
        message = f"no entry in {', nor in '.join(parts)}: only baseline values are predicted there"
        checks.warn(message, checks.DataWarning)
