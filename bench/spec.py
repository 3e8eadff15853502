"""What a benchmark case is made of."""

import importlib.util
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Shared:
    """The folder of seeded workloads and real data, which is not part of the project."""

    folder: Path
    seed: int

    def workload(self, name: str) -> Any:
        spec = importlib.util.spec_from_file_location("workloads", self.folder / "workloads.py")
        module = sys.modules["workloads"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return getattr(module, name)(self.seed)


@dataclass(frozen=True)
class Contender:
    """A function of bench/workers, and the settings from which its best is chosen.

    `efforts` are the values of its "effort" argument, cheapest first. The least that meets the
    case's goal is timed, and the search for it begins in the middle.
    """

    name: str
    runtime: str  # "own", "python" or "r"
    function: str
    settings: Sequence[dict[str, Any]] = ({},)
    efforts: Sequence[float | None] = (None,)
    blas_threads: Sequence[int | None] = (None,)
    goal: float | None = None  # in place of the case's


@dataclass(frozen=True)
class Case:
    data: Arrays
    score: Callable[[Arrays], float]  # of a contender's result; lower is better
    measure: str
    goal: float | None  # None: each contender takes its most accurate setting
    contenders: list[Contender]  # ratios are to the first
    remark: Callable[[Arrays], str] | None = None  # on the first contender's result
