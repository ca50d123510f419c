"""A level's measurements in units of their noise, grouped by the object that they describe."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from unmodeled._logs.log import POSITION, Channel
from unmodeled._physics import rotations
from unmodeled._task.experience import poses_of
from unmodeled._task.level import Level
from unmodeled._types import Array

FINEST_NOISE = 1e-4
"""The noise that an exact channel is taken to have."""


class Features:
    """Numbers that can be subtracted: positions, readings and each thing's axes.

    Axes neither wrap nor lock, as Euler angles do. An object is a thing, or the readings whose
    names are the same up to the dot. `owners` names each feature's object, and `points` has the
    position channels of the objects that have a place.
    """

    def __init__(self, level: Level) -> None:
        self._level = level
        self.things = [thing.name for thing in level.things]
        self.plain = [f"{t}.{axis}" for t in self.things for axis in POSITION]
        """The channels that are features as they stand. They come first."""
        self.plain += [*(channel.name for channel in level.sensed), *level.readings]
        self._turning = [thing for thing in level.things if not thing.round]
        self.names = self.plain + [f"{t.name}.orientation" for t in self._turning for _ in range(9)]
        self.posed = np.array([name not in level.readings for name in self.names], bool)
        """A mask of the features that are no readings."""
        self.owners = np.array([name.partition(".")[0] for name in self.names])
        self.objects: list[str] = list(dict.fromkeys(self.owners.tolist()))
        places = {
            name: [f"{name}.{axis}" for axis in POSITION if f"{name}.{axis}" in self.plain]
            for name in self.objects
        }
        self.points = {name: channels for name, channels in places.items() if len(channels) > 1}

    @cached_property
    def kinds(self) -> dict[str, str]:
        """Of each thing, by its name."""
        scene = self._level.model_scene
        return {name: scene.kind(scene.model.body(name).id) for name in self.things}

    def noise(self, channel: str) -> float:
        return self._level.noise.get(channel) or FINEST_NOISE

    def of(self, channels: Sequence[Channel], values: Array) -> Array:
        """(features, ...) from `values`, (channels, ...)."""
        named = dict(zip((channel.name for channel in channels), values, strict=True))
        rows = [named[name] / self.noise(name) for name in self.plain]
        for thing in self._turning:
            axes = rotations.axes(poses_of(thing.name, named)[3:]).reshape(9, *values.shape[1:])
            rows += list(
                (np.abs(axes) if thing.symmetric else axes) / self.noise(f"{thing.name}.yaw")
            )
        return np.array(rows)

    def handled(self, touched: Array) -> Array:
        """(features, ...): where the arm touched a feature's object, from (things, ...)."""
        none = np.zeros((1, *touched.shape[1:]), bool)
        which = [self.things.index(name) if name in self.things else -1 for name in self.owners]
        return np.concatenate([touched, none])[which]
