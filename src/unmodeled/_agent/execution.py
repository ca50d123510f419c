"""The one loop of execution: act, estimate, roll out the rest, and replan when the chance drops."""

from collections.abc import Callable, Sequence

import numpy as np

from unmodeled._agent.results import PlanEvaluation, SuggestedTrial
from unmodeled._agent.toolbox import Toolbox
from unmodeled._arm.calls import Call
from unmodeled._arm.cell import STEP
from unmodeled._estimate.episodes.rest import steady_rows
from unmodeled._planning.skills.landmarks import Landmarks
from unmodeled._planning.skills.samplers import WAIT
from unmodeled._task.features import Features
from unmodeled._task.level import RAW

LIKELY, SURE, HOPELESS = 0.5, 0.85, -1.0
"""Two shares of the draws, and a margin."""
_DROP_IN_SHARE, _DROP_IN_MARGIN, _OVERRUN = 0.1, 0.15, 2.0
_SECONDS_OF_A_LOOK, _SECONDS_BEFORE_A_TEST, _MOST_LOOKS, _LAST_SECONDS_OF_A_WAIT = 1.0, 3.5, 6, 1.0
_SECONDS_TO_LINGER, _ROWS_OF_A_TREND, _FEWEST_ROWS = 4.0, 24, 3
_MORE_SEARCHES, _LATE = 3, 0.8
"""The second is a share of the time, after which no long search begins."""
_CALLS_OF_A_SURPRISE = 8
"""A plan may meet one surprise in training, and one more for so many calls."""
_HOPELESS_SURPRISES = 2
"""A plan with no chance is given up after more than these, even on a test."""
_FUTILE_REPAIRS = 8
"""After so many in a row that gain nothing, a plan of skills is seen through as it is."""
_RAW_STEPS_AT_A_TIME, _OF_THE_STEPS, _OF_THE_TIME = 3, 0.75, 0.6
"""The last two are the shares of a run that its training may take."""


