"""Keep MuJoCo's warnings off the terminal and out of the working folder."""

import threading
from contextlib import ContextDecorator

import mujoco


class _Quiet(ContextDecorator):
    """A search tries many unstable candidates. Each is counted as failed, and none is news.

    The engine's setting is global and slow to change, so only the outermost use changes it.
    """

    def __init__(self) -> None:
        self._lock, self._depth, self._before = threading.Lock(), 0, (True, True)

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._before = _log_to(False, False)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                _log_to(*self._before)


def _log_to(console: bool, file: bool) -> tuple[bool, bool]:
    config = mujoco.MjLogConfig.get()
    before = config.logto_console, config.logto_file
    config.logto_console, config.logto_file = console, file
    config.set()
    return before


quiet = _Quiet()
