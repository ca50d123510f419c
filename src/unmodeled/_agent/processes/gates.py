"""Conditions under which a reading grows. Each can be tried on a diary, and written as code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmodeled._agent.processes.diary import Diary
from unmodeled._discover.words import identifier, literal
from unmodeled._physics.faces import SIDES
from unmodeled._types import Array

_LEAST_TRAVEL = 0.15


class Knob(NamedTuple):
    """A constant that may be anywhere from `low` to `high`."""

    name: str
    low: float
    high: float
    unit: str = ""


@dataclass(frozen=True)
class Gate:
    """`cost` is in parameters, beyond its knobs. In code, the reading's body is called `{it}`.

    One whose knobs are hard to guess gets more `tries`.
    """

    cost, tries = 0.3, 1

    @property
    def knobs(self) -> tuple[Knob, ...]:
        return ()

    def on(self, diary: Diary, body: str, knobs: Array) -> Array:
        """(trials, rows), from the knobs' values in each trial, (knobs, trials, 1)."""
        raise NotImplementedError

    def setup(self) -> list[str]:
        """Lines that come before any loop."""
        return []

    def code(self) -> str:
        raise NotImplementedError

    @property
    def clause(self) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class Switched(Gate):
    """What has only ever happened while a switch was on is taken to need that switch.

    One that has `stayed` on, whenever it came on, is only a witness.
    """

    name: str
    stayed: bool = False

    @property
    def cost(self) -> float:  # type: ignore[override]
        return 1.0 if self.stayed else -0.3

    def on(self, diary: Diary, body: str, knobs: Array) -> Array:
        return diary.sim.input(self.name)[None]

    def code(self) -> str:
        return f"sim.input({literal(self.name)})"

    @property
    def clause(self) -> str:
        return f"{self.name} is on"


@dataclass(frozen=True)
class AtSite(Gate):
    """Over or under a site or, if `ahead`, a point along its axis."""

    site: str
    ahead: bool = False

    @property
    def knobs(self) -> tuple[Knob, ...]:
        radius = Knob("radius", 0.005, 0.15, "m")
        return (radius, Knob("ahead", 0.0, 0.4, "m")) if self.ahead else (radius,)

    def on(self, diary: Diary, body: str, knobs: Array) -> Array:
        site, it = diary.sim.site(self.site), diary.sim.body(body)
        offsets = [
            it.pos[i] - site.pos[i] - (knobs[1] * site.axis[i] if self.ahead else 0) for i in (0, 1)
        ]
        return offsets[0] ** 2 + offsets[1] ** 2 < knobs[0] ** 2

    def setup(self) -> list[str]:
        site = identifier(self.site)
        point = f"{site}.pos + self.ahead * {site}.axis" if self.ahead else f"{site}.pos"
        return [f"{site} = sim.site({literal(self.site)})", f"x, y, _ = {point}"]

    def code(self) -> str:
        return "(np.hypot({it}.x - x, {it}.y - y) < self.radius)"

    @property
    def clause(self) -> str:
        return f"it is at {'a point ahead of ' * self.ahead}the site {self.site}"


@dataclass(frozen=True)
class AtPlace(Gate):
    cost = 1.5
    low: tuple[float, float]
    high: tuple[float, float]

    @property
    def knobs(self) -> tuple[Knob, ...]:
        centre = map(Knob, ("centre_x", "centre_y"), self.low, self.high, "mm")
        return Knob("radius", 0.005, 0.15, "m"), *centre

    def on(self, diary: Diary, body: str, knobs: Array) -> Array:
        x, y, _ = diary.sim.body(body).pos
        return (x - knobs[1]) ** 2 + (y - knobs[2]) ** 2 < knobs[0] ** 2

    def setup(self) -> list[str]:
        return ["x, y = self.centre_x, self.centre_y"]

    def code(self) -> str:
        return "(np.hypot({it}.x - x, {it}.y - y) < self.radius)"

    @property
    def clause(self) -> str:
        return "it is at an unmarked place"


