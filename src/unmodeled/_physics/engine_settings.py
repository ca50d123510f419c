"""Changing a global setting of the engine for as long as any thread needs that."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ContextDecorator


class WhileInUse(ContextDecorator):
    """Only the first use enters the context, and only the last leaves it."""

    def __init__(self, context: Callable[[], AbstractContextManager[None]]) -> None:
        self._context, self._lock, self._depth = context, threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._depth:
                self._entered = self._context()
                self._entered.__enter__()
            self._depth += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._entered.__exit__(None, None, None)
