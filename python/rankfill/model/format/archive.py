"""A zip archive of .npy arrays and one JSON description, without pickle."""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Generator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from rankfill.atomic import replacing
from rankfill.checks import Array
from rankfill.observations.rows import Rows

_FORMAT, _DESCRIPTION = "rankfill model", "model.json"
_DTYPES = ("float32", "float64", "uint16", "int32", "int64", "bool")
_MOST_EXPANSION = 200  # of an archive that someone has compressed
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    LookupError,
    TypeError,
    ValueError,
)


def write(path: str | os.PathLike[str], version: int, items: dict[str, Any]) -> None:
    """Each array becomes a member, and so do the column indices of `Rows`. The rest is JSON."""
    arrays = {key: item for key, item in items.items() if isinstance(item, np.ndarray | Rows)}
    values = {key: _plain(item) for key, item in items.items() if key not in arrays}
    description = {"format": _FORMAT, "version": version, "values": values}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(_DESCRIPTION, json.dumps(description))
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                if isinstance(array, Rows):
                    _write_columns(member, array)
                else:
                    np.save(member, np.ascontiguousarray(array), allow_pickle=False)


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    # JSON has no infinity.
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _write_columns(member: IO[bytes], rows: Rows) -> None:
    """As one array, though no more than a block of it is ever here."""
    header = {"descr": "<i4", "fortran_order": False, "shape": (len(rows),)}
    np.lib.format.write_array_header_1_0(member, header)
    for block in rows.blocks():
        member.write(block.columns.data)


@contextmanager
def opened(
    path: str | os.PathLike[str], newest: int
) -> Generator[tuple[dict[str, Any], dict[str, Array]]]:
    """The description, and the arrays by key. An error in the block means that the file is damaged."""
    name = os.fspath(path)
    with open(path, "rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(f"{name} is not a rankfill model file")
        with _damage(name):
            archive = zipfile.ZipFile(file)
            description = _description(archive, os.path.getsize(path))
        if description is None:
            raise ValueError(f"{name} is not a rankfill model file")
        if description["version"] > newest:
            raise ValueError(
                f"{name} has format version {description['version']}, which is newer than this "
                f"rankfill reads ({newest}); upgrade rankfill"
            )
        with _damage(name):
            members = (member for member in archive.namelist() if member.endswith(".npy"))
            yield description, {member[:-4]: _read_array(archive, member) for member in members}


@contextmanager
def _damage(name: str) -> Generator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(f"{name} is truncated or damaged: {error}") from error


def _description(archive: zipfile.ZipFile, size: int) -> dict[str, Any] | None:
    """None if the archive is not ours."""
    if sum(member.file_size for member in archive.infolist()) > _MOST_EXPANSION * size:
        raise ValueError("it claims far more content than it holds")
    found = json.loads(archive.read(_DESCRIPTION)) if _DESCRIPTION in archive.namelist() else None
    if not isinstance(found, dict) or found.get("format") != _FORMAT:
        return None
    return found | {"version": int(found["version"])}


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(member)
        size = math.prod(shape) * dtype.itemsize
        if dtype.name not in _DTYPES or member.tell() + size != archive.getinfo(name).file_size:
            raise ValueError(f"{name} does not hold the array that it declares")
        member.seek(0)
        array = np.lib.format.read_array(member, allow_pickle=False)
        return array.astype(dtype.name, order="C", copy=fortran_order)
