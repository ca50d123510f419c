"""The seconds that a run may take."""

import math
import time

SECONDS = 540.0
"""By default. Writing the report takes a little longer."""


class OutOfTimeError(Exception):
    """It ends the run, which keeps all that it has done."""


class TimeLimit:
    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds, self._began = seconds, time.monotonic()

    @property
    def used(self) -> float:
        """As a share."""
        return (time.monotonic() - self._began) / self.seconds

    def check(self) -> None:
        if self.used >= 1:
            raise OutOfTimeError(f"It has run for {self.seconds:g} s, which is its --time-limit.")
