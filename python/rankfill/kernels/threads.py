"""How many threads the process may use, and keeping BLAS's own threads out of their way."""

import functools
import math
import os
import sys
import threading
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

from rankfill import cgroups

MAX_THREADS = 1024


def usable_cpus() -> int:
    """The processors that affinity and the cgroup's quota leave us."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, cgroup_quota())


@functools.cache
def cgroup_quota() -> int:
    """The tightest CPU quota on the process's cgroups and their parents, in whole processors."""
    return math.ceil(min([MAX_THREADS, *cgroups.cpu_quotas()]))


@functools.cache
def _find_blas(scipy_is_loaded: bool) -> tuple[list[Any], ThreadpoolController]:
    """The BLAS libraries, and a controller of none.

    The search is slow, so it is repeated only once SciPy has brought a BLAS of its own.
    """
    found = ThreadpoolController()
    return found.select(user_api="blas").lib_controllers, found.select(user_api=[])


class _BlasLimit:
    """Holds BLAS to one thread for as long as any solve is running."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders: set[object] = set()
        self.original: dict[Any, int] = {}

    def settle(self, holder: object, holds: bool) -> None:
        """If Ctrl-C cuts this short, calling it again completes it."""
        with self.lock:
            (self.holders.add if holds else self.holders.discard)(holder)
            if bool(self.holders) == bool(self.original):
                return
            libraries, idle = _find_blas("scipy.linalg" in sys.modules)
            # threadpoolctl lets only one thread change OpenBLAS until that thread leaves a `with`
            # block. The last solve to end need not be the first that began, so each change gets one.
            with idle.limit():
                if self.holders:
                    self.original = {each: each.get_num_threads() for each in libraries}
                for library, count in self.original.items():
                    library.set_num_threads(1 if self.holders else count)
            if not self.holders:
                self.original = {}

    def renew_lock(self) -> None:
        self.lock = threading.Lock()


_limit = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.renew_lock)


@contextmanager
def serial_blas() -> Generator[None]:
    """OpenMP's pool and BLAS's pool would spin against each other."""
    holder = object()
    try:
        _limit.settle(holder, True)
        yield
        _limit.settle(holder, False)
    except BaseException:
        _limit.settle(holder, False)
        raise
