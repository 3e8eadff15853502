"""Loads the extension that suits the processor, and sends each kernel call to it or to its twin."""

import functools
import importlib
import os
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from types import ModuleType
from typing import Any, NamedTuple

from rankfill import checks
from rankfill.kernels import threads


class _Backend(NamedTuple):
    module: ModuleType | None  # None runs the twins
    threads: int


_active: ContextVar[_Backend | None] = ContextVar("rankfill_backend", default=None)


def _load(isa: str) -> ModuleType:
    return importlib.import_module(f"rankfill.kernels._{isa}")


def instruction_sets() -> tuple[str, ...]:
    """The modules that this processor can run, fastest last."""
    baseline = _load("baseline")
    runs = {"baseline": True, "avx2": baseline.cpu_has_avx2(), "avx512": baseline.cpu_has_avx512()}
    return tuple(isa for isa, supported in runs.items() if supported)


@functools.cache
def _extension() -> ModuleType | None:
    try:
        available = instruction_sets()
        wanted = os.environ.get("RANKFILL_ISA") or available[-1]
        return _load(checks.choice("RANKFILL_ISA", wanted, available))
    except ImportError as error:
        message = f"rankfill's compiled kernels did not load ({error}); using slow NumPy ones"
        checks.warn(message, RuntimeWarning)
        return None


def instruction_set() -> str:
    """The kernels in use by default: "baseline", "avx2" or "avx512"; "numpy" if none loaded."""
    module = _extension()
    return module.__name__.rpartition("_")[2] if module else "numpy"


def build_facts() -> dict[str, Any]:
    """The compiler, the version of Eigen, and whether there is OpenMP. Empty if no extension loaded."""
    module = _extension()
    return (
        {name: getattr(module, name) for name in ("compiler", "eigen", "openmp")} if module else {}
    )


def thread_count() -> int:
    """The threads that a kernel would get here."""
    return (_active.get() or _choose(None, None)).threads


def backend_name() -> str:
    """The backend that a kernel would run on here."""
    return "native" if (_active.get() or _choose(None, None)).module else "numpy"


def _choose(backend: str | None, n_threads: int | None) -> _Backend:
    current = _active.get()
    if backend is None:
        module = current.module if current else _extension()
    elif checks.choice("backend", backend, ("native", "numpy")) == "native":
        module = _extension()
    else:
        module = None
    if n_threads is not None and n_threads != -1:
        count = checks.integer("n_threads", n_threads, 1, threads.MAX_THREADS)
        if count > 1 and module and not module.openmp:
            checks.warn(
                "rankfill was built without OpenMP, so it runs on one thread", RuntimeWarning
            )
            count = 1
        return _Backend(module, count)
    if current:
        return _Backend(module, current.threads)
    return _Backend(module, min(module.openmp_threads(), threads.usable_cpus()) if module else 1)


@contextmanager
def use(backend: str | None = None, n_threads: int | None = None) -> Generator[None]:
    """Run the kernels of this block on a backend and a thread count. None inherits."""
    outer, chosen = _active.get(), _choose(backend, n_threads)
    recycler = None if outer else chosen.module
    try:
        _active.set(chosen)
        if recycler:
            recycler.recycle(True)
        with nullcontext() if outer else threads.serial_blas():
            yield
    finally:
        _active.set(outer)
        if recycler:
            recycler.recycle(False)


def kernel[**P, R](twin: Callable[P, R]) -> Callable[P, R]:
    """Make `twin` the definition of the extension's function of the same name and signature."""

    @functools.wraps(twin)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        module, count = _active.get() or _choose(None, None)
        if module is None:
            return twin(*args, **kwargs)
        module.set_threads(count)
        result: R = getattr(module, twin.__name__)(*args, **kwargs)
        return result

    return call


def side_by_side[R](call: Callable[..., R], *arguments: Iterable[Any], size: int) -> list[R]:
    """`map` on threads, for work on so many items that releases the GIL. Its kernels run serially."""
    module, count = _active.get() or _choose(None, None)
    if size < 100_000 or count == 1:
        return list(map(call, *arguments, strict=True))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(
        count, initializer=_active.set, initargs=(_Backend(module, 1),)
    ) as pool:
        return list(pool.map(call, *arguments))
