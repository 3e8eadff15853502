import pytest

from rankfill import cgroups, limits
from rankfill.kernels.threads import MAX_THREADS, cgroup_quota


@pytest.fixture
def join(tmp_path, monkeypatch):
    """Puts the process into made-up cgroups."""

    def call(membership, files):
        for name, text in (files | {"self": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "self")
        monkeypatch.setattr(cgroups, "_ROOT", tmp_path)

    return call


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        (
            "1:cpu,cpuacct:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": 50000, "cpu,cpuacct/cpu.cfs_period_us": 100000},
            1,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, MAX_THREADS),
    ],
)
def test_the_cpu_quota(join, membership, files, quota):
    join(membership, files)
    assert cgroup_quota.__wrapped__() == quota


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/b/memory.max": 5000, "a/memory.max": "max", "c/memory.max": 1}),
        ("0::/a/b", {"a/b/memory.max": 9000, "a/memory.max": 5000}),
        ("2:cpu:/c\n1:memory:/a", {"memory/a/memory.limit_in_bytes": 5000}),
        ("1:memory:/outside/the/container", {"memory/memory.limit_in_bytes": 5000}),
    ],
)
def test_the_memory_limit_is_the_tightest_above_the_process(join, membership, files):
    join(membership, files)
    assert limits.memory.__wrapped__() == 5000
