"""The file of saved observations, which holds both orders as they lie in memory.

docs/scale.md gives the format. A change to it needs a new VERSION, and a way to read each older one.
"""

import json
import mmap
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rankfill import checks, kernels
from rankfill.atomic import replacing
from rankfill.kernels import Csr
from rankfill.observations import stored_labels
from rankfill.observations.labels import Axis
from rankfill.observations.out_of_core import runs
from rankfill.observations.out_of_core.chunks import Blocks

VERSION = 2
_MAGIC = b"rankfill observations\n\0\0"
# The magic, the version, where the description starts, and its CRC-32. Version 1 has a zero for that.
_HEADER = struct.Struct("<24sQQQ")
_ALIGNMENT = 64


def write(path: str | os.PathLike[str], source: Blocks) -> None:
    axes = source.row_axis, source.col_axis
    labels = [stored_labels.encode(axis.labels) for axis in axes]
    starts, end = _layout(source)
    with replacing(path) as scratch, open(scratch, "wb") as file:
        transposed: list[runs.Placed] = []
        blocks = _noting_transposes(source.blocks, transposed, scratch.parent)
        size = _write_order(file, starts[0], blocks, source)
        _write_order(file, starts[1], runs.merged(transposed, *axes[::-1], "error"), source)
        description = {
            "shape": [axis.size for axis in axes],
            "size": size,
            "capacity": source.capacity,
            "dtype": source.dtype.name,
            "weighted": source.weighted,
            "labels": labels,
        }
        text = json.dumps(description).encode()
        file.seek(end)
        file.write(text)
        file.seek(0)
        file.write(_HEADER.pack(_MAGIC, VERSION, end, zlib.crc32(text)))


def read(path: str | os.PathLike[str]) -> tuple[Csr, Csr, Axis, Axis]:
    """Both orders, mapped into memory and checked against each other, and the axes."""
    name = os.fspath(path)
    with open(path, "rb") as file:
        header = file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
        magic, version, end, checksum = _HEADER.unpack(header)
        if magic != _MAGIC:
            raise ValueError(f"{name} is not a file from Observations.save")
        if version > VERSION:
            raise ValueError(
                f"{name} has format version {version}, which is newer than this rankfill reads "
                f"({VERSION}); upgrade rankfill"
            )
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        text = memory[end:]
        if checksum != (0 if version == 1 else zlib.crc32(text)):
            raise ValueError("its labels and sizes do not match their checksum")
        return _mapped(memory, end, json.loads(text))
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"{name} is truncated or damaged: {error}") from error


def _mapped(memory: mmap.mmap, end: int, described: Any) -> tuple[Csr, Csr, Axis, Axis]:
    shape = checks.matrix_shape(described["shape"])
    row_axis, col_axis = map(
        Axis, ("row", "column"), shape, map(stored_labels.decode, described["labels"]), strict=True
    )
    capacity = checks.integer("capacity", described["capacity"])
    size = checks.integer("size", described["size"], 0, capacity)
    dtype = np.dtype(checks.choice("dtype", described["dtype"], ("float32", "float64")))
    source = Blocks((), row_axis, col_axis, capacity, dtype, bool(described["weighted"]))
    starts, expected = _layout(source)
    if expected != end or any(
        a.labels is not None and len(a.labels) != a.size for a in (row_axis, col_axis)
    ):
        raise ValueError("its sizes do not belong together")
    orders = []
    for own_shape, (first, *others) in zip((shape, shape[::-1]), starts, strict=True):
        offsets = np.frombuffer(memory, np.int64, own_shape[0] + 1, first)
        fields = zip(source.field_types(), others, strict=True)
        arrays: list[Any] = [np.frombuffer(memory, each, size, at) for each, at in fields]
        orders.append(Csr(own_shape, offsets, *arrays))
    by_row, by_col = orders
    if kernels.fingerprint(by_row, False) != kernels.fingerprint(by_col, True):
        raise ValueError("its rows and its columns hold different entries")
    if (
        by_row.weights is not None
        and not 0 <= by_row.weights.min(initial=0) <= by_row.weights.max(initial=0) < np.inf
    ):
        raise ValueError("a weight is negative or not finite")
    return by_row, by_col, row_axis, col_axis


def _layout(source: Blocks) -> tuple[list[list[int]], int]:
    """Where the offsets and the fields of each order start, and where they all end."""
    starts: list[list[int]] = [[], []]
    at = _ALIGNMENT
    for own, axis in zip(starts, (source.row_axis, source.col_axis), strict=True):
        sizes = [source.capacity * each.itemsize for each in source.field_types()]
        for size in (8 * (axis.size + 1), *sizes):
            own.append(at)
            at += size + -size % _ALIGNMENT
    return starts, at


def _noting_transposes(
    blocks: Iterable[Csr], transposed: list[runs.Placed], folder: Path
) -> Iterator[Csr]:
    start = 0
    for block in blocks:
        for first, last in pairwise(runs.block_edges(np.diff(block.offsets), block.shape[1])):
            run = runs.Placed.transposed(runs.row_range(block, first, last), start + first)
            transposed.append(run._replace(entries=runs.spilled(run.entries, folder)))
        start += block.shape[0]
        yield block


def _write_order(file: BinaryIO, starts: list[int], blocks: Iterable[Csr], source: Blocks) -> int:
    """Returns the count of entries."""
    row = size = 0
    for block in blocks:
        file.seek(starts[0] + 8 * row)
        file.write((block.offsets + size).data)
        for start, dtype, field in zip(starts[1:], source.field_types(), block[2:], strict=False):
            file.seek(start + size * dtype.itemsize)
            file.write(np.ascontiguousarray(field, dtype).data)
        row, size = row + block.shape[0], size + len(block.columns)
    return size