class Executor:
    """For one level. `surprised` is set when the world leaves a forecast, or a good plan fails."""

    def __init__(self, tools: Toolbox) -> None:
        self._tools, self._level, self.surprised = tools, tools.describe(), False
        progress, self._planned = tools.progress(), False
        to_come = progress.levels[progress.level :]
        alike = sum(level.test == self._level.test for level in to_come)
        steps, seconds = (_OF_THE_STEPS, _OF_THE_TIME) if alike < len(to_come) else (1, 1)
        self._last_step = progress.steps + progress.left * steps / alike
        self._last_time = tools.limit.used + (seconds - tools.limit.used) / alike
        self._last_step_unsolved = progress.steps + progress.left * steps
        self._last_time_unsolved = 1 - (1 - tools.limit.used) * (1 - seconds) / 2

    @property
    def solved(self) -> bool:
        progress = self._tools.progress()
        return progress.levels[progress.level].solved

    @property
    def in_time(self) -> bool:
        """Whether this level has some of its share of the steps and of the seconds left."""
        tools = self._tools
        return tools.progress().steps < self._last_step and tools.limit.used < self._last_time

    def has_room_for(self, trial: SuggestedTrial) -> bool:
        """Whether it would end within this level's share of the steps."""
        return self._tools.progress().steps + trial.steps <= self._last_step

    @property
    def may_try_again(self) -> bool:
        """One unsolved level fails the run, so it may take from the shares of those to come."""
        steps, used = self._tools.progress().steps, self._tools.limit.used
        return steps < self._last_step_unsolved and used < self._last_time_unsolved

    def act(self, calls: Sequence[Call], reason: str) -> bool:
        """Whether every call was made, and worked."""
        if not self._tools.progress().left:
            return False
        acted = self._tools.act(calls, reason)
        self.surprised |= bool(acted.surprise)
        return not acted.failure

    def experiment(self, calls: Sequence[Call], reason: str) -> None:
        """It ends if an object leaves the ground. It lingers once, on a change that is news."""
        tools, landmarks, lingered = self._tools, Landmarks(self._level), False
        while calls:
            count = 2 if calls[0].skill in ("pick", RAW) else 1
            if calls[0].skill == RAW and not Features(self._level).points:
                count = round(_SECONDS_TO_LINGER / STEP)
            if calls[0].objects and calls[0].objects[0] in (t.name for t in self._level.things):
                self.watch()
            before, self.surprised = self.surprised, False
            worked = self.act(calls[:count], reason)
            news, self.surprised = self.surprised, self.surprised or before
            if not worked:
                return
            now = tools.observe()
            values = {name: np.array(value) for name, value in now.values.items()}
            if now.row >= _FEWEST_ROWS and landmarks.off_the_ground(values):
                return
            calls = calls[count:]
            if (
                news
                and not lingered
                and calls
                and calls[0].skill != WAIT
                and self._readings_change()
            ):
                lingered = True
                self.wait(_SECONDS_TO_LINGER, "to see how that goes on")
        self.watch()

    def _readings_change(self) -> bool:
        episode, features = self._tools.episode(), Features(self._level)
        rows = [
            episode.columns[name][-_ROWS_OF_A_TREND:] / features.noise(name)
            for name in self._level.readings
        ]
        return bool(rows) and steady_rows(np.array(rows)) < len(rows[0])

    def wait(self, seconds: float, reason: str) -> None:
        for offer in (offer for offer in self._level.offers if offer.skill == WAIT):
            self.act([Call(WAIT, (), (min(seconds, offer.arguments[0].high),))], reason)

    def watch(self) -> None:
        """Until timers have run out, and things have been seen to rest."""
        for _ in range(_MOST_LOOKS):
            if self._tools.busy():
                self.wait(_SECONDS_OF_A_LOOK, "to see where things come to rest")

    def look(self) -> None:
        """Average the noise of a level's first rows, unless the model says that time matters."""
        tools, waits = self._tools, [o for o in self._level.offers if o.skill == WAIT]
        if tools.observe().row or not (waits and self._level.things):
            return
        seconds = _SECONDS_BEFORE_A_TEST if self._level.test else _SECONDS_OF_A_LOOK
        calls = [Call(WAIT, (), (min(seconds, waits[0].arguments[0].high),))]
        ends = tools.rehearse(calls, sketch=True).ends if tools.can_roll_out(calls) else {}
        noise, now = tools.noise(), tools.observe().values
        if all(abs(ends[name][1] - now[name]) < 5 * noise[name] for name in ends):
            self.act(calls, "to see just where things are")

    def best_plan(self) -> PlanEvaluation:
        """A test has no second start, so a poor first plan for one is sought again."""
        again, self._planned = self._level.test and not self._planned, True
        best = self._tools.plan()
        for _ in range(_MORE_SEARCHES * again):
            last = _OF_THE_TIME if best.share > 1 - LIKELY / 2 else _LATE
            if best.share >= SURE or self._tools.limit.used > last:
                break
            before, best = best, max(best, self._tools.plan(), key=PlanEvaluation.merit)
            if best.share > LIKELY + _DROP_IN_SHARE and best.share - before.share < _DROP_IN_SHARE:
                break
        return best

    def attempt(
        self, plan: PlanEvaluation, on_a_surprise: Callable[[], None] = lambda: None
    ) -> None:
        """Until the goal is reached, or the plan has ended or is past repair."""
        tools, first, calls = self._tools, plan.calls, plan.calls
        overdue = tools.progress().steps + _OVERRUN * plan.steps + 10 * _RAW_STEPS_AT_A_TIME
        futile, surprises, best, promised = 0, 0, -np.inf, plan.share
        while calls and tools.progress().left and tools.progress().steps < overdue:
            now, calls = _next_stretch(calls)
            acted = tools.act(now, "to reach the goal", for_the_goal=True)
            if acted.solved:
                return
            if acted.failure:
                break
            calls = (*_left_of(now, acted.done, acted.steps), *calls)
            if acted.surprise:
                self.surprised, surprises = True, surprises + 1
                calls = self._seen_out(calls)
                if not self.solved:
                    on_a_surprise()
            if not calls or self.solved:
                break
            rest = tools.rehearse(calls, sketch=True)
            if (
                now[0].skill == WAIT
                and acted.steps * STEP > _SECONDS_OF_A_LOOK
                and self._is_futile(rest)
            ):
                break
            dropped = (
                rest.share < plan.share - _DROP_IN_SHARE
                or rest.margin < plan.margin - _DROP_IN_MARGIN
            )
            # Where there is another try, it is better to learn first than to go on in the dark.
            lost = surprises > 1 + len(first) // _CALLS_OF_A_SURPRISE * (now[0].skill != RAW)
            lost |= bool(surprises) and rest.share < LIKELY / 2
            if lost and not self._level.test and not _only_waits(calls, now):
                break
            if surprises > _HOPELESS_SURPRISES and not (promised or rest.share):
                break
            if rest.share < SURE and dropped and (futile < _FUTILE_REPAIRS or now[0].skill == RAW):
                rest = self._repaired(calls, plan)
                futile = (futile + 1) * (rest.share < SURE and rest.margin < best + _DROP_IN_MARGIN)
                best = max(best, rest.margin)
                if rest.share == 0 and plan.share > 0 and not self._is_midway():
                    break
                plan, calls = rest, rest.calls
            elif rest.share >= plan.share and rest.margin >= plan.margin:
                plan = rest
        if not self.solved:
            self.surprised |= promised >= LIKELY
            tools.give_up(first)

    def _repaired(self, calls: Sequence[Call], before: PlanEvaluation) -> PlanEvaluation:
        """A test has no second start, so where much of the chance is lost it gets a long search."""
        rest = self._tools.plan(calls)
        lost = rest.share < min(LIKELY, before.share - _DROP_IN_SHARE)
        if self._level.test and lost and self._tools.limit.used < _LATE:
            return max(rest, self._tools.plan(rest.calls), key=PlanEvaluation.merit)
        return rest

    def _is_futile(self, rest: PlanEvaluation) -> bool:
        """Whether it is only a wait, in which nothing is seen or foreseen to bring the goal."""
        if any(call.skill != WAIT for call in rest.calls) or self._tools.busy():
            return False
        noise, now = self._tools.noise(), self._tools.observe().values
        same = all(abs(own[1] - now[n]) < 5 * noise[n] for n, own in rest.ends.items())
        # A goal that must hold for long is reached by just such a wait.
        brief = self._level.goal.steps <= _ROWS_OF_A_TREND
        return rest.margin < HOPELESS or (same and brief and not self._readings_change())

    def _seen_out(self, calls: Sequence[Call]) -> tuple[Call, ...]:
        """The first rows of a surprise say little, so a wait goes on for a while."""
        if not calls or calls[0].skill != WAIT:
            return tuple(calls)
        seconds = min(calls[0].arguments[0], _SECONDS_OF_A_LOOK)
        self.wait(seconds, "to see more of that")
        return (*_left_of(calls[:1], 1, round(seconds / STEP)), *calls[1:])

    def _is_midway(self) -> bool:
        """Whether to stop would leave something in the hand, or running."""
        now, cell = self._tools.observe(), self._level.cell
        switches = zip(cell.switches if cell else (), now.switches, strict=True)
        running = any(switch.kind == "toggle" and state.left for switch, state in switches)
        return running or bool(now.hand and now.hand.held)


