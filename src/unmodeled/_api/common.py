"""What every operation shares: paths, seeds, and a single thread for linear algebra."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from unmodeled._errors import InputError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


def paths(given: Paths) -> list[Path]:
    if hasattr(given, "keys"):
        raise InputError("Logs are files, and this is a table. Save it as CSV, and give its path.")
    return [Path(given)] if isinstance(given, str | os.PathLike) else [Path(p) for p in given]


def names(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def check_seconds(flag: str, seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"{flag} {seconds:g} is not possible. Give a number of seconds above 0.")


def check_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"--seed {seed} is negative. Give a whole number from 0 up.")


@contextmanager
def reproducibly(seed: int) -> Iterator[np.random.Generator]:
    """A threaded BLAS sums in an order that depends on its threads, so it gets only one."""
    check_seed(seed)
    with threadpool_limits(1):
        yield np.random.default_rng(seed)
