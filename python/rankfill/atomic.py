"""Writing a file so that a failure leaves an earlier one whole."""

import os
import shutil
import sys
import tempfile
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".rankfill-saving-"


def folder_of(path: str | os.PathLike[str]) -> Path:
    folder = Path(path).resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {os.fspath(path)}: its folder does not exist")
    return folder


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Generator[Path]:
    """Yield a path of the same name to write to, which replaces `path` if the block succeeds."""
    target = Path(path)
    if target.exists() and not target.is_file():  # a device or a pipe cannot be replaced
        yield target
        return
    parent, target = folder_of(path), target.resolve()
    _remove_abandoned(parent)
    with _scratch_folder(parent) as folder:
        scratch = folder / target.name
        yield scratch
        with open(scratch, "rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)


@contextmanager
def _scratch_folder(parent: Path) -> Generator[Path]:
    """A new folder that stays locked while it is in use. The lock ends with the process."""
    while True:
        with (
            tempfile.TemporaryDirectory(dir=parent, prefix=_PREFIX) as name,
            _locked(Path(name), wait=True),
        ):
            if os.path.isdir(name):  # or another save took it for abandoned, before the lock
                yield Path(name)
                return


def _remove_abandoned(parent: Path) -> None:
    """A scratch folder that nobody has locked is that of a save that was killed."""
    for folder in parent.glob(_PREFIX + "*"):
        with _locked(folder, wait=False) as abandoned:
            if abandoned:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path, wait: bool) -> Generator[bool]:
    """Yields whether the lock is held. Windows and some network file systems have none."""
    descriptor, held = None, False
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
    try:
        yield held
    finally:
        if descriptor is not None:
            os.close(descriptor)
