"""A light ball, four weak banks of fans, and switches that take a while to work."""

from collections.abc import Callable, Sequence

import numpy as np

from unmodeled.worlds import (
    BASE,
    FACING,
    STEP,
    Array,
    Beyond,
    Blueprint,
    Call,
    Cell,
    Goal,
    Level,
    Near,
    Switch,
    Task,
    Thing,
    certified,
    constants,
    physics,
    placed,
    pose_noise,
    resting,
    roll_out,
    tabletop,
    varied,
)

PHYSICS = physics(
    '''import numpy as np

from unmodeled import Mechanism, Param
from unmodeled.vectors import distance, norm, vector


class Wind(Mechanism):
    """Each bank of fans pushes the ball, and rolling resists, ten times as hard on the pad."""

    force = Param(4e-4, low=0, unit="N")
    resistance = Param(1.25e-4, low=0, unit="N")
    on_the_pad = Param(1.25e-3, low=0, unit="N")
    damping = Param(0.08, low=0, unit="1/s")

    def step(self, sim):
        east, west, north, south = map(sim.input, ("east", "west", "north", "south"))
        wind = self.force * vector(east - west, north - south, 0)
        for ball in sim.bodies("ball"):
            rolling_mass, velocity = 1.4 * ball.mass, ball.vel * vector(1, 1, 0)
            landed = distance(ball, sim.site("pad")) < 0.08
            most = np.where(landed, self.on_the_pad, self.resistance)
            to_stop = -wind - rolling_mass * velocity / (2 * sim.dt)
            resistance = to_stop * np.minimum(1, most / np.maximum(norm(to_stop), 1e-12))
            ball.push(wind + resistance - self.damping * rolling_mass * velocity)
'''
)
CONSTANTS = constants(PHYSICS)
BANKS = {"east": (1, 0), "west": (-1, 0), "north": (0, 1), "south": (0, -1)}

_RADIUS, _DECK, _DROP, _RAMP = 0.04, 0.05, 0.003, (-0.3, 0.1)
_BUTTONS = dict(zip(BANKS, ((-0.4, -0.3), (0.4, -0.3), (0.14, -0.12), (-0.14, -0.12)), strict=True))
_HARD = 'solimp="0.999 0.999 0.001" solref="0.021 1"'
_BALL = f"""
    <body name="ball" {{pose}}>
      <freejoint/>
      <geom name="ball" size="{_RADIUS}" mass="0.01" {_HARD} rgba="0.95 0.45 0.15 1"/>
    </body>
    <site name="pad" pos="{{x}} {{y}} {_DECK + _RADIUS}" size="0.005" group="4"/>
    <geom class="visual" type="cylinder" pos="{{x}} {{y}} {_DECK}" size="0.08 0.0003"
          rgba="0.3 0.62 0.4 1"/>
    <geom class="visual" type="cylinder" pos="{{x}} {{y}} {_DECK}" size="0.04 0.0005"
          rgba="0.85 0.95 0.87 1"/>"""
_SLAB = f"""
    <geom type="box" pos="{{}} {{}} {{}}" size="{{}} {{}} {{}}" euler="0 {{tilt}} 0" {_HARD}
          rgba="{{rgba}}"/>"""
_FAN = """
    <frame pos="{x} {y} 0.1" zaxis="{east} {north} 0">
      <geom class="visual" type="box" size="0.055 0.055 0.015" rgba="0.2 0.33 0.55 1"/>
      <geom class="visual" type="cylinder" size="0.048 0.0155" rgba="0.07 0.08 0.1 1"/>
      <geom class="visual" type="box" size="0.044 0.008 0.016" euler="0 0 {spin}"
            rgba="0.8 0.85 0.9 1"/>
    </frame>"""
_TRIES, _ROUNDS = 48, 4


class Fan(Blueprint):
    name = "fan"
    budget = 10_000

    def draw(self, random: np.random.Generator) -> tuple[Task, ...] | None:
        values = varied(CONSTANTS, random)
        start, pad = (
            random.uniform((-0.5, 0.21), (-0.44, 0.25)),
            random.uniform((0.26, 0.6), (0.32, 0.66)),
        )
        test = _solved(_task("test", start, pad, values), ("east", "west", "north"), random)
        if not test:
            return None
        start, pad = (
            random.uniform((-0.2, 0.36), (-0.14, 0.42)),
            random.uniform((0.14, 0.55), (0.2, 0.6)),
        )
        train = _solved(_task("train-1", start, pad, values), ("north", "east"), random)
        return (train, test) if train else None


