"""All that an agent is told of a level."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from unmodeled._arm import arm, skills
from unmodeled._arm.calls import Argument, Offer
from unmodeled._arm.cell import STEP, Cell, Thing
from unmodeled._logs.log import EULER, POSITION, Channel
from unmodeled._logs.roles import as_input, resolve
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._simulate.system import Stepping, System
from unmodeled._task.goal import Goal

RAW = "apply"
"""The skill's name in a raw action, whose arguments are the inputs for one step."""
TICK = STEP / 4


class Step(NamedTuple):
    """A skill in an outline, and the objects that it may be aimed at. With none, any will do."""

    skill: str
    objects: tuple[str, ...] = ()


Outline = tuple[tuple[Step, ...], ...]
"""The skills of a plan in order, in parts of which any may be left out. Arguments are free."""


@dataclass(frozen=True)
class Level:
    """Plain data, with no hidden value in it.

    A level has either a `cell`, with an arm and skills, or raw `inputs`. `bare_scene` is the base
    scene's MJCF without the arm. Its poses, and the values in `readings`, say only roughly how
    the level starts. `noise` has each noisy channel's sigma; the arm's joints are exact.
    With raw inputs, the channels of the scene that are measured are those in `noise`.
    The robot feels every `tick` seconds.
    """

    name: str
    test: bool
    goal: Goal
    noise: Mapping[str, float]
    bare_scene: str | None = None
    cell: Cell | None = None
    inputs: tuple[Argument, ...] = ()
    readings: Mapping[str, float] = field(default_factory=dict)
    outline: Outline = ()
    tick: float = TICK

    @property
    def scene(self) -> str | None:
        """The base scene's MJCF. With an arm, it starts from the keyframe `arm.KEYFRAME`."""
        if self.bare_scene and self.cell:
            return _with_arm(self.bare_scene, self.cell)
        return self.bare_scene

    @property
    def things(self) -> tuple[Thing, ...]:
        return self.cell.things if self.cell else ()

    @cached_property
    def offers(self) -> tuple[Offer, ...]:
        """Every call that may be made."""
        return skills.offers(self.cell) if self.cell else (Offer(RAW, (), self.inputs),)

    @cached_property
    def sensed(self) -> tuple[Channel, ...]:
        """The measured channels of a scene that raw inputs drive."""
        if self.cell or not self.bare_scene:
            return ()
        found = (resolve(name, compiled(self.bare_scene).names) for name in self.noise)
        return tuple(c for c in found if c and c.role not in ("input", "reading"))

    @cached_property
    def bare_channels(self) -> tuple[Channel, ...]:
        """The channels that remain without the arm: switches or raw inputs, poses and readings."""
        found = [Channel(s.name, "input") for s in self.cell.switches] if self.cell else []
        for given in self.inputs:
            scene = compiled(self.bare_scene).names if self.bare_scene else None
            channel = as_input(given.name, scene)
            found.append(replace(channel, unit=channel.unit or given.unit))
        found += self.sensed
        names = [thing.name for thing in self.things]
        for name, thing in zip(names, self.things, strict=True):
            for parts, unit in ((POSITION, "m"), (EULER * (not thing.round), "rad")):
                found += [Channel(f"{name}.{p}", "pose", "body", name, p, unit) for p in parts]
        for name in self.readings:
            owner, _, part = name.partition(".")
            owned = Channel(name, "reading", "body", owner, part)
            found.append(owned if owner in names else Channel(name, "reading"))
        return tuple(found)

    @property
    def channels(self) -> tuple[Channel, ...]:
        """The columns of this level's logs. Inputs come first."""
        if not self.cell:
            return self.bare_channels
        return (*arm.CONTROLS, *self.bare_channels, *arm.JOINTS)

    @property
    def fingertips(self) -> tuple[Channel, ...]:
        """The inputs that stand in for the arm in a model, where it may push."""
        return arm.FINGERTIP_POSE if self.cell and "push" in self.cell.skills else ()

    @property
    def model_mjcf(self) -> str | None:
        """The base scene as models have it: without the arm, but with any fingertips."""
        bare = self.bare_scene
        return _with_fingertips(bare) if bare and self.fingertips else bare

    @property
    def model_scene(self) -> Scene:
        return compiled(self.model_mjcf) if self.model_mjcf else _no_scene()

    @property
    def stepping(self) -> Stepping:
        return Stepping(STEP if self.bare_scene is None else self.tick)

    @property
    def substeps(self) -> int:
        """As `learn` takes them. With no scene, an action is one step of the world's laws."""
        return int(self.bare_scene is None)

    def system(self, program: Program, stepping: Stepping | None = None) -> System:
        """`program` in the base scene without the arm."""
        channels = self.bare_channels + self.fingertips
        return _system(self.model_scene, program, channels, stepping or self.stepping)

    def with_arm(self, program: Program, stepping: Stepping | None = None) -> System:
        """Likewise with it, if there is one."""
        if not (self.cell and self.scene):
            return self.system(program, stepping)
        stepping = replace(stepping or self.stepping, interval=self.tick)
        return _system(compiled(self.scene, arm.KEYFRAME), program, self.channels, stepping)


def pose_noise(things: tuple[Thing, ...], metres: float, radians: float) -> dict[str, float]:
    """A level's `noise` for the poses of `things`."""
    sigmas = {**dict.fromkeys(POSITION, metres), **dict.fromkeys(EULER, radians)}
    return {
        f"{thing.name}.{part}": sigmas[part]
        for thing in things
        for part in (POSITION if thing.round else sigmas)
    }


@lru_cache(maxsize=32)
def compiled(mjcf: str, keyframe: str = "") -> Scene:
    return Scene.from_xml(mjcf, keyframe)


# Scenes and systems are compared by identity, and what is compiled for them is kept by that.
_no_scene = cache(Scene.absent)
_with_arm = lru_cache(maxsize=32)(arm.with_arm)
_with_fingertips = lru_cache(maxsize=32)(arm.with_fingertips)
_system = lru_cache(maxsize=16)(System)
