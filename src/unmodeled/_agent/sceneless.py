"""Models with no scene: poses are readings, and switches are inputs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from unmodeled._agent.experience import Experience
from unmodeled._agent.toolbox import Toolbox
from unmodeled._arm.calls import Call
from unmodeled._arm.cell import Thing
from unmodeled._logs.log import Log
from unmodeled._task.experience import Recording
from unmodeled._task.level import RAW, Level

_SKILLS = ("press", "wait", RAW)
"""Those that come down to inputs."""


def can_model(level: Level) -> bool:
    return all(offer.skill in _SKILLS for offer in level.offers)


def stripped(level: Level) -> Level:
    """With no bodies. Any arm is left, to time its presses."""
    measured = (c.name for c in level.bare_channels if c.role != "input")
    readings, cell = {name: level.readings.get(name, 0.0) for name in measured}, level.cell
    if cell:
        cell = replace(cell, things=(), skills=tuple(s for s in cell.skills if s in _SKILLS))
    goal = replace(level.goal, cause=None)
    return Level(level.name, level.test, goal, level.noise, None, cell, level.inputs, readings)


@lru_cache(maxsize=64)
def _stripped_episode(episode: Recording) -> Recording:
    level, log = stripped(episode.level), episode.log
    bare = Log(log.name, log.time, level.bare_channels, log.columns(episode.level.bare_channels))
    hand = episode.last.hand and replace(episode.last.hand, held="")
    last = replace(episode.last, touched=(), hand=hand)
    return Recording(level, bare, episode.events, episode.touched[:, :0], last)


class ScenelessToolbox(Toolbox):
    """A model speaks of things by name, so levels with other things have models of their own."""

    def modelled(self, episode: Recording) -> Recording:
        return _stripped_episode(episode)

    @property
    def evidence(self) -> Experience:
        evidence, things = Experience(), self.describe().things
        for episode in self.experience.episodes.values():
            if episode.level.things == things:
                evidence.keep(self.modelled(episode))
        evidence.aside = self.experience.aside
        return evidence

    def can_roll_out(self, calls: Sequence[Call]) -> bool:
        return can_model(self.describe())

    @cached_property
    def _versions(self) -> dict[tuple[Thing, ...], int]:
        return {}

    def next_level(self) -> Level | None:
        self._versions[self.describe().things] = self.model().number
        if level := super().next_level():
            self.adopt(self._versions.get(level.things, 0))
        return level
