"""The kinds of file, by their names, and what a user may say about one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_COMPRESSED = (".gz", ".bz2", ".xz", ".zip", ".zst")
_KINDS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".mtx", ".mm"), "mtx"),
    ".npy": "npy",
    ".npz": "npz",
}
ARRAYS = ("mtx", "npy", "npz")


class Reading(NamedTuple):
    """What is None is learned from the file."""

    missing: Sequence[str] = ()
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


def kind(path: Path) -> str:
    return _KINDS.get(ending(path), "text")


@contextmanager
def parsing(path: Path, what: str) -> Iterator[None]:
    """Each library has its own exceptions for a damaged file."""
    if not path.exists():
        raise FileNotFoundError(f"there is no file {path}")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError(f"{path} is empty")
    try:
        yield
    except (MemoryError, PermissionError, ModuleNotFoundError):
        raise
    except Exception as error:
        cause = str(error).strip().rpartition("C error: ")[2] or type(error).__name__
        raise ValueError(f"cannot read {path} as {what}: {cause}") from error
