"""Models with neither the scene nor the skills: poses are readings, and switches are inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from unmodeled._agent.notebook import Notebook
from unmodeled._agent.sighting import sightings
from unmodeled._agent.state import outlook
from unmodeled._agent.toolbox import Toolbox
from unmodeled._errors import InputError
from unmodeled._logs.log import Log
from unmodeled._planning.skills.drafts import WAIT
from unmodeled._planning.skills.outlook import Outlook
from unmodeled._robot.calls import Argument, Call
from unmodeled._robot.cell import STEP, Thing
from unmodeled._task.experience import Episode
from unmodeled._task.level import Level
from unmodeled._task.rehearsal import Plan, Rehearsal
from unmodeled._task.world import World
from unmodeled._types import Array

_PRESS = "press"
_UNSEEN_PRESS = (12, 24)
Timing = dict[str, tuple[int, int]]
"""For a press of each switch, the steps until it acts and until it ends."""


def can_model(level: Level) -> bool:
    """Whether all that the agent can do comes down to inputs."""
    return level.remote or not level.cell


def stripped(level: Level) -> Level:
    switches = level.cell.switches if level.cell else ()
    inputs = level.inputs or tuple(Argument(switch.name, 0.0, 1.0) for switch in switches)
    measured = (c.name for c in level.bare_channels if c.role != "input")
    readings = {name: level.readings.get(name, 0.0) for name in measured}
    goal = replace(level.goal, cause=None)
    return Level(level.name, level.test, goal, level.noise, inputs=inputs, readings=readings)


def _stripped_episode(episode: Episode) -> Episode:
    level, log = stripped(episode.level), episode.log
    values = log.columns(episode.level.bare_channels)
    last = replace(episode.last, touched=(), hand=None, switches=())
    bare = Log(log.name, log.time, level.channels, values)
    return Episode(level, bare, (), episode.touched[:, :0], last)


def _until_an_alarm(episode: Episode) -> Episode:
    """Once an exact reading has changed, other laws may hold."""
    level, log = episode.level, episode.log
    exact = [episode.columns[name] for name in level.readings if name not in level.noise]
    end = min((int(np.argmax(each != each[0])) or len(each) for each in exact), default=None)
    return replace(episode, log=replace(log, time=log.time[:end], values=log.values[:end]))


def _timing(episodes: Sequence[Episode], level: Level) -> Timing:
    """Means of the presses seen. A switch that was never pressed is taken to be like the rest."""
    seen: dict[str, list[tuple[int, int]]] = {}
    for episode in episodes:
        began, acted, switch = 0, 0, ""
        for event in episode.events:
            if event.kind == "start":
                began, switch = event.row, ""
            elif event.kind in ("on", "off"):
                acted, switch = event.row, event.subject
            elif event.kind == "end" and switch and event.subject.startswith(_PRESS):
                seen.setdefault(switch, []).append((acted - began, event.row - began))
    every = [press for presses in seen.values() for press in presses] or [_UNSEEN_PRESS]
    assert level.cell
    means = {s.name: np.mean(seen.get(s.name, every), axis=0) for s in level.cell.switches}
    return {name: (round(acts), round(ends)) for name, (acts, ends) in means.items()}


@dataclass(frozen=True, eq=False)
class _Sceneless(Outlook):
    """It turns calls into inputs, for draws of the `bare` episode."""

    bare: Episode
    timing: Timing

    @cached_property
    def _inner(self) -> Outlook:
        return Outlook(self.bare, {}, self.groups)

    def rehearse(self, plans: Sequence[Plan], draws: Array, **_: Any) -> Rehearsal:
        schedules = {id(plan): plan for plan in plans}
        made = {key: self._inputs(list(plan)) for key, plan in schedules.items()}
        run = self._inner.rehearse([made[id(plan)][0] for plan in plans], draws)
        ends = np.full((max(map(len, plans)), len(plans)), -1)
        for i, plan in enumerate(plans):
            ends[: len(plan), i] = made[id(plan)][1]
        touched = np.zeros((len(self.past.level.things), *run.values.shape[1:]), bool)
        return replace(run, ends=ends, touched=touched, ending=None)

    def _inputs(self, calls: Sequence[Call]) -> tuple[Array, Array]:
        """(steps, switches), and the step at which each call ends."""
        assert self.past.level.cell
        switches = self.past.level.cell.switches
        if other := {call.skill for call in calls} - {WAIT, _PRESS}:
            raise InputError(
                f"With no scene, only press and wait can be rehearsed, not {min(other)}."
            )
        steps = [
            max(round(c.arguments[0] / STEP), 1)
            if c.skill == WAIT
            else self.timing[c.objects[0]][1]
            for c in calls
        ]
        ends = np.cumsum(steps)
        inputs = np.arange(ends[-1])[:, None] < [state.left for state in self.past.last.switches]
        for call, began in zip(calls, ends - steps, strict=True):
            for i, switch in enumerate(switches):
                if call.objects == (switch.name,):
                    after = inputs[began + self.timing[switch.name][0] :, i]
                    if switch.kind == "timer":
                        after[: round(switch.seconds / STEP)] = True
                    else:
                        after[:] = switch.kind == "latch" or not after[:1].any()
        return inputs.astype(float), ends


class ScenelessWorld:
    """A world of raw inputs, whose scene is withheld."""

    def __init__(self, world: World) -> None:
        self._world, self.observe, self.act = world, world.observe, world.act
        self.reset, self.progress = world.reset, world.progress

    def describe(self) -> Level:
        return stripped(self._world.describe())

    def episode(self) -> Episode:
        whole = self._world.episode()
        return replace(_stripped_episode(whole), events=whole.events)

    def next_level(self) -> Level | None:
        return self._world.next_level() and self.describe()


class ScenelessToolbox(Toolbox):
    """A model speaks of things by name, so levels with other things have models of their own."""

    @property
    def modelled(self) -> Level:
        return stripped(self.describe())

    @property
    def evidence(self) -> Notebook:
        notebook, things = Notebook(), self.describe().things
        for episode in self.notebook.episodes.values():
            if episode.level.things == things:
                notebook.keep(_stripped_episode(_until_an_alarm(episode)))
        notebook.aside = self.notebook.aside
        return notebook

    @property
    def _foresees(self) -> bool:
        return False

    @cached_property
    def _versions(self) -> dict[tuple[Thing, ...], int]:
        return {}

    def next_level(self) -> Level | None:
        self._versions[self.describe().things] = self.model().number
        if level := super().next_level():
            self.adopt(self._versions.get(level.things, 0))
        return level

    def _outlook(self, count: int, **options: Any) -> Outlook:
        past = self.episode()
        bare, poses = _stripped_episode(past), {n: s.pose for n, s in sightings(past).items()}
        groups = outlook(bare, self.models.belief, count, self.rng, **options).groups
        timing = _timing(list(self.notebook.episodes.values()), past.level)
        return _Sceneless(past, poses, groups, bare, timing)
