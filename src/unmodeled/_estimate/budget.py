"""Counting work, so that long jobs can show progress and stop at the same point on any machine."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from unmodeled._simulate.system import System

Listener = Callable[[str, float], None]

# Work is counted in seconds of a two-core laptop. These are the costs that were measured there.
_PER_ROLLOUT, _PER_CALL = 2e-3, 1e-4
_PER_ENGINE_STEP, _PER_ENGINE_STEP_AND_DOF = 1.5e-6, 0.2e-6
_PER_STEP, _PER_NODE = 2e-8, 1e-9
_PER_STEP_IN_PYTHON = 3e-4


def rollout_work(
    system: System, lengths: Sequence[int], copies: float, engine_steps: int = -1, calls: int = 1
) -> float:
    """For `copies` of some series of steps. The engine may have taken more of them, or fewer."""
    dofs, steps = system.scene.model.nv, float(sum(lengths)) * copies
    engine = (steps if engine_steps < 0 else engine_steps) * bool(dofs)
    work = _PER_ROLLOUT + calls * _PER_CALL
    work += engine * (_PER_ENGINE_STEP + dofs * _PER_ENGINE_STEP_AND_DOF)
    if system.trace:
        return work + steps * (_PER_STEP + _PER_NODE * len(system.trace.graph.nodes))
    return work + float(max(lengths)) * _PER_STEP_IN_PYTHON


class Budget:
    """An allowance of work, or else of `seconds` on the clock.

    `listener` hears of each stage and of the share of the expected work that is done. `effort`
    scales every allowance of work.
    """

    def __init__(
        self, seconds: float | None = None, listener: Listener | None = None, effort: float = 1.0
    ) -> None:
        self.seconds, self._listener, self.effort = seconds, listener, effort
        self._first, self._whole = 0.0, 1.0
        self._began = time.monotonic()
        self._stage, self._done = "", 0.0
        self._share, self._span, self._spent_before = 0.0, 1.0, 0.0
        self._allowance = float("inf")
        self.spent = 0.0

    def begin(self, stage: str, until: float, allowance: float) -> None:
        """Start a stage that may spend `allowance`, and ends at the share `until` of the job."""
        self._share, self._span = self._done, max(self._first + self._whole * until - self._done, 0)
        self._spent_before, self._allowance = self.spent, self.effort * allowance
        self.say(stage)

    def within(self, first: float, last: float) -> None:
        """Let the stages that follow share out only this part of the job."""
        self._first, self._whole = first, last - first

    def allow(self, work: float) -> None:
        """See that this stage has some work left, unless it is on the clock."""
        self._allowance = max(self._allowance, self.spent - self._spent_before + work)

    @contextmanager
    def intensified(self, factor: float) -> Iterator[None]:
        """With more effort for each step, and no more for the stage."""
        effort, self.effort = self.effort, factor * self.effort
        try:
            yield
        finally:
            self.effort = effort

    def say(self, stage: str) -> None:
        self._stage = stage
        self.spend(0)

    def spend(self, work: float) -> None:
        self.spent += work
        self._done = max(self._done, self._share + self._span * min(self._used, 1))
        if self._listener:
            self._listener(self._stage, self._done)

    @property
    def _used(self) -> float:
        if self.seconds is None:
            return (self.spent - self._spent_before) / self._allowance
        elapsed = (time.monotonic() - self._began) / self.seconds
        return (elapsed - self._share) / max(self._span, 1e-9)

    @property
    def left(self) -> float:
        """The work that this stage may still spend."""
        whole = self._allowance if self.seconds is None else self._span * self.seconds
        return max(1 - self._used, 0) * whole

    @property
    def exhausted(self) -> bool:
        return self._used >= 1

    @property
    def overdue(self) -> bool:
        """Counted work may run over to finish what was begun. The user's seconds may not."""
        return self.seconds is not None and self.exhausted
