"""The model file: a zip archive of .npy arrays and one JSON description, without pickle.

docs/model-file.md gives the format. A change to the stored fields needs a new VERSION, and a
migration in `read` from each older one.
"""

from __future__ import annotations

import dataclasses
import functools
import json
import math
import os
import types
import typing
import zipfile
import zlib
from typing import Any, TypeVar

import numpy as np

from rankfill.atomic import replacing
from rankfill.checks import Array
from rankfill.model.format.consistency import check_sizes
from rankfill.observations import Axis, stored_labels
from rankfill.observations.rows import Rows

VERSION = 1
_FORMAT, _DESCRIPTION = "rankfill model", "model.json"
_DTYPES = ("float32", "float64", "int32", "int64")

T = TypeVar("T")
_hints = functools.cache(typing.get_type_hints)


def write(path: str | os.PathLike[str], fit: object, seen: Rows) -> None:
    """The observed columns are taken from `seen`, since they may be on disk or on workers."""
    arrays: dict[str, Array | Rows] = {}
    description = {"format": _FORMAT, "version": VERSION, "fit": _encode(fit, "fit", arrays)}
    arrays["fit.seen.columns.npy"] = seen
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(_DESCRIPTION, json.dumps(description))
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                if isinstance(array, Rows):
                    _write_columns(member, array)
                else:
                    np.save(member, np.ascontiguousarray(array), allow_pickle=False)


def _write_columns(member: typing.IO[bytes], rows: Rows) -> None:
    """As one array, though no more than a block of it is ever here."""
    header = {"descr": "<i4", "fortran_order": False, "shape": (len(rows),)}
    np.lib.format.write_array_header_1_0(member, header)
    for block in rows.blocks():
        member.write(block.columns.data)


def read(path: str | os.PathLike[str], kind: type[T]) -> T:
    name = os.fspath(path)
    with open(path, "rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(f"{name} is not a rankfill model file")
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > 200 * os.path.getsize(
                    path
                ):
                    raise ValueError("it claims far more content than it holds")
                described = _DESCRIPTION in archive.namelist()
                description = json.loads(archive.read(_DESCRIPTION)) if described else {}
                ours = isinstance(description, dict) and description.get("format") == _FORMAT
                if ours and description["version"] <= VERSION:
                    fit: T = _decode(description["fit"], kind, archive)
                    check_sizes(fit)
                    return fit
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            LookupError,
            TypeError,
            ValueError,
        ) as error:
            raise ValueError(f"{name} is truncated or damaged: {error}") from error
    if not ours:
        raise ValueError(f"{name} is not a rankfill model file")
    raise ValueError(
        f"{name} has format version {description['version']}, which is newer than this "
        f"rankfill reads ({VERSION}); upgrade rankfill"
    )


def _fields(kind: Any) -> list[str]:
    return (
        [f.name for f in dataclasses.fields(kind)]
        if dataclasses.is_dataclass(kind)
        else list(kind._fields)
    )


def _encode(value: Any, name: str, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[f"{name}.npy"] = value
        return f"{name}.npy"
    if isinstance(value, Axis):
        return {
            "noun": value.noun,
            "size": value.size,
            "labels": stored_labels.encode(value.labels),
        }
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        parts = {
            key: _encode(getattr(value, key), f"{name}.{key}", arrays) for key in _fields(value)
        }
        return {"type": type(value).__name__, **parts}
    if isinstance(value, tuple):
        return [_encode(part, name, arrays) for part in value]
    if isinstance(value, float | np.floating):  # JSON has no infinity
        return float(value) if math.isfinite(value) else str(float(value))
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, kind: Any, archive: zipfile.ZipFile) -> Any:
    """Build the annotated type `kind`. The file never chooses a type that the annotation lacks."""
    origin, options = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        if value is None and types.NoneType in options:
            return None
        named = [
            option
            for option in options
            if isinstance(value, dict) and value.get("type") == option.__name__
        ]
        return _decode(value, (named or options)[0], archive)
    if kind == Array:
        return _read_array(archive, value)
    if kind is Axis:
        return Axis(str(value["noun"]), int(value["size"]), stored_labels.decode(value["labels"]))
    if origin is tuple:
        return tuple(
            _decode(part, option, archive) for part, option in zip(value, options, strict=True)
        )
    if kind in (float, int, bool, str):
        return kind(value)
    hints = _hints(kind)
    return kind(**{key: _decode(value[key], hints[key], archive) for key in _fields(kind)})


def _read_array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        size = math.prod(shape) * dtype.itemsize
        if dtype.name not in _DTYPES or member.tell() + size != archive.getinfo(name).file_size:
            raise ValueError(f"{name} does not hold the array that it declares")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False).astype(dtype.name, copy=False)
