"""The limits that a container sets. Any group above ours may set one, in version 1 or 2."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

ROOT, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """Ours and those above it. Inside a container, only some of these folders exist."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (ROOT / controllers / each for each in (own, *own.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """Empty if a file is missing, or holds "max", which means no limit."""
    with suppress(OSError, ValueError):
        return [int(word) for name in names for word in (group / name).read_text().split()]
    return []


def cpu_quota() -> float | None:
    """In cores."""
    found = (
        _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        for group in _groups("cpu")
    )
    return min((each[0] / each[1] for each in found if each and each[0] > 0), default=None)


def _reclaimable(group: Path) -> int:
    with suppress(OSError):
        counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
        names = ("active_file", "inactive_file")
        return sum(int(counts.get(f"total_{name}", counts.get(name, 0))) for name in names)
    return 0


def memory_left() -> int | None:
    """In bytes. Cached files count as used, but the system gives them up."""
    left = []
    for group in _groups("memory"):
        sizes = _numbers(group, "memory.max", "memory.current")
        if sizes := sizes or _numbers(group, "memory.limit_in_bytes", "memory.usage_in_bytes"):
            left.append(max(0, sizes[0] - sizes[1] + _reclaimable(group)))
    return min(left, default=None)
