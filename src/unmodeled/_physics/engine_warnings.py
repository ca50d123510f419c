"""Keep MuJoCo's warnings off the terminal and out of the working folder."""

from collections.abc import Iterator
from contextlib import contextmanager

import mujoco

from unmodeled._physics.engine_settings import WhileInUse


@contextmanager
def _unlogged() -> Iterator[None]:
    config = mujoco.MjLogConfig.get()
    before = config.logto_console, config.logto_file
    config.logto_console = config.logto_file = False
    config.set()
    try:
        yield
    finally:
        config.logto_console, config.logto_file = before
        config.set()


quiet = WhileInUse(_unlogged)
"""A search tries many unstable candidates. Each is counted as failed, and none is news."""
