"""Clocks, and the rows of the table."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Row(NamedTuple):
    what: str
    ours: str
    other: str
    ratio: str


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The least time on the clock over some repeats, and the last result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result
