"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


def thread_count() -> int:
    """`UNMODELED_THREADS`, or else every core within its limits. Results do not depend on it."""
    if (wanted := os.environ.get("UNMODELED_THREADS", "")).isdigit() and int(wanted):
        return int(wanted)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, math.ceil(min(cores or 1, container_quota())))


@cache
def container_quota(root: Path = Path("/")) -> float:
    """The cores' worth of time that this process's control group and its parents allow."""
    least = math.inf
    for group in _groups(root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            # With no limit, the quota is "max" in version 2 and -1 in version 1.
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
                least = min(least, quota / period) if quota > 0 else least
    return least


def _groups(root: Path) -> Iterator[Path]:
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / p for p in (own, *own.parents))
