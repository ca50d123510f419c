"""Clocks, and the rows of the table."""

import time
from collections.abc import Callable, Sequence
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


def least_in_turn(works: Sequence[Callable[[], object]], repeats: int) -> list[float]:
    """The least time of each. They take turns, so that a busy spell slows them alike."""
    rounds = [[timed(work)[0] for work in works] for _ in range(repeats)]
    return [min(seconds) for seconds in zip(*rounds, strict=True)]
