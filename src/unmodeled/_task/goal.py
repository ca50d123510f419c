"""Goals, and the one success check that the world, rehearsal and the benchmark all use."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._robot.cell import Thing
from unmodeled._task.conditions import Condition, Values, jointly
from unmodeled._types import Array

_FLICKER = 8
"""Contact comes and goes, so a touch is over only after this many steps apart."""


@dataclass(frozen=True)
class Cause:
    """What must have brought the goal about: one use of a switch, or one touch of a thing.

    `given` must have held just before it, and the arm must have touched no other thing since.
    """

    by: str
    given: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Goal:
    """Every condition in `reach` holds for `steps` steps, while the arm touches no thing.

    It is lost until a reset once a condition in `keep` fails, or the arm touches what it may not.
    """

    text: str
    reach: tuple[Condition, ...]
    steps: int = 1
    keep: tuple[Condition, ...] = ()
    cause: Cause | None = None


class Judge:
    """Follows an episode in any number of simulations, seeing only channels and the arm's touches.

    `margin` is the best so far, and is positive just where the goal has been reached.
    """

    def __init__(self, goal: Goal, things: Sequence[Thing]) -> None:
        self._goal = goal
        self._names = [thing.name for thing in things]
        self._forbidden = np.array([not thing.touchable for thing in things], bool)
        self._before: Values | None = None
        self._recent: deque[Array] = deque(maxlen=goal.steps)
        self._lost, self._was_on, self._ready = np.zeros((3, 1), bool)
        self._uses, self._apart = np.zeros(1, int), np.full(1, _FLICKER)
        self.margin = np.full(1, -np.inf)

    @property
    def solved(self) -> Array:
        return self.margin > 0

    def see(self, now: Values, touched: Array, active: Array | bool = True) -> None:
        """Take one row: each channel (n,), and the things touched in the last step (things, n)."""
        goal, before = self._goal, self._before or now
        self._lost = self._lost | touched[self._forbidden].any(axis=0)
        for condition in goal.keep:
            self._lost = self._lost | ~(condition.margin(now, before) > 0)
        rules = [~self._lost, ~touched.any(axis=0)]
        if goal.cause:
            rules.append(self._caused(goal.cause, now, before, touched))
        margins = [condition.margin(now, before) for condition in goal.reach]
        # No one shortfall should drown the others.
        margins = [np.where(m > 0, m, -np.log1p(np.abs(m))) for m in margins]
        margin = jointly(margins + [np.where(kept, np.inf, -1.0) for kept in rules])
        self._recent.append(np.nan_to_num(margin, nan=-np.inf, neginf=-np.inf))
        held = np.min(self._recent, axis=0)
        if len(self._recent) < goal.steps:
            held = np.minimum(held, 0)
        self.margin = np.where(active, np.maximum(self.margin, held), self.margin)
        self._before = now

    def start_counting(self) -> None:
        """Keep what the rules remember of the rows so far, and forget how near they came."""
        self._recent.clear()
        self._before, self.margin = None, np.full(1, -np.inf)

    def _caused(self, cause: Cause, now: Values, before: Values, touched: Array) -> Array:
        own = np.array([name == cause.by for name in self._names], bool)
        if own.any():
            self._apart = np.where(touched[own][0], 0, self._apart + 1)
        on = self._apart < _FLICKER if own.any() else now[cause.by] > 0.5
        began, self._was_on = on & ~self._was_on, on
        if began.any():
            ready = np.all([c.margin(before, before) > 0 for c in cause.given], axis=0)
            self._ready = np.where(began, ready, self._ready)
        self._uses = np.where(touched[~own].any(axis=0), 0, self._uses + began)
        return self._ready & (self._uses == 1)
