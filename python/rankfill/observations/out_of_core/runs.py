"""Sorting more entries than may be held at once: in sorted runs, which are merged block by block."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rankfill import kernels
from rankfill.checks import Array
from rankfill.kernels import Csr
from rankfill.observations import repeats
from rankfill.observations.adapters.triplets import Triplets, finite_summary
from rankfill.observations.labels import Axis
from rankfill.observations.rows import Rows

RUN = 2**24  # the entries that are sorted at a time

Piece = tuple[Array, Array, Array, Array | None]  # rows, columns, values, weights


class Run(NamedTuple):
    """Sorted entries with their repeats, on axes of their own."""

    entries: Csr
    row_axis: Axis
    col_axis: Axis

    @classmethod
    def of(cls, *parts: Triplets) -> Run:
        row_axis, col_axis = (Axis.union([part[at] for part in parts]) for at in (0, 2))  # type: ignore[misc]
        pieces = (
            (
                _moved(part.rows, part.row_axis, row_axis),
                _moved(part.cols, part.col_axis, col_axis),
                part.values,
                part.weights,
            )
            for part in parts
        )
        rows, cols, values, weights = _joined(pieces)
        csr, _ = Triplets(row_axis, rows, col_axis, cols, values, weights).sorted()
        finite_summary(Rows(csr), row_axis, col_axis)
        return cls(csr, row_axis, col_axis)

    def placed(self, row_axis: Axis, col_axis: Axis) -> Placed:
        """On the union of all runs' axes, which keeps the order of each."""
        rows, cols = (
            None if own.labels is None else own.indices_in(whole)
            for own, whole in ((self.row_axis, row_axis), (self.col_axis, col_axis))
        )
        return Placed(self.entries, rows, cols)


class Placed(NamedTuple):
    """A run, and the ascending indices of its rows and columns in the whole matrix; None if unchanged."""

    entries: Csr
    rows: Array | None
    cols: Array | None

    @classmethod
    def transposed(cls, block: Csr, first: int) -> Placed:
        columns = np.arange(first, first + block.shape[0], dtype=np.int32)
        return cls(kernels.transpose(block, block.values.dtype)[0], None, columns)

    def add_counts(self, counts: Array) -> None:
        rows = slice(self.entries.shape[0]) if self.rows is None else self.rows
        counts[rows] += np.diff(self.entries.offsets)

    def piece(self, first: int, last: int) -> Piece:
        """The entries of those rows, which are numbered from `first`."""
        if self.rows is None:
            begin, end = (min(edge, self.entries.shape[0]) for edge in (first, last))
        else:
            begin, end = np.searchsorted(self.rows, [first, last]).tolist()
        part = row_range(self.entries, begin, end)
        rows = part.rows() if self.rows is None else (self.rows[begin:end] - first)[part.rows()]
        cols = part.columns if self.cols is None else self.cols.take(part.columns)
        return rows, cols, part.values, part.weights


def row_range(csr: Csr, first: int, last: int) -> Csr:
    offsets = csr.offsets[first : last + 1]
    own = slice(offsets[0], offsets[-1])
    weights = None if csr.weights is None else csr.weights[own]
    shape = last - first, csr.shape[1]
    return Csr(shape, offsets - offsets[0], csr.columns[own], csr.values[own], weights)


def even_edges(counts: Array, parts: int) -> list[int]:
    """Cuts the rows into at most so many blocks, of about equal counts. Each has a row."""
    offsets = np.cumsum(counts) - counts / 2
    inner = np.searchsorted(offsets, counts.sum() * np.arange(1, parts) / parts)
    return sorted({0, *inner.tolist(), len(counts)}) if len(counts) else [0, 0]


def block_edges(counts: Array, width: int) -> list[int]:
    """A run has an offset for each row, so it must have more entries than that."""
    return even_edges(counts, -(-int(counts.sum()) // max(RUN, 2 * width)))


def merge(
    pieces: Iterable[Piece], first: int, last: int, row_axis: Axis, col_axis: Axis, rule: str
) -> Csr:
    """One block of the whole matrix, from each run's piece in the runs' order."""
    csr, repeated = kernels.build_csr(*_joined(pieces), (last - first, col_axis.size))
    return repeats.merge_repeats(csr, rule, row_axis, col_axis, first) if repeated else csr


def merged(runs: list[Placed], row_axis: Axis, col_axis: Axis, rule: str) -> Iterator[Csr]:
    """The blocks in turn. At the end, `runs` is emptied."""
    counts = np.zeros(row_axis.size, np.int64)
    for run in runs:
        run.add_counts(counts)
    for first, last in pairwise(block_edges(counts, col_axis.size)):
        yield merge((run.piece(first, last) for run in runs), first, last, row_axis, col_axis, rule)
    runs.clear()


def gather(chunks: Iterable[Triplets], folder: Path | None) -> list[Run]:
    """The chunks as runs of about equal length, which lie in files if there is a `folder`."""
    runs: list[Run] = []
    waiting: list[Triplets] = []
    size = 0

    def finish() -> None:
        run = Run.of(*waiting)
        runs.append(run if folder is None else run._replace(entries=spilled(run.entries, folder)))
        waiting.clear()

    for chunk in chunks:
        room = max(RUN, 2 * chunk.row_axis.size)
        for at in range(0, len(chunk.values) or 1, room):
            # A copy, since the chunk's maker may use its arrays again.
            parts = (x[at : at + room].copy() if isinstance(x, np.ndarray) else x for x in chunk)
            waiting.append(Triplets(*parts))  # type: ignore[arg-type]
            size += len(waiting[-1].values)
            if size >= room:
                finish()
                size = 0
    if waiting:
        finish()
    if not runs:
        raise ValueError("there is no chunk; a generator can be read only once")
    _check_weighted([run.entries.weights for run in runs if len(run.entries.columns)])
    return runs


def spilled(csr: Csr, folder: Path) -> Csr:
    """The same entries in a nameless file, which goes when their arrays do."""
    arrays = [each for each in csr[1:5] if isinstance(each, np.ndarray)]
    with tempfile.TemporaryFile(dir=folder) as file:
        starts = []
        for array in arrays:
            starts.append(file.tell())
            file.write(array.data)
            file.write(bytes(-array.nbytes % 8))
        file.flush()
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    views = (
        np.frombuffer(memory, a.dtype, len(a), at) for a, at in zip(arrays, starts, strict=True)
    )
    return Csr(csr.shape, *views)  # type: ignore[arg-type]


def _moved(positions: Array, own: Axis, whole: Axis) -> Array:
    return (
        positions if own is whole or own.labels is None else own.indices_in(whole).take(positions)
    )


def _check_weighted(weights: Sequence[Array | None]) -> None:
    if len({each is None for each in weights}) > 1:
        raise ValueError("some chunks have weights, and others have none")


def _joined(pieces: Iterable[Piece]) -> Piece:
    given = list(pieces)  # an empty one has no say in the dtype
    rows, cols, values, weights = zip(*([p for p in given if len(p[0])] or given[:1]), strict=True)
    _check_weighted(weights)
    if len(rows) == 1:
        return rows[0], cols[0], values[0], weights[0]
    w = None if weights[0] is None else np.concatenate(weights)
    return np.concatenate(rows), np.concatenate(cols), np.concatenate(values), w
