"""Rows whose blocks lie on Dask workers. A pass sends factors to the blocks, and gets factors back."""

import copy
import functools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from rankfill import kernels
from rankfill.distributed import tasks
from rankfill.distributed.tasks import BlockArgument, Opaque, Pass
from rankfill.kernels import Csr, Summary
from rankfill.observations.rows import InOut, PerRow, Rows


@dataclass(frozen=True, eq=False)
class DaskRows(Rows):
    futures: Sequence[Any]  # of each block's CSR
    edges: Sequence[int]
    share: int  # the blocks of one worker

    @classmethod
    def of(cls, futures: Sequence[Any], headers: Sequence[Csr] | None = None) -> DaskRows:
        client = futures[0].client
        parts = headers or client.gather(client.map(tasks.header_of, futures, pure=False))
        filled = next((part for part in parts if part.offsets[-1]), parts[0])
        counts = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        shape = len(counts) - 1, parts[0].shape[1]
        header = filled._replace(shape=shape, offsets=np.cumsum(counts, dtype=np.int64))
        edges = np.cumsum([0, *(part.shape[0] for part in parts)]).tolist()
        return cls(header, futures, edges, math.ceil(len(futures) / max(len(client.nthreads()), 1)))

    def __deepcopy__(self, memo: object) -> DaskRows:
        return self  # blocks never change

    def require_here(self) -> None:
        raise ValueError(
            "this needs all the entries in one process, and they are on Dask workers; only als, "
            "soft_impute, svd and complete run there, the last without features that add rows or columns"
        )

    def run[R](self, step: Callable[..., R], *arguments: Any) -> R:
        results, changed = zip(*self._client.gather(self._submit(step, arguments)), strict=True)
        targets = (each.items for each in arguments if isinstance(each, InOut))
        for target, *parts in zip((t for t in targets if t is not None), *changed, strict=True):
            np.concatenate(parts, out=target)
        joined: R = _joined(results)
        return joined

    def derive(self, step: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
        client, made = self._client, self._submit(step, arguments)
        results = [
            result for result, _ in client.gather(client.map(tasks.header_of, made, pure=False))
        ]
        return tuple(
            DaskRows.of(client.map(tasks.part_of, made, index=index, pure=False), parts)
            if isinstance(parts[0], Csr)
            else _joined(parts)
            for index, parts in enumerate(zip(*results, strict=True))
        )

    def blocks(self) -> Iterator[Csr]:
        return (tasks.aligned(self._client.gather(future)) for future in self.futures)

    def operator(self, transposed: Rows) -> kernels.Callbacks:
        products = (
            functools.partial(rows.run, kernels.sparse_product) for rows in (self, transposed)
        )
        return kernels.Callbacks(self.shape, next(products), next(products), len(self))

    @property
    def _client(self) -> Any:
        client = self.futures[0].client
        if client is None or client.status != "running":
            raise ValueError(
                "the entries are on Dask workers, and the client has closed or this is an unpickled "
                "copy; a fit that is written with its save method needs no workers"
            )
        return client

    def _submit(self, step: Callable[..., Any], arguments: Sequence[Any]) -> list[Any]:
        """The arguments are part of the tasks, so Dask can run any of them again."""
        client, given = self._client, [self, *arguments]
        stores = [each for each in given if isinstance(each, DaskRows)]
        per_row: dict[int, Any] = {
            at: each
            for at, each in enumerate(given)
            if isinstance(each, PerRow) and each.items is not None
        }

        def stand_in(argument: Any) -> Any:
            if isinstance(argument, DaskRows):
                header = argument.header
                return BlockArgument(stores.index(argument), header.shift, header.scale)
            return None if isinstance(argument, PerRow) else argument

        common = [stand_in(each) for each in given]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(
                copy.copy,
                Opaque(Pass(step, common, kernels.backend_name(), self.share)),
                pure=False,
            )
            return [
                client.submit(
                    tasks.run_block,
                    shared,
                    Opaque(
                        {at: type(each)(each.items[first:last]) for at, each in per_row.items()}
                    ),
                    *(store.futures[block] for store in stores),
                    pure=False,
                )
                for block, (first, last) in enumerate(pairwise(self.edges))
            ]


def _joined(parts: Sequence[Any]) -> Any:
    """The blocks' results as that of one block."""
    first = parts[0]
    if isinstance(first, Summary):
        return _pooled(parts)
    if isinstance(first, tuple):
        return tuple(map(_joined, zip(*parts, strict=True)))
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)
    return None if first is None else sum(parts)


def _pooled(parts: Sequence[Summary]) -> Summary:
    weights, means, deviations, lows, highs = np.array(
        [part for part in parts if any(part)] or parts
    ).T
    between, within = (
        kernels.summarize(each.copy(), weights.copy()) for each in (means, deviations)
    )
    deviation = math.hypot(between.deviation, within.mean, within.deviation)
    return Summary(between.weight, between.mean, deviation, float(lows.min()), float(highs.max()))
