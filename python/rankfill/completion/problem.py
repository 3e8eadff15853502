"""What every completion solver does before and after its loop."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import DTypeLike

from rankfill import checks, kernels, limits
from rankfill.checks import Array
from rankfill.completion.warm_start import helpful_directions
from rankfill.iteration import Controls, Progress, Report, Step
from rankfill.linalg import LowRank
from rankfill.linalg.factors import balancing
from rankfill.model import Fit
from rankfill.model.ranking import Pattern
from rankfill.model.ridge import Ridge
from rankfill.model.validation import Validation, choose_penalty
from rankfill.observations import Axis, Entries, Observations, as_observations
from rankfill.observations.labels import warn_of_empty

ON_WORKERS = ("als", "soft_impute", "lambda_max", "complete")
HELD_OUT = 0.1  # the share of the entries on which a choice is validated


class Options(TypedDict, total=False):
    """The keywords that all solvers share.

    init : Fit
        Start from an earlier fit. Entries, rows and columns may have been added since. Its directions
        that these entries contradict are dropped, and the rank can grow.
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
    slopes: Array | None = None  # of the penalty at each singular value, if they are not 1
    implicit: tuple[Array, Array] | None = None  # SVD++'s right factor and implicit factor

    @property
    def biases(self) -> tuple[Array | None, Array | None]:
        return self.row_bias, self.col_bias

    def loss(self, entries: Entries) -> float:
        return entries.loss(*self.low_rank.factors(), *self.biases)

    def error(self, entries: Entries, absolute: bool = False) -> float:
        """The root mean square of the residuals, or their mean absolute value."""
        if absolute:
            total = entries.absolute_loss(*self.low_rank.factors(), *self.biases)
            return total / entries.total_weight
        return math.sqrt(self.loss(entries) / entries.total_weight)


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
        entries = self.working()
        warn_of_empty_lines(self.data, entries)
        return entries

    def working(self) -> Entries:
        return self.data.entries(self.dtype, self.shift, self.scale)

    def working_dtype(self, tol: float) -> np.dtype[Any]:
        """float32 where the problem is large and its rounding lies far below `tol`."""
        return np.dtype(np.float32) if len(self.data) > 1e5 and tol >= 1e-5 else self.dtype

    def held_out(self) -> tuple[Entries, Entries]:
        return self.entries.split(HELD_OUT, self.rng)

    def rank_limit(self, rank: int | None) -> int:
        """No matrix has a rank above its shorter side, so a larger one changes nothing."""
        most = min(self.data.shape)
        return most if rank is None else min(most, checks.integer("rank", rank))

    def checked_rank(self, rank: int) -> int:
        """A rank that the solver will work at, and not only a ceiling."""
        rank = min(checks.integer("rank", rank), *self.data.shape)
        limits.factor_size(self.data.shape, checks.integer("rank", rank, 0, limits.MAX_RANK))
        return rank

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
        """What helps of the fit given as `init`; or else zero, from which a solver starts cold."""
        if self.init is None:
            return self.zero()
        entries, earlier = self.working(), self._carried_over(self.init)
        low_rank = helpful_directions(entries, earlier.low_rank, *earlier.biases)
        start = earlier._replace(low_rank=low_rank)
        return start if start.loss(entries) < entries.energy else self.zero()

    def zero(self) -> Estimate:
        return Estimate(LowRank.zero(self.data.shape, self.dtype))

    def _carried_over(self, fit: Fit) -> Estimate:
        """An earlier fit, on this problem's rows, columns and scale."""

        def carry(axis: Axis, source: Axis, values: Array, unit: float) -> Array:
            return (axis.carry(source, values.astype(np.float64)) / unit).astype(self.dtype)

        rows, cols = (self.data.row_axis, fit.row_axis), (self.data.col_axis, fit.col_axis)
        left, right = fit.formula.left, fit.formula.right
        root = math.sqrt(self.scale)
        return Estimate(
            LowRank.of_product(carry(*rows, left, root), carry(*cols, right, root)),
            carry(*rows, fit.row_bias, self.scale),
            carry(*cols, fit.col_bias, self.scale),
        )

    def validate(
        self,
        largest: Callable[[Entries], float],
        solve: Callable[[Entries, float, Estimate], Estimate],
        lam_unit: float,
        *,
        absolute: bool = False,
        has_room: Callable[[Estimate], bool] | None = None,
    ) -> tuple[float, Estimate, Validation | None]:
        """Choose lam on a tenth of the entries, by solves on the rest.

        Returns it, on the working scale, with a start for the final solve and the path in the
        user's units. With `absolute`, the mean absolute error decides. `has_room` is as for
        `choose_penalty`.
        """
        train, test = self.held_out()
        top = largest(train)
        if len(test) == 0 or top == 0:  # no entry can be spared, so fit them closely
            return 1e-3 * top, self.start(), None
        progress = Progress(f"{self.name}: choosing lam", self.options.get("progress"))

        def fit(lam: float, start: Estimate) -> tuple[Estimate, float]:
            estimate = solve(train, lam, start)
            error = estimate.error(test, absolute)
            progress.advance(f"held-out error {error * self.scale:.5g}")
            return estimate, error

        start = self.start() if has_room is None else self.zero()
        try:
            lam, start, path = choose_penalty(top, start, fit, has_room)
        finally:
            progress.close()
        return lam, start, Validation(path.lams * lam_unit, path.errors * self.scale)

    def fit(
        self,
        estimate: Estimate,
        report: Report,
        lam: float | None = None,
        validation: Validation | None = None,
        *,
        fold_in: Ridge | None = None,
    ) -> Fit:
        """The result of a named solver, in the data's units. `lam` is in those already."""
        x, (m, n) = estimate.low_rank.astype(self.dtype), self.data.shape
        row_bias, col_bias = (
            np.zeros(size) if bias is None else bias.astype(np.float64) * self.scale
            for bias, size in zip(estimate.biases, (m, n), strict=True)
        )
        return self.describe(
            low_rank=LowRank(x.u, (x.s * self.scale).astype(self.dtype), x.vt),
            mean=self.shift,
            row_bias=row_bias,
            col_bias=col_bias,
            row_scale=np.ones(m),
            col_scale=np.ones(n),
            report=report,
            model=fold_in or self.ridge(estimate._replace(low_rank=x), (lam or 0.0) / self.scale),
            lam=lam,
            validation=validation,
        )

    def ridge(
        self, estimate: Estimate, lam: float, *, by_count: bool = False, absolute: bool = False
    ) -> Ridge:
        """The regression that each row of `estimate` solves. `lam` is on the working scale."""
        x, implicit = estimate.low_rank, None
        root = np.diag(np.sqrt(x.s / (1 if estimate.slopes is None else estimate.slopes)))
        if estimate.implicit is not None:
            right, implicit = estimate.implicit
            root = kernels.inner(x.v, right)
        elif by_count:
            counts = (side.counts().astype(float) for side in (self.entries, self.entries.T))
            root = np.sqrt(x.s)[:, None] * balancing(*x.factors(), *counts)[1]
        biased = estimate.row_bias is not None
        return Ridge(root, lam, self.scale, by_count, biased, absolute, implicit)

    def describe(self, **learned: Any) -> Fit:
        """A fit of what was learned, and of what it must know about the data."""
        data = self.data
        return Fit(
            method=self.name,
            row_axis=data.row_axis,
            col_axis=data.col_axis,
            seen=Pattern(data.by_row.header.offsets, data.by_row.header.columns),
            all_equal=data.summary.low == data.summary.high,
            data=data,
            **learned,
        )


@contextmanager
def open_problem(
    name: str,
    data: object,
    options: Options,
    *,
    centre: bool = False,
    weighted: bool = True,
    may_be_empty: bool = False,
) -> Generator[Problem]:
    """Check the data and the shared options, and run the block on the chosen backend."""
    for option in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"{name}() got an unexpected keyword argument {option!r}")
    with kernels.use(options.get("backend"), options.get("n_threads")):
        known = as_observations(data)
        if name not in ON_WORKERS:
            known.by_row.require_here()
        if len(known) == 0 and not may_be_empty:
            raise ValueError("the data has no observed entry")
        if not weighted and known.by_row.weighted:
            raise ValueError(f"{name} cannot honour weights; soft_impute and als can")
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
    chosen = compress([(data.row_axis, entries), (data.col_axis, entries.T)], sides)
    counts = ((axis, each.counts()) for axis, each in chosen)
    warn_of_empty(counts, "only baseline values are predicted there")
