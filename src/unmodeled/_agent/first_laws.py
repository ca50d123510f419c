"""Generous laws that the agent fits before it searches, for things that switches push about.

A trial is brief, and a body that topples or comes to rest shows the search little. So the commonest
pushes are tried whole, by simulation. `learn` knows none of them.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from unmodeled._agent.notebook import Stretch
from unmodeled._discover.source import class_text, with_classes
from unmodeled._discover.words import class_name, identifier, literal, number
from unmodeled._physics.program import Program
from unmodeled._robot.cell import STEP
from unmodeled._types import Array

_GRAVITY, _MINOR = 9.81, 0.4
_SHARES_OF_THE_WEIGHT = (0.25, 0.6, 1.5)
_ROWS, _SECONDS_TO_SPEED_UP = 12, 0.5
_AXES = ("x", "y")
_WAYS = {"+x": (1, 0, 0), "-x": (-1, 0, 0), "+y": (0, 1, 0), "-y": (0, -1, 0)}


class FirstLaws:
    """Of the things that moved in some stretches."""

    def __init__(self, stretches: Sequence[Stretch]) -> None:
        self._level = level = stretches[0].level
        scene = level.system(Program.from_source()).scene
        self._inputs = [channel.name for channel in stretches[0].log.inputs]
        self._driven = [name for name in self._inputs if any(name in s.driven for s in stretches)]
        self._sites = [scene.model.site(i).name for i in range(scene.model.nsite)]
        bodies = [scene.model.body(thing.name) for thing in level.things]
        self._kinds = ", ".join(dict.fromkeys(literal(scene.kind(body.id)) for body in bodies))
        self._mass = float(np.mean([body.mass[0] for body in bodies] or [1]))
        paths = [_paths(stretch) for stretch in stretches]
        self._spans = np.max(
            [np.ptp(path, axis=0) for own in paths for path in own] or [[0] * 3], 0
        )
        self._highest = max((path[:, 2].max() for own in paths for path in own), default=0)
        steps = (
            np.abs(path[_ROWS:] - path[:-_ROWS]).max(initial=0) for own in paths for path in own
        )
        self._fastest = max(steps, default=0) / (_ROWS * STEP)

    def programs(self) -> list[Program]:
        if not (self._driven and self._spans.any()):
            return []
        if not self._level.remote:
            jets = [name for name in self._driven if name in self._sites]
            laws = [[self._jet(n, share) for n in jets] for share in _SHARES_OF_THE_WEIGHT if jets]
        elif self._spans.argmax() == 2:
            laws = [[self._lift(), self._drag(2.0, quadratic=True)]]
        else:
            laws = [self._steering({name: _AXES for name in self._inputs}, {})]
        return [with_classes(Program.from_source(), classes) for classes in laws]

    def narrowed(self, values: Mapping[str, float]) -> Program | None:
        """Where each switch was tried along both level axes, with only those that matter."""
        forces = {
            (name, axis): values.get(f"{class_name(name, 'force')}.along_{axis}")
            for name in self._inputs
            for axis in _AXES
        }
        sizes = {key: abs(force) for key, force in forces.items() if force is not None}
        if not sizes:
            return None
        axes = {
            name: [
                a for a in _AXES if sizes[name, a] >= _MINOR * max(sizes[name, b] for b in _AXES)
            ]
            if name in self._driven
            else _AXES
            for name in self._inputs
        }
        return with_classes(Program.from_source(), self._steering(axes, values))

    def _law(self, name: str, summary: str, own: Sequence[str], *lines: str) -> str:
        """All but the last line come before the loop over the things."""
        step = [*lines[:-1], f"for body in sim.bodies({self._kinds}):"]
        step += [f"    {line}" for line in lines[-1].splitlines()]
        return class_text(name, [summary], own, step)

    def _jet(self, name: str, share: float) -> str:
        return self._law(
            class_name(name, "force"),
            f"Force along the site {name}, which lags its input and decays with distance.",
            [
                f'force = Param({number(share * self._mass * _GRAVITY, 2)}, low=0, unit="N")',
                'reach = Param(0.5, low=0, unit="m", spread=0.7)',
                'time_constant = Param(0.2, low=0, unit="s", spread=0.7)',
                "lagged = Hidden(0.0)",
            ],
            f"site = sim.site({literal(name)})",
            f"self.lagged = sim.lag(self.lagged, sim.input({literal(name)}), self.time_constant)",
            "facing = np.abs(dot(body.x_axis, site.axis))\n"
            "falloff = np.exp(-distance(body, site) / self.reach)\n"
            "body.push(self.force * facing * falloff * self.lagged, along=site.axis)",
        )

    def _lift(self) -> str:
        force = number(1.2 * self._mass * _GRAVITY, 2)
        own = {identifier(f"{name} force"): f"sim.input({literal(name)})" for name in self._inputs}
        return self._law(
            "Lift",
            "Lift from each switch, which falls linearly with height, and the mass that each adds.",
            [
                *(f'{name} = Param({force}, low=0, unit="N", spread=0.6)' for name in own),
                f'reach = Param({number(1.6 * self._highest, 2)}, low=0, unit="m", spread=0.5)',
                f'load = Param({number(0.08 * self._mass, 2)}, low=0, unit="kg", spread=0.7)',
            ],
            f"levels = [{', '.join(own.values())}]",
            f"lift = sim.weighted([{', '.join(f'self.{name}' for name in own)}], levels)",
            "body.push(lift * np.maximum(1 - body.z / self.reach, 0), along=(0, 0, 1))\n"
            'mass = f"body.{body.name}.mass"\n'
            "sim.set_parameter(mass, sim.parameter(mass) + self.load * sum(levels))",
        )

    def _drag(self, rate: float, *, quadratic: bool = False) -> str:
        law = "(self.rate + self.quadratic * body.speed)" if quadratic else "self.rate"
        return self._law(
            "Drag",
            f"{'Linear and quadratic' if quadratic else 'Linear'} drag, in proportion to mass.",
            [
                f'rate = Param({number(rate, 2)}, low=0, unit="1/s")',
                *['quadratic = Param(1.0, low=0, unit="1/m")'] * quadratic,
            ],
            f"body.push(-body.mass * {law} * body.vel)",
        )

    def _steering(
        self, axes: Mapping[str, Sequence[str]], values: Mapping[str, float]
    ) -> list[str]:
        usual = self._mass * self._fastest / _SECONDS_TO_SPEED_UP
        classes = []
        for name, own in axes.items():
            law = class_name(name, "force")
            sizes = {axis: values.get(f"{law}.along_{axis}", 0.0) for axis in own}
            if len(own) == 1:
                way = f"{'-' if sizes[own[0]] < 0 else '+'}{own[0]}"
                declared = [f'force = Param({number(abs(sizes[own[0]]))}, low=0, unit="N")']
                force = f"self.force, along={_WAYS[way]}"
            else:
                way, options = "the floor", f'unit="N", spread={number(usual, 2)}'
                declared = [f"along_{a} = Param({number(sizes[a])}, {options})" for a in own]
                force = "vector(self.along_x, self.along_y, 0)"
            line = f"body.push(sim.input({literal(name)}) * {force})"
            classes.append(self._law(law, f"Force along {way} while {name} is on.", declared, line))
        declared = [f'force = Param({number(usual / 4, 2)}, low=0, unit="N")']
        lines = ["force = self.force"]
        for site in self._sites if values else ():
            word = identifier(site)
            declared += [
                f'near_{word} = Param({number(usual, 2)}, low=0, unit="N")',
                f'{word}_radius = Param(0.06, low=0, unit="m", spread=0.5)',
            ]
            near = f"distance(body, sim.site({literal(site)})) < self.{word}_radius"
            lines.append(f"force = force + self.near_{word} * ({near})")
        lines.append(
            "body.push(-force * body.vel * vector(1, 1, 0) / np.maximum(body.speed, 0.002))"
        )
        summary = "Coulomb friction, which may be higher near a site."
        return [
            *classes,
            self._drag(0.1),
            self._law("Friction", summary, declared, "\n".join(lines)),
        ]


def _paths(stretch: Stretch) -> list[Array]:
    """(rows, 3), for each thing that moved."""
    log, named = stretch.log, {channel.name: channel for channel in stretch.log.measured}
    things = (thing.name for thing in stretch.level.things if thing.name in stretch.moved)
    return [log.columns(tuple(named[f"{name}.{axis}"] for axis in "xyz")) for name in things]