@dataclass(frozen=True)
class Dabbed(Gate):
    """One of its faces is near the underside of a `tool`, which is what an arm can aim."""

    side: str
    tool: str

    @property
    def knobs(self) -> tuple[Knob, ...]:
        return (Knob("reach", 0.001, 0.06, "m"),)

    def on(self, diary: Diary, body: str, knobs: Array) -> Array:
        tip = diary.sim.body(self.tool).face("-z").pos
        return diary.sim.body(body).face(self.side).distance(tip) < knobs[0]

    def setup(self) -> list[str]:
        return [f'tip = sim.body({literal(self.tool)}).face("-z").pos']

    def code(self) -> str:
        return "({it}.face({side}).distance(tip) < self.reach)"

    @property
    def clause(self) -> str:
        return f"the underside of the {self.tool} is near that face"


@dataclass(frozen=True)
class Filled(Gate):
    """Another reading of the same body is high enough."""

    part: str
    most: float
    least: float = 0.0

    @property
    def knobs(self) -> tuple[Knob, ...]:
        return (Knob(f"least_{identifier(self.part)}", self.least, self.most),)

    def on(self, diary: Diary, body: str, knobs: Array) -> Array:
        return diary.sim.body(body).reading(self.part).value > knobs[0]

    def code(self) -> str:
        return f"({{it}}.reading({literal(self.part)}).value > self.{self.knobs[0].name})"

    @property
    def clause(self) -> str:
        return f"its {self.part} is high enough"


@dataclass(frozen=True)
class Aloft(Gate):
    """Above a height, which is lower for each of some `switches` that is on."""

    cost, tries = 1.2, 8
    most: float
    switches: tuple[str, ...] = ()

    @property
    def knobs(self) -> tuple[Knob, ...]:
        if not self.switches:
            return (Knob("height", 0.0, self.most, "m"),)
        return Knob("height", 0.0, 1.6 * self.most, "m"), Knob("drop", 0.0, self.most / 5, "m")

    def on(self, diary: Diary, body: str, knobs: Array) -> Array:
        count = sum(map(diary.sim.input, self.switches))
        # A height that is passed between two rows shows in the second.
        height = diary.sim.body(body).z
        return np.maximum(height, np.append(height[1:], 0)) > knobs[0] - knobs[-1] * count

    def setup(self) -> list[str]:
        names = ", ".join(map(literal, self.switches))
        return [f"count = sum(map(sim.input, ({names})))"] * bool(self.switches)

    def code(self) -> str:
        return f"({{it}}.z > self.height{' - self.drop * count' * bool(self.switches)})"

    @property
    def clause(self) -> str:
        return f"it is above some height{', lower for each switch on' * bool(self.switches)}"


def places(diaries: Sequence[Diary], kind: str) -> Iterator[Gate]:
    """Every gate on where a body of some kind is."""
    scenes = [diary.scene for diary in diaries]
    sites = [{scene.model.site(i).name for i in range(scene.model.nsite)} for scene in scenes]
    for site in sorted(set.intersection(*sites) - {""}):
        yield AtSite(site)
        if abs(diaries[0].sim.site(site).axis[2, 0]) < 0.7:
            yield AtSite(site, ahead=True)
    paths = np.hstack([d.sim.body(name).pos for d in diaries for name in d.bodies.get(kind, ())])
    low, high = paths.min(axis=1).tolist(), paths.max(axis=1).tolist()
    if np.ptp(paths[:2], axis=1).max() > _LEAST_TRAVEL:
        yield AtPlace((low[0], low[1]), (high[0], high[1]))
    yield Aloft(high[2])
    if any(diary.log.columns(diary.log.inputs).sum(axis=1).max() > 1 for diary in diaries):
        yield Aloft(high[2], tuple(channel.name for channel in diaries[0].log.inputs))
    tools = set.intersection(
        *({n[0] for k, n in d.bodies.items() if k != kind and len(n) == 1} for d in diaries)
    )
    yield from (Dabbed(side, tool) for tool in sorted(tools) for side in SIDES)
