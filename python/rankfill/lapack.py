"""NumPy's factorisations, in a form that Ctrl-C can leave.

LAPACK never looks for signals. So a large call runs on a thread of its own, which the caller waits for.
If the wait is interrupted, that thread finishes unheard.
"""

import atexit
import contextvars
import functools
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, cast

import numpy as np

from rankfill.checks import Array

LARGE = 3e7  # cells times the shorter side: about a hundredth of a second


def interruptible[F: Callable[..., Any]](factorise: F) -> F:
    @functools.wraps(factorise)
    def call(a: Array, *args: Any, **options: Any) -> Any:
        if a.size * min(a.shape[-2:]) < LARGE:
            return factorise(a, *args, **options)
        outcome: Future[Any] = Future()

        def work() -> None:
            try:
                outcome.set_result(factorise(a, *args, **options))
            except BaseException as error:
                outcome.set_exception(error)

        thread = threading.Thread(
            target=contextvars.copy_context().run, args=[work], name=__name__, daemon=True
        )
        thread.start()
        while not outcome.done():  # an interrupted join would mark the thread as ended
            wait([outcome], 0.1)
        return outcome.result()

    return cast(F, call)


@atexit.register
def _wait_for_abandoned_calls() -> None:
    """BLAS frees its memory at exit. It does not if Ctrl-C ends a program, which dies by the signal."""
    if hasattr(sys, "ps1") or not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        for thread in threading.enumerate():
            if thread.name == __name__:
                thread.join()


@interruptible
def eig(a: Array) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of a real matrix. They are real if every eigenvalue is."""
    values, vectors = np.linalg.eig(a)
    return (values, vectors) if values.imag.any() else (values.real, vectors.real)


@interruptible
def eigvals(a: Array) -> Array:
    """The eigenvalues alone, likewise."""
    values = np.linalg.eigvals(a)
    return values if values.imag.any() else values.real


cholesky = interruptible(np.linalg.cholesky)
eigh = interruptible(np.linalg.eigh)
eigvalsh = interruptible(np.linalg.eigvalsh)
inv = interruptible(np.linalg.inv)
lstsq = interruptible(np.linalg.lstsq)
qr = interruptible(np.linalg.qr)
solve = interruptible(np.linalg.solve)
svd = interruptible(np.linalg.svd)
