"""The seconds that a run may take, and the work by which an agent paces itself within them."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

SECONDS = 540.0
"""By default. Writing the report takes a little longer."""
_LEEWAY = 0.15
"""The share of the limit by which the clock may run ahead of the work before it sets the pace."""
_NEARLY_UP = 0.7


class OutOfTime(BaseException):
    """It ends the run, which keeps its work. As with an interrupt, no agent catches it."""


class TimeLimit:
    """Work is counted in seconds of a two-core laptop, so the clock seldom steers a run on one."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds, self.work, self._began = seconds, 0.0, time.monotonic()
        self._longest = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def used(self) -> float:
        """As a share."""
        return max(self.work / self.seconds, self.elapsed / self.seconds - _LEEWAY)

    @property
    def is_nearly_up(self) -> bool:
        """Whether a search might take the time that the test needs."""
        return self.elapsed + self._longest > _NEARLY_UP * self.seconds

    @contextmanager
    def learning(self) -> Iterator[None]:
        """The logs only grow, so the next search may take as long as the longest so far."""
        began = self.elapsed
        yield
        self._longest = max(self._longest, self.elapsed - began)

    def spend(self, work: float = 0.0) -> None:
        self.work += work
        if self.elapsed >= self.seconds:
            raise OutOfTime(f"It has run for {self.seconds:g} s, which is its --time-limit.")