def _slab(x: Sequence[float], y: Sequence[float], top: float, rgba: str, tilt: float = 0) -> str:
    """A box between two x and two y, whose top is at `top` in the middle."""
    middle = np.mean(x) - np.sin(tilt) * top / 2, np.mean(y), top / 2
    numbers = np.round([*middle, np.ptp(x) / 2, np.ptp(y) / 2, top / 2], 7)
    return _SLAB.format(*numbers, tilt=tilt, rgba=rgba)


def _tray() -> str:
    wall, x, y = "0.4 0.43 0.48 1", (-0.52, 0.52), (0.08, 0.82)
    walls = [(x, (e - 0.01, e + 0.01)) for e in y] + [((e - 0.01, e + 0.01), y) for e in x]
    return _slab(x, y, _DECK, "0.9 0.9 0.88 1") + "".join(_slab(*w, 0.1, wall) for w in walls)


def _deck() -> str:
    lane, flat = (0.11, 0.35), "0.9 0.9 0.88 1"
    return (
        _slab((-0.58, _RAMP[0]), lane, _DECK + _DROP, flat)
        + _slab(_RAMP, lane, _DECK + _DROP / 2, "0.82 0.8 0.7 1", _DROP / np.ptp(_RAMP))
        + _slab((_RAMP[1], 0.48), (lane[0], 0.82), _DECK, flat)
    )


def _task(name: str, start: Array, pad: Array, values: dict[str, float]) -> Task:
    test, (x, y) = name == "test", pad.round(3).tolist()
    things = (Thing("ball", (_RADIUS,) * 3, touchable=False, round=True),)
    buttons = tuple(Switch(bank, (*place, 0.04)) for bank, place in _BUTTONS.items())
    cell = Cell(BASE, FACING, ("press", "wait"), things, (), buttons, 0.34, longest_wait=10.0)
    pose = np.array([*start, _DECK + _DROP * test + _RADIUS, 0, 0, 0])
    bodies = _BALL.format(pose=placed(np.append(start.round(1), pose[2:])), x=x, y=y)
    for east, north in BANKS.values():
        for i in (-1, 0, 1):
            place = {
                "x": -0.65 * east + 0.3 * i * north,
                "y": 0.45 - 0.43 * north + 0.22 * i * east,
            }
            bodies += _FAN.format(**place, east=east, north=north, spin=0.6 * i + 0.4)
    goal = Goal(
        f"Bring the ball within 0.04 m of ({x}, {y}), and keep it there for 20 steps with every "
        "fan off. The arm may not touch it.",
        reach=(
            Near(("ball.x", "ball.y", "ball.z"), (x, y, _DECK + _RADIUS), 0.04),
            *(Beyond((bank,), 0.5, -0.5) for bank in BANKS),
        ),
        steps=20,
    )
    bodies += _deck() if test else _tray()
    scene = tabletop("fan", cell, bodies, 0.6, substeps=2, size=1.55)
    level = Level(name, test, goal, pose_noise(things, 0.005, 0.02), scene, cell, tick=STEP / 2)
    return Task(level, PHYSICS, values, resting(pose[None]))


def plan_for(banks: Sequence[str], waits: Sequence[float]) -> tuple[Call, ...]:
    """Run each bank in turn. There are two waits for each: while it is on, and after."""
    calls = []
    for bank, wait in zip(np.repeat(banks, 2).tolist(), waits, strict=True):
        calls += [Call("press", (bank,)), Call("wait", (), (float(np.clip(wait, STEP, 10)),))]
    return tuple(calls)


def _solved(task: Task, banks: Sequence[str], random: np.random.Generator) -> Task | None:
    def margins(waits: Array) -> Array:
        return roll_out(task, [plan_for(banks, [*own, 6.0]) for own in waits]).margin

    best = _tuned(margins, 2 * len(banks) - 1, random)
    return None if best is None else certified(task, plan_for(banks, [*best, 6.0]))


def _tuned(margins: Callable[[Array], Array], count: int, rng: np.random.Generator) -> Array | None:
    """Waits that reach the goal with room to spare, by the cross-entropy method."""
    waits = rng.uniform(0, 7, (2 * _TRIES, count)) * np.resize([1, 0.4], count)
    for _ in range(_ROUNDS):
        order = np.argsort(-(found := margins(waits)))
        if found[order[0]] > 0.4:
            return waits[order[0]]
        elite = waits[order[: _TRIES // 6]]
        parents = elite[(len(elite) * rng.random(_TRIES) ** 2).astype(int)]
        waits = np.vstack([elite, parents + rng.normal(0, 0.4 * elite.std(axis=0), parents.shape)])
    return None
