"""Carrying a plan through, and looking before and after. Every agent that plans does this alike."""

from collections.abc import Sequence

from unmodeled._agent.monitor import Surprise
from unmodeled._agent.notebook import Notebook
from unmodeled._agent.results import Acted, Rehearsed
from unmodeled._agent.toolbox import Toolbox
from unmodeled._planning.skills import probes
from unmodeled._planning.skills.drafts import WAIT
from unmodeled._robot.calls import Call
from unmodeled._task.experience import Observation
from unmodeled._task.features import Features
from unmodeled._task.level import Level

WORTH_A_TRY, LIKELY, SURE = 0.25, 0.6, 0.9
_LOOK_SECONDS, _MOST_LOOKS = 0.75, 8
# Averaging this many rows leaves a seventh of the noise, where one look leaves a third.
_ROWS_BEFORE_ONE_SHOT = 45
_MOST_STEPS_IN_A_PURSUIT, _SURPRISES_TO_GIVE_UP, _OVERRUN = 40, 2, 1.3
_LAST_SECONDS_OF_A_WAIT, _SECONDS_TO_SEE, _SIGMAS_OF_DOUBT = 1.0, 2.0, 5.0


class Pursuer:
    """`foreseen` has the objects whose motion some forecast has got right."""

    def __init__(self, tools: Toolbox, last_step: float) -> None:
        self._tools, self._level, self._last_step = tools, tools.describe(), last_step
        self.foreseen: set[str] = set()

    @property
    def solved(self) -> bool:
        progress = self._tools.progress()
        return progress.levels[progress.level].solved

    @property
    def in_time(self) -> bool:
        return self._tools.progress().steps < self._last_step

    @property
    def _one_shot(self) -> bool:
        """Whether things must be arranged with no second try, and no check between the calls."""
        level = self._level
        return bool(level.test and level.cell and not (level.remote or level.outline))

    def act(self, calls: Sequence[Call], reason: str, *, for_the_goal: bool = False) -> Acted:
        acted = self._tools.act(calls, reason, for_the_goal=for_the_goal)
        changed = {owner(change.channel) for change in acted.changes}
        self.foreseen |= changed - {owner(acted.surprise.channel) if acted.surprise else ""}
        return acted

    def look(self) -> Surprise | None:
        """Wait until timers have run out, and things have been seen to rest for a few rows."""
        tools, surprise = self._tools, None
        rows = _ROWS_BEFORE_ONE_SHOT if self._one_shot else 1
        for offer in (offer for offer in self._level.offers if offer.skill == WAIT):
            wait = Call(WAIT, (), (min(_LOOK_SECONDS, offer.arguments[0].high),))
            for _ in range(_MOST_LOOKS):
                if not tools.progress().left or (tools.observe().row >= rows and not tools.busy()):
                    break
                acted = self.act([wait], "to see where things rest")
                surprise = surprise or acted.surprise
        return surprise

    def best_plan(self, searches: int) -> Rehearsed:
        """A plan that is steered does better than its chance, which is for no corrections."""
        enough = SURE if self._one_shot else WORTH_A_TRY if self._level.steered else LIKELY
        plans = [self._tools.plan()]
        while plans[-1].chance < enough and len(plans) < searches:
            plans.append(self._tools.plan())
        return max(plans, key=lambda plan: plan.chance)

    def pursue(self, calls: Sequence[Call], patience: int = 0) -> Surprise | None:
        """Raw actions are planned again at every step, for `patience` steps even if surprised."""
        if not self._tools.progress().left:
            return None
        if not self._level.cell:
            return self._step_by_step(calls, patience)
        if self._level.remote:
            return self._steer(calls)
        while True:
            # A part may miss in a way that some draws foresaw, and a test has no second try.
            wary = self._level.test and self._level.outline
            acted = self._for_the_goal(_first_part(calls) if wary else calls)
            calls = calls[acted.done :]
            if (
                not (self._level.outline and calls and self.in_time)
                or acted.failure
                or acted.solved
            ):
                return acted.surprise
            # A long plan goes on after a surprise that does it no harm.
            enough = LIKELY if acted.surprise else WORTH_A_TRY
            if self._tools.rehearse(calls, sketch=True).chance < enough:
                return acted.surprise

    def _steer(self, calls: Sequence[Call]) -> Surprise | None:
        """Where nothing can be fetched back, the rest is planned again between skills.

        Things go on moving meanwhile, so one surprise is no time to stop and learn.
        """
        surprise, surprises = None, 0
        promised = self._tools.rehearse(calls, sketch=True).steps if self._level.steered else 0
        overdue = self._tools.progress().steps + _OVERRUN * promised
        for _ in range(_MOST_STEPS_IN_A_PURSUIT):
            first, *rest = calls
            if first.skill == WAIT and rest and first.arguments[0] > 2 * _LAST_SECONDS_OF_A_WAIT:
                rest.insert(0, Call(WAIT, (), (_LAST_SECONDS_OF_A_WAIT,)))
                first = Call(WAIT, (), (first.arguments[0] - _LAST_SECONDS_OF_A_WAIT,))
            if rest or first.skill != WAIT:
                acted = self.act([first], "to reach the goal")
            else:
                acted = self._for_the_goal([first])
            surprise, surprises = surprise or acted.surprise, surprises + bool(acted.surprise)
            if acted.solved or acted.failure or not rest or not self.in_time:
                break
            running = any(state.left for state in self._tools.observe().switches)
            late = self._tools.progress().steps > overdue and self._level.steered
            late = late and not (self._level.test and self._tools.busy())
            if (late or surprises >= _SURPRISES_TO_GIVE_UP) and not running:
                break
            timed = first.skill != WAIT or rest[0].skill == WAIT
            calls = self._tools.plan(rest).calls if timed and self._tools.adrift() else rest
        return surprise

    def _step_by_step(self, calls: Sequence[Call], patience: int) -> Surprise | None:
        acted = self._for_the_goal(calls[:1])
        surprise = acted.surprise
        for step in range(_MOST_STEPS_IN_A_PURSUIT):
            if acted.solved or (surprise and step >= patience) or not self.in_time:
                break
            calls = self._tools.plan(calls[1:]).calls
            acted = self._for_the_goal(calls[:1])
            surprise = surprise or acted.surprise
        return surprise

    def _for_the_goal(self, calls: Sequence[Call]) -> Acted:
        return self.act(calls, "to reach the goal", for_the_goal=True)


