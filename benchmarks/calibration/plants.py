"""Small systems whose truth is drawn from a seed, and simulated without the product."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import mujoco
import numpy as np

Values = dict[str, float]
Extra = Callable[[float, float, float], float]
"""A further force or rate, from the time, the measured value and its rate, as a share of usual."""


class Plant(Protocol):
    @property
    def channel(self) -> str: ...
    @property
    def row(self) -> float: ...
    @property
    def limits(self) -> tuple[float, float]: ...

    def truth(self, rng: np.random.Generator) -> Values: ...

    def options(self, work: Path) -> dict[str, Any]:
        """For `learn`."""

    def run(self, truth: Values, time: np.ndarray, u: np.ndarray, extra: Extra) -> np.ndarray:
        """The channel at each of `time`. Each `u` holds until the next."""


def tank(x: float, u: float, a: float, b: float) -> float:
    return a * u - b * np.sqrt(np.abs(x))


def oven(x: float, u: float, a: float, b: float) -> float:
    return a * u - b * (x - 20)


def boat(x: float, u: float, a: float, b: float) -> float:
    return a * u - b * x * np.abs(x)


def culture(x: float, u: float, a: float, b: float) -> float:
    return a * x * (1 - x / 10) - b * u * x


def enzyme(x: float, u: float, a: float, b: float) -> float:
    return a * u - b * x / (2 + np.abs(x))


@dataclass(frozen=True)
class Process:
    """A reading `x` with no scene. `usual` is the size of its rate."""

    rate: Callable[..., Any]
    a: float
    b: float
    start: float
    usual: float
    row: float = 0.2
    channel: str = "x"
    limits: tuple[float, float] = (0, 1)

    def truth(self, rng: np.random.Generator) -> Values:
        a, b = np.array([self.a, self.b]) * np.exp(rng.normal(0, 0.25, 2))
        return {"Law.a": float(a), "Law.b": float(b)}

    def options(self, work: Path) -> dict[str, Any]:
        (work / "law.py").write_text(
            "import numpy as np\nfrom unmodeled import Mechanism, Param\n\n"
            f"{inspect.getsource(self.rate)}\nclass Law(Mechanism):\n"
            f"    a = Param({self.a}, low=0)\n    b = Param({self.b}, low=0)\n\n"
            "    def step(self, sim):\n        x = sim.reading('x')\n"
            f"        x.change({self.rate.__name__}(x.value, sim.input('u'), self.a, self.b))\n"
        )
        return {"inputs": ["u"], "start_from": work / "law.py"}

    def run(self, truth: Values, time: np.ndarray, u: np.ndarray, extra: Extra) -> np.ndarray:
        dt, x = self.row / 10, [self.start]
        steps = np.arange(round(time[-1] / dt) + 1) * dt
        for t, now in zip(steps, u[np.searchsorted(time, steps + dt / 2) - 1], strict=True):
            rate = self.rate(x[-1], now, *truth.values())
            more = self.usual * extra(t, x[-1], rate)
            midway = x[-1] + dt / 2 * (rate + more)
            x.append(x[-1] + dt * (self.rate(midway, now, *truth.values()) + more))
        return np.interp(time, steps, x[:-1])


@dataclass(frozen=True)
class Machine:
    """A scene with a motor `u` on its first joint. `usual` is the size of the forces there.

    `xml` has a field for each of `values`.
    """

    xml: str
    values: Values
    usual: float
    limits: tuple[float, float]
    row: float = 0.03
    channel: str = "j.pos"

    def truth(self, rng: np.random.Generator) -> Values:
        return {name: x * float(np.exp(rng.normal(0, 0.25))) for name, x in self.values.items()}

    def _scene(self, values: Values) -> str:
        return (
            '<mujoco><option timestep="0.005"/><worldbody>'
            + self.xml.format(*values.values())
            + '</worldbody><actuator><motor name="u" joint="j"/></actuator></mujoco>'
        )

    def options(self, work: Path) -> dict[str, Any]:
        (work / "scene.xml").write_text(self._scene(self.values))
        return {"scene": work / "scene.xml", "free": list(self.values)}

    def run(self, truth: Values, time: np.ndarray, u: np.ndarray, extra: Extra) -> np.ndarray:
        model = mujoco.MjModel.from_xml_string(self._scene(truth))
        data, dt, x = mujoco.MjData(model), model.opt.timestep, []
        steps = np.arange(round(time[-1] / dt) + 1) * dt
        for t, now in zip(steps, u[np.searchsorted(time, steps + dt / 2) - 1], strict=True):
            x.append(data.qpos[0])
            data.ctrl[0] = now
            data.qfrc_applied[0] = self.usual * extra(t, data.qpos[0], data.qvel[0])
            mujoco.mj_step(model, data)
        return np.interp(time, steps, x)


_SLIDE = '<body name="b"><joint name="j" type="slide" axis="1 0 0" {}/><geom size=".05" {}/></body>'
_HINGE = (
    '<body name="b"><joint name="j" axis="{}" {}/>'
    '<geom size=".03" pos="0 .02 -.2" mass="0.5"/></body>'
)
_MASS, _DAMPING, _SPRING = "body.b.mass", "joint.j.damping", "joint.j.stiffness"
_ARMATURE = "joint.j.armature"
SMOOTH: list[Plant] = [
    Process(tank, 2.0, 0.5, 4.0, 0.7),
    Machine(_SLIDE.format('damping="{1}"', 'mass="{0}"'), {_MASS: 1, _DAMPING: 3}, 2, (-4, 4)),
    Process(oven, 10.0, 0.3, 30.0, 3.0),
    Machine(_HINGE.format("0 1 0", 'damping="{}"'), {_DAMPING: 0.05}, 0.2, (-0.4, 0.4)),
    Process(boat, 2.0, 0.4, 1.0, 0.6),
    Machine(
        _SLIDE.format('damping="{1}" stiffness="{2}"', 'mass="{0}"'),
        {_MASS: 1, _DAMPING: 2, _SPRING: 30},
        2,
        (-4, 4),
    ),
    Process(culture, 1.0, 0.8, 5.0, 1.2),
    Machine(
        _HINGE.format("0 0 1", 'damping="{}" armature="{}"'),
        {_DAMPING: 0.05, _ARMATURE: 0.01},
        0.05,
        (-0.1, 0.1),
    ),
    Process(enzyme, 2.0, 1.8, 2.0, 0.6),
]
BLOCK = Machine(
    '<geom type="plane" size="9 9 1" friction="0.01"/><body name="b" pos="0 0 0.02">'
    '<joint name="j" type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/>'
    '<geom name="b" type="box" size="0.05 0.05 0.02" mass="{}" friction="{}"/></body>',
    {_MASS: 1, "geom.b.friction": 0.3},
    3,
    (-9, 9),
)
