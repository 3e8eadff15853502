"""The kinds of file, by their names; their compression; and what a user may say about one."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rankfill.atomic import replacing

_COMPRESSED = (".gz", ".bz2", ".xz", ".zip", ".zst")
_KINDS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".mtx", ".mm"), "mtx"),
    ".npy": "npy",
    ".npz": "npz",
}


class Reading(NamedTuple):
    """What is None is learned from the file."""

    missing: Sequence[str] = ()  # cells that mark a hole
    keep: Sequence[str] = ()  # cells that do not, whatever they look like
    header: bool | None = None
    skip: Sequence[range] = ()  # lines, from 1
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _COMPRESSED


def ending(path: Path) -> str:
    """In lower case, and without that of any compression."""
    return (path.with_suffix("") if is_compressed(path) else path).suffix.lower()


def kind(path: Path | None) -> str:
    """No path means text on standard output."""
    return _KINDS.get(ending(path), "text") if path else "text"


def is_array(path: Path | None) -> bool:
    return kind(path) in ("mtx", "npy", "npz")


def read_bytes(path: Path) -> bytes:
    if path.suffix.lower() != ".zip":
        with open_compressed(path, "rb") as file:
            return bytes(file.read())
    with zipfile.ZipFile(path) as archive:
        if len(names := archive.namelist()) != 1:
            raise ValueError(f"it holds {len(names)} files, and not one: {', '.join(names[:5])}")
        return archive.read(names[0])


def write_bytes(path: Path, parts: Iterable[Any]) -> None:
    with replacing(path) as scratch:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(path.stem, b"".join(parts))
        else:
            with open_compressed(scratch, "wb") as file:
                for part in parts:
                    file.write(part)


def open_compressed(path: Path, mode: str) -> Any:
    if path.suffix.lower() == ".zst":
        import pyarrow as pa

        return (pa.input_stream if mode == "rb" else pa.output_stream)(path, compression="zstd")
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
    return openers.get(path.suffix.lower(), open)(path, mode)


@contextmanager
def parsing(path: Path, what: str) -> Generator[None]:
    """Each library has its own exceptions for a damaged file."""
    if not path.exists():
        raise FileNotFoundError(f"there is no file {path}")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError(f"{path} is empty")
    try:
        yield
    except MemoryError, PermissionError, ModuleNotFoundError:
        raise
    except Exception as error:
        cause = str(error).strip() or type(error).__name__
        raise ValueError(f"cannot read {path} as {what}: {cause}") from error