def _first_part(calls: Sequence[Call]) -> Sequence[Call]:
    """Until a thing that was held to another has been put down again."""
    moved = False
    for at, call in enumerate(calls):
        if moved and call.skill == "pick":
            return calls[:at]
        moved = moved or call.skill == "move_to"
    return calls


def safe_opening(level: Level, now: Observation, calls: Sequence[Call]) -> tuple[Call, ...]:
    """Of a plan that sets several latches, the part up to the first, and time to see its effect."""
    switches = zip(level.cell.switches if level.cell else (), now.switches, strict=True)
    unset = {(s.name,) for s, state in switches if s.kind == "latch" and not state.left}
    presses = [at for at, call in enumerate(calls) if call.objects in unset]
    if len({calls[at].objects for at in presses}) < 2:
        return ()
    return (*calls[: presses[0] + 1], Call(WAIT, (), (_SECONDS_TO_SEE,)))


def lone_trials(level: Level, notebook: Notebook) -> list[tuple[Call, ...]]:
    """A trial of each latch that has only been seen on top of another.

    A sum of effects can be right while its shares are wrong, and a latch cannot be taken back.
    """
    firsts = {
        next((event.subject for event in episode.events if event.kind == "on"), "")
        for episode in notebook.episodes.values()
    }
    switches = level.cell.switches if level.cell else ()
    return [
        (Call("press", (switch.name,)), Call(WAIT, (), (_SECONDS_TO_SEE,)))
        for switch in switches
        if switch.kind == "latch" and switch.usable and switch.name not in firsts
    ]


def set_in_doubt(tools: Toolbox) -> tuple[Call, ...]:
    """The set of latches on whose end the draws differ most, if they differ by much.

    A latch that was felt only beside an unknown mass is one whose share is not known.
    """
    past, worst, chosen = tools.episode(), _SIGMAS_OF_DOUBT, tuple[Call, ...]()
    features = Features(past.level)
    for order in {frozenset(order): order for order in probes.orders(past)}.values():
        calls = (*probes.settled(past, order)[:-1], Call(WAIT, (), (2 * _SECONDS_TO_SEE,)))
        ends = tools.rehearse(calls, sketch=True).ends
        widths = [(hi - lo) / features.noise(name) for name, (lo, _, hi) in ends.items()]
        noisy = [name in past.level.noise for name in ends]
        sure = not any(w > 1 for w, fuzzy in zip(widths, noisy, strict=True) if not fuzzy)
        if sure and max(widths) > worst:
            worst, chosen = max(widths), calls
    return chosen


def last_step(tools: Toolbox, kept_for_the_test: float = 0.25) -> float:
    """The step at which the present level has had its share."""
    progress = tools.progress()
    to_come = progress.levels[progress.level :]
    kept = kept_for_the_test * any(level.test for level in to_come)
    training = sum(not level.test for level in to_come)
    return progress.steps + progress.left * (1 if to_come[0].test else (1 - kept) / training)


def owner(channel: str) -> str:
    return channel.partition(".")[0]
