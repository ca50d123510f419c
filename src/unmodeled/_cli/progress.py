"""Progress on standard error: a bar on a terminal, and a few plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from unmodeled._cli.running import printable, warn

# In seconds: the least time between lines about different stages, and the most between any two.
_QUIETEST, _LONGEST_SILENCE = 1.0, 15.0


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """A listener that takes the present stage and the share of the work that is done."""
    console, began = Console(stderr=True), time.monotonic()
    if not console.is_interactive:
        yield _Lines(began)
        return
    columns = (
        SpinnerColumn(),
        BarColumn(bar_width=20),
        TextColumn("{task.fields[left]}", style="dim", markup=False),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("reading", total=1, left="")

        def update(stage: str, done: float) -> None:
            left = time_left(time.monotonic() - began, done)
            bar.update(task, description=printable(stage), completed=done, left=left)

        yield update


class EarlyWarnings:
    """A listener that prints warnings at once, so that a misread log is not fitted for minutes."""

    def __init__(self, listener: Callable[[str, float], None]) -> None:
        self._listener, self.told = listener, list[str]()

    def __call__(self, stage: str, done: float) -> None:
        self._listener(stage, done)

    def warn(self, warnings: Sequence[str]) -> None:
        self.told += warnings
        warn(list(warnings))


def time_left(elapsed: float, done: float) -> str:
    if done < 0.1:
        return "estimating the time left"
    left = max(elapsed * (1 - done) / done, 1)
    if left > 100:
        return f"about {left / 60:.0f} min left"
    return f"about {left if left < 10 else 5 * round(left / 5):.0f} s left"


class _Lines:
    def __init__(self, began: float) -> None:
        self._began, self._printed, self._stage = began, -_QUIETEST, ""

    def __call__(self, stage: str, done: float) -> None:
        elapsed = time.monotonic() - self._began
        if elapsed - self._printed >= (_LONGEST_SILENCE if stage == self._stage else _QUIETEST):
            self._printed, self._stage = elapsed, stage
            line = f"{done:4.0%} {printable(stage)} ({time_left(elapsed, done)})"
            print(line, file=sys.stderr, flush=True)
