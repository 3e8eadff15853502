"""The limits that Linux's control groups put on this process."""

from collections.abc import Iterator, Sequence
from pathlib import Path

_MEMBERSHIP, _ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limits() -> list[int]:
    """In bytes."""
    return [size for (size,) in _settings("memory", ["memory.limit_in_bytes"], ["memory.max"])]


def cpu_quotas() -> list[float]:
    """In processors."""
    settings = _settings("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"], ["cpu.max"])
    return [time / period for time, period in settings if time > 0]


def _settings(controller: str, v1: Sequence[str], v2: Sequence[str]) -> Iterator[list[int]]:
    """The numbers in a controller's files, for the process's own group and each one above it.

    `v1` and `v2` name the files in either version of cgroups.
    """
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        group, names = Path(path.lstrip("/")), v1 if controllers else v2
        for level in (group, *group.parents):
            folder = _ROOT / controllers / level
            try:
                numbers = [
                    int(word) for name in names for word in (folder / name).read_text().split()
                ]
            except OSError, ValueError:  # no such file, or "max"
                continue
            if numbers:
                yield numbers
