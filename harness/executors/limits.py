"""The cores and memory that this process may use, in a container or out of one."""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
# In cgroups of version 2, then 1: the limit, the use, and the part of it that is only file cache.
MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def usable_cores() -> int:
    """Count the cores that this process may use."""
    import loky

    # loky knows affinity masks and a container's quota, but not one set by systemd or Slurm.
    quota = min((cpu_quota(group) for group in _groups("cpu")), default=math.inf)
    return max(1, int(min(loky.cpu_count(), quota)))


def free_memory() -> float:
    """Return the bytes that this process may still take."""
    return min([psutil.virtual_memory().available, *map(memory_left, _groups("memory"))])


def cpu_quota(group: Path) -> float:
    """Return how many cores the control `group` may use."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # "max" stands for no quota, and so does -1
            quota, period = (int(w) for name in names for w in (group / name).read_text().split())
            if quota > 0:
                return quota / period
    return math.inf


def memory_left(group: Path) -> float:
    """Return the bytes that the control `group` may still take."""
    for limit, used, cache_name in MEMORY_FILES:
        with suppress(OSError, ValueError):
            left = int((group / limit).read_text()) - int((group / used).read_text())
            counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
            return left + int(counts.get(cache_name, 0))
    return math.inf


@cache
def _groups(controller: str) -> tuple[Path, ...]:
    """List this process's control groups and their ancestors: a limit on any of them binds."""
    folders: list[Path] = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = CGROUPS / (controllers and controller) / path.lstrip("/")
                folders += [group, *group.parents]
    return tuple(one for one in folders if one.is_relative_to(CGROUPS) and one.is_dir())
