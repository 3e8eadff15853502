"""The loop that every solver shares: counting, history, stopping, progress and the report."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rankfill import checks
from rankfill.checks import Array

_SECONDS_BEFORE_BAR = 1.0


class Step(NamedTuple):
    """What a callback gets after each iteration. If it returns True, the run stops."""

    n_iter: int
    objective: float
    gap: float | None


@dataclass(frozen=True, eq=False)
class Report:
    converged: bool
    objective: float
    history: Array  # the objective after each iteration
    gap: float | None = None


class Reported:
    """A result that shows its report as its own attributes."""

    report: Report

    # fmt: off
    @property
    def converged(self) -> bool: return self.report.converged
    @property
    def n_iter(self) -> int: return len(self.report.history)
    @property
    def objective(self) -> float: return self.report.objective
    @property
    def history(self) -> Array: return self.report.history
    @property
    def gap(self) -> float | None: return self.report.gap
    # fmt: on

    @property
    def ending(self) -> str:
        words = "converged in" if self.converged else "not converged after"
        return f"{words} {self.n_iter} iterations"


@dataclass(frozen=True)
class Controls:
    """How long a loop runs, and who hears of it."""

    name: str
    max_iter: int
    tol: float
    progress: bool | None = None  # None: on a terminal, once the run has proved long
    callback: Callable[[Step], object] | None = None
    unit: float = 1.0  # of the objective, in the user's terms
    warns: bool = True

    def __post_init__(self) -> None:
        checks.integer("max_iter", self.max_iter)
        checks.number("tol", self.tol)
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function, not {self.callback!r}")


class Progress:
    """A progress bar that costs nothing until it is shown."""

    def __init__(self, name: str, wanted: bool | None) -> None:
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
        if wanted is None:
            delay = _SECONDS_BEFORE_BAR if on_terminal else math.inf
        else:
            delay = 0.0 if wanted else math.inf
        self._name, self._due, self._count = name, time.monotonic() + delay, 0
        self._bar: Any = None

    def advance(self, status: str) -> None:
        self._count += 1
        if self._bar is None and time.monotonic() >= self._due:
            from tqdm import tqdm

            self._bar = tqdm(desc=self._name, initial=self._count, postfix=status, leave=False)
        elif self._bar is not None:
            self._bar.set_postfix_str(status, refresh=False)
            self._bar.update()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class Loop:
    """Drives one run::

    loop = Loop(controls)
    for iteration in loop:
        ...
        loop.record(objective, error)
    report = loop.report(objective)
    """

    def __init__(self, controls: Controls) -> None:
        self.controls = controls
        self.history: list[float] = []
        self._converged = self._interrupted = False
        self._trouble: str | None = None
        self._progress = Progress(controls.name, controls.progress)

    def __iter__(self) -> Iterator[int]:
        try:
            for iteration in range(len(self.history), self.controls.max_iter):
                if self._converged or self._interrupted or self._trouble:
                    return
                yield iteration
        finally:
            self._progress.close()

    @property
    def interrupted(self) -> bool:
        """Whether the callback has stopped the run."""
        return self._interrupted

    def reopen(self) -> None:
        """Let a run that has converged go on, within what is left of `max_iter`."""
        self._converged = self._converged and len(self.history) == self.controls.max_iter

    def decrease(self, objective: float, floor: float = 0.0) -> float:
        """The share by which `objective` is below the last one recorded; 0 once it is at `floor`."""
        if objective <= floor:
            return 0.0
        return (self.history[-1] - objective) / objective if self.history else math.inf

    def record(self, objective: float, error: float, gap: float | None = None) -> None:
        """End an iteration. The run has converged once `error` is within a positive `tol`."""
        controls = self.controls
        if not math.isfinite(objective):
            raise FloatingPointError(
                f"{controls.name} overflowed: the weights or the start are too large for the dtype"
            )
        self.history.append(objective)
        self._converged = controls.tol > 0 and error <= controls.tol
        step = Step(len(self.history), objective * controls.unit, gap)
        self._progress.advance(f"objective {step.objective:.6g}")
        if controls.callback is not None:
            self._interrupted = bool(controls.callback(step))

    def give_up(self, trouble: str) -> None:
        """End a run that cannot meet its tolerance. `trouble` says why, and what to change."""
        if self.controls.tol > 0:
            self._trouble = trouble

    def report(
        self, objective: float, gap: float | None = None, error: float | None = None
    ) -> Report:
        """Close the run with what was measured on the result itself. `error` is by default the gap."""
        controls, error = self.controls, gap if error is None else error
        converged = self._converged if error is None else controls.tol > 0 and error <= controls.tol
        if controls.warns and controls.tol > 0 and not converged and not self._interrupted:
            trouble = (
                self._trouble or f"it reached max_iter={controls.max_iter}; raise max_iter or tol"
            )
            left = "" if gap is None else f" (duality gap {gap:.1e})"
            checks.warn(
                f"{controls.name} did not converge{left}: {trouble}", checks.ConvergenceWarning
            )
        history = np.array([*self.history[:-1], objective] if self.history else [])
        return Report(converged, objective * controls.unit, history * controls.unit, gap)
