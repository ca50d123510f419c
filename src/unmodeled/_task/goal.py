"""Goals, and the one success check that the world, the planner and the benchmark all use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unmodeled._arm.cell import Thing
from unmodeled._task.conditions import Condition, Values, jointly
from unmodeled._types import Array

_FLICKER = 8
"""Contact comes and goes, so a touch is over only after this many steps apart."""
_BY_OTHER_MEANS = -2.0
"""A margin. A goal that is met without its cause is further off than one that is not met yet."""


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


class GoalCheck:
    """Follows an episode in some simulations, seeing only channels and the arm's touches.

    `state` is all that it remembers, with the simulations on each array's last axis. Its "margin"
    is the best so far, and is positive just where the goal has been reached.
    """

    def __init__(self, goal: Goal, things: Sequence[Thing], size: int = 1) -> None:
        self._goal = goal
        self._names = [thing.name for thing in things]
        self._forbidden = np.array([not thing.touchable for thing in things], bool)
        self.state: dict[str, Array] = {
            **{name: np.zeros(size, bool) for name in ("lost", "was on", "ready")},
            "uses": np.zeros(size, int),
            "apart": np.full(size, _FLICKER),
        }
        self.start_counting()

    @property
    def margin(self) -> Array:
        return self.state["margin"]

    @property
    def solved(self) -> Array:
        return self.margin > 0

    def start_counting(self) -> None:
        """Keep what the rules remember of the rows so far, and forget how near they came."""
        size = len(self.state["lost"])
        self.state["recent"] = np.zeros((self._goal.steps - 1, size))
        self.state["margin"] = np.full(size, -np.inf)

    def see(self, rows: Values, touched: Array, counts: Array) -> Array:
        """Take the first `counts` of some rows, and give each one's margin.

        Each channel is (1 + rows, n), and begins with the row before. `touched`, (things, rows, n),
        is for the step that led to each row.
        """
        goal, state = self._goal, self.state
        now, before = ({k: v[part] for k, v in rows.items()} for part in (np.s_[1:], np.s_[:-1]))
        counted = np.arange(touched.shape[1])[:, None] < counts
        broken = touched[self._forbidden].any(axis=0)
        for condition in goal.keep:
            broken = broken | ~(condition.margin(now, before) > 0)
        lost = state["lost"] | np.logical_or.accumulate(broken & counted)
        rules = [np.where(kept, np.inf, -1.0) for kept in (~lost, ~touched.any(axis=0))]
        if goal.cause:
            caused = self._caused(goal.cause, now, before, touched, counted)
            rules.append(np.where(caused, np.inf, _BY_OTHER_MEANS))
        # No one shortfall should drown the others.
        margins = [condition.margin(now, before) for condition in goal.reach]
        margins = [np.where(m > 0, m, -np.log1p(np.abs(m))) for m in margins]
        margin = jointly(margins + rules)
        recent = np.vstack([state["recent"], np.nan_to_num(margin, nan=-np.inf, neginf=-np.inf)])
        held = np.where(counted, sliding_window_view(recent, goal.steps, 0).min(axis=-1), -np.inf)
        kept = counts + np.arange(goal.steps - 1)[:, None]
        state["recent"], state["lost"] = np.take_along_axis(recent, kept, 0), lost[-1]
        state["margin"] = np.maximum(state["margin"], held.max(axis=0))
        return held

    def _caused(
        self, cause: Cause, now: Values, before: Values, touched: Array, counted: Array
    ) -> Array:
        own, state = np.array([name == cause.by for name in self._names], bool), self.state
        given = np.all([counted, *(c.margin(before, before) > 0 for c in cause.given)], axis=0)
        others, caused = touched[~own].any(axis=0), np.zeros_like(counted)
        for row, live in enumerate(counted):
            apart = np.where(touched[own, row].any(axis=0), 0, state["apart"] + live)
            on = apart < _FLICKER if own.any() else now[cause.by][row] > 0.5
            began = live & on & ~state["was on"]
            state["apart"], state["was on"] = apart, np.where(live, on, state["was on"])
            state["ready"] = np.where(began, given[row], state["ready"])
            state["uses"] = np.where(others[row], 0, state["uses"] + began)
            caused[row] = state["ready"] & (state["uses"] == 1)
        return caused
