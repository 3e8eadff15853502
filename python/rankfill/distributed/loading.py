"""Shuffling a Dask DataFrame once into blocks of rows and blocks of columns."""

import operator
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rankfill import checks, limits
from rankfill.checks import Array
from rankfill.distributed.blocks import DaskRows
from rankfill.distributed.tasks import Opaque, on_worker_threads
from rankfill.kernels import Csr
from rankfill.observations import Axis, Observations, repeats
from rankfill.observations.adapters import frames
from rankfill.observations.adapters.triplets import Names, Triplets
from rankfill.observations.out_of_core import runs

BLOCK = 2**26  # the most entries that a block is meant to hold


def from_dask(
    frame: Any,
    *,
    row: Hashable,
    col: Hashable,
    value: Hashable,
    weights: Hashable | None = None,
    duplicates: str = "error",
    client: Any = None,
) -> Observations:
    """As `Observations.from_frame`, for a Dask DataFrame. The entries stay on the workers.

    `als`, `soft_impute`, `complete` and `svd` take the result, and give their ordinary ones. This
    process holds the labels and the factors.

    Parameters
    ----------
    client : distributed.Client, optional
        By default the current one.
    """
    import dask.dataframe

    if not isinstance(frame, dask.dataframe.DataFrame):
        raise TypeError(f"from_dask needs a Dask DataFrame, not {type(frame).__name__}")
    names = Names(row, col, value, weights)
    rule = checks.choice("duplicates", duplicates, repeats.RULES)
    used = list(dict.fromkeys(name for name in names if name is not None))
    for name in used:
        frames.index_of(frame.columns, name)
    client = client or _current_client()
    workers = sorted(client.nthreads())
    if not workers:
        raise ValueError("the cluster has no worker; wait for one with client.wait_for_workers(1)")

    def task(call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        return client.submit(on_worker_threads, call, *arguments, pure=False, **options)

    parts = client.compute(
        [dask.delayed(_run_of)(part, Opaque(names)) for part in frame[used].to_delayed()]
    )
    counted = [task(LabelCounts.of, part) for part in parts]
    while len(counted) > 1:
        counted = [
            task(LabelCounts.joined, *counted[at : at + 16]) for at in range(0, len(counted), 16)
        ]
    labels: LabelCounts = counted[0].result()
    limits.factor_size((labels.row_axis.size, labels.col_axis.size), 0)
    count = len(workers) * max(1, -(-int(labels.row_counts.sum()) // (BLOCK * len(workers))))

    def shuffled(
        cut: Callable[..., Any], sources: Sequence[Any], edges: list[int], flipped: bool
    ) -> DaskRows:
        cuts = [task(cut, *source, edges) for source in sources]
        blocks = [
            task(
                _merge,
                [client.submit(operator.getitem, each, block, pure=False) for each in cuts],
                *span,
                counted[0],
                flipped,
                rule,
                workers=[workers[block % len(workers)]],
                allow_other_workers=True,
            )
            for block, span in enumerate(pairwise(edges))
        ]
        del cuts  # so that each goes once its pieces are taken
        return DaskRows.of(blocks)

    edges = runs.even_edges(labels.row_counts, count)
    sources, parts = [(part, counted[0]) for part in parts], []
    by_row = shuffled(_cut_run, sources, edges, False)
    sources = list(zip(by_row.futures, edges, strict=False))
    by_col = shuffled(_cut_transposed, sources, runs.even_edges(labels.col_counts, count), True)
    return Observations.of_rows(by_row, by_col, labels.row_axis, labels.col_axis)


class LabelCounts(NamedTuple):
    """The labels, and how many entries each has."""

    row_axis: Axis
    row_counts: Array
    col_axis: Axis
    col_counts: Array

    @classmethod
    def of(cls, run: runs.Run) -> LabelCounts:
        by_col = np.bincount(run.entries.columns, minlength=run.col_axis.size)
        return cls(run.row_axis, np.diff(run.entries.offsets), run.col_axis, by_col)

    @classmethod
    def joined(cls, *parts: LabelCounts) -> LabelCounts:
        def summed(axes: Sequence[Axis], counts: Sequence[Array]) -> tuple[Axis, Array]:
            whole = Axis.union(axes)
            total = np.zeros(whole.size, np.int64)
            for axis, each in zip(axes, counts, strict=True):
                total[axis.indices_in(whole)] += each
            return whole, total

        row_axes, row_counts, col_axes, col_counts = zip(*parts, strict=True)
        return cls(*summed(row_axes, row_counts), *summed(col_axes, col_counts))


def _current_client() -> Any:
    from distributed import default_client

    try:
        return default_client()
    except ValueError:
        raise ValueError(
            "from_dask needs a cluster; first make a dask.distributed.Client"
        ) from None


def _run_of(part: Any, names: Opaque) -> Any:
    return on_worker_threads(lambda: runs.Run.of(Triplets.of_frame(part, names.content)))


def _cut_run(run: runs.Run, labels: LabelCounts, edges: list[int]) -> list[runs.Piece]:
    placed = run.placed(labels.row_axis, labels.col_axis)
    return [placed.piece(*span) for span in pairwise(edges)]


def _cut_transposed(block: Csr, first: int, edges: list[int]) -> list[runs.Piece]:
    placed = runs.Placed.transposed(block, first)
    return [placed.piece(*span) for span in pairwise(edges)]


def _merge(
    pieces: list[runs.Piece], first: int, last: int, labels: LabelCounts, flipped: bool, rule: str
) -> Csr:
    axes = (labels.col_axis, labels.row_axis) if flipped else (labels.row_axis, labels.col_axis)
    return runs.merge(pieces, first, last, *axes, rule)
