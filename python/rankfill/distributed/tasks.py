"""What runs on a worker."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels import Csr
from rankfill.observations.rows import InOut


class Opaque:
    """Dask looks for tasks and keys inside tuples, lists and strings, but not inside this."""

    def __init__(self, content: Any) -> None:
        self.content = content


class BlockArgument(NamedTuple):
    """Stands for an argument that is a block too: that of this store, in these units."""

    store: int
    shift: float
    scale: float


class Pass(NamedTuple):
    """What all blocks share."""

    step: Callable[..., Any]
    arguments: Sequence[Any]  # None where an argument is per row
    backend: str
    blocks: int  # on each worker


def on_worker_threads[R](
    call: Callable[..., R], *arguments: Any, backend: str | None = None, share: int = 1
) -> R:
    """A block's kernels get the threads of its worker, which has `share` blocks to run at once."""
    from distributed import get_worker

    threads = min(get_worker().state.nthreads, os.cpu_count() or 1)
    several = kernels.build_facts().get("openmp")
    with kernels.use(backend, max(threads // share, 1) if several else 1):
        return call(*aligned(arguments))


def aligned(value: Any) -> Any:
    """An array that has travelled may lie anywhere in its message."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy()
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(map(aligned, value))
    return value


def run_block(shared: Opaque, per_row: Opaque, *blocks: Csr) -> tuple[Any, list[Array]]:
    """The step's result, and the arguments that it changed."""
    common: Pass = shared.content
    arguments, changed = list(common.arguments), []
    for index, argument in per_row.content.items():
        if isinstance(argument, InOut):
            changed.append(np.array(argument.items, order="C"))  # a task may be run again
        arguments[index] = changed[-1] if isinstance(argument, InOut) else argument.items
    for index, argument in enumerate(arguments):
        if isinstance(argument, BlockArgument):
            arguments[index] = blocks[argument.store]._replace(
                shift=argument.shift, scale=argument.scale
            )
    return on_worker_threads(
        common.step, *arguments, backend=common.backend, share=common.blocks
    ), changed


def header_of(result: Any) -> Any:
    """The same, with each CSR emptied of its entries."""
    if isinstance(result, Csr):
        weights = None if result.weights is None else result.weights[:0].copy()
        return result._replace(
            columns=result.columns[:0].copy(), values=result.values[:0].copy(), weights=weights
        )
    return tuple(map(header_of, result)) if type(result) is tuple else result


def part_of(result: tuple[Any, list[Array]], index: int) -> Any:
    return result[0][index]
