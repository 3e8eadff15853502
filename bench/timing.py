"""Timing calls in this process."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any


def in_turn(calls: dict[Any, Callable[[], object]], rounds: int) -> dict[Any, float]:
    """The median seconds of each. They take turns, so that the machine's drift touches all alike."""
    seconds = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
    return {name: median(times) for name, times in seconds.items()}