def _next_stretch(calls: Sequence[Call]) -> tuple[tuple[Call, ...], tuple[Call, ...]]:
    """What is done before the next look, and the rest. A long wait is looked at before it ends."""
    first, *rest = calls
    if first.skill == RAW:
        count = min(_RAW_STEPS_AT_A_TIME, max(len(calls) // 3, 1))
        return tuple(calls[:count]), tuple(calls[count:])
    timed = any(call.skill != WAIT for call in rest)
    if first.skill == WAIT and not timed and (left := first.arguments[0] - _SECONDS_TO_LINGER) > 1:
        return (Call(WAIT, (), (_SECONDS_TO_LINGER,)),), (Call(WAIT, (), (left,)), *rest)
    if (
        first.skill == WAIT
        and timed
        and (seconds := first.arguments[0]) > 2 * _LAST_SECONDS_OF_A_WAIT
    ):
        last = max(_LAST_SECONDS_OF_A_WAIT, round(seconds / 3 / STEP) * STEP)
        return (Call(WAIT, (), (seconds - last,)),), (Call(WAIT, (), (last,)), *rest)
    return (first,), tuple(rest)


def _only_waits(calls: Sequence[Call], after: Sequence[Call]) -> bool:
    """Whether the arm has just done its part, so that all that is left is to see the result."""
    return after[0].skill != WAIT and all(call.skill == WAIT for call in calls)


def _left_of(calls: Sequence[Call], done: int, steps: int) -> tuple[Call, ...]:
    """Of some raw actions or of one skill, after they were stopped."""
    if calls[0].skill == WAIT and (left := round(calls[0].arguments[0] / STEP) - steps) > 0:
        return (Call(WAIT, (), (left * STEP,)),)
    return tuple(calls[done:])
