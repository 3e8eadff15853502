"""The damping rule of Levenberg and Marquardt, for any least-squares problem."""

from collections.abc import Callable
from typing import Protocol


class HasLoss(Protocol):
    @property
    def loss(self) -> float: ...


class LevenbergMarquardt:
    """A step solves (J'J + damping D) step = J'r. The problem chooses D, and how to solve.

    The damping falls tenfold after a step that lowers the loss, and rises tenfold after any other.
    """

    def __init__(self, damping: float, least: float, most: float) -> None:
        self.damping = self._first = damping
        self._least, self._most = least, most

    def step[Point: HasLoss](self, point: Point, moved: Callable[[float], Point | None]) -> Point:
        """A point with a lower loss, or `point` itself if no damping gives one.

        ``moved(damping)`` is the end of the step from `point`, or None if that is not allowed.
        """
        while self.damping < self._most:
            trial = moved(self.damping)
            if trial is not None and trial.loss < point.loss:
                self.damping = max(self.damping / 10, self._least)
                return trial
            self.damping *= 10
        self.damping = self._first
        return point
