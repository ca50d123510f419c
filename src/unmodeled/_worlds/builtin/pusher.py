"""A pusher and a puck in the plane, with no scene: the toy of the World Models Handbook."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from unmodeled.worlds import (
    Argument,
    Array,
    Blueprint,
    Call,
    Goal,
    Level,
    Near,
    Start,
    Task,
    physics,
    roll_out,
    varied,
    wrap,
)

PHYSICS = physics(
    '''import numpy as np

from unmodeled import Mechanism, Param


class Contact(Mechanism):
    """The pusher moves as told, and the puck follows part of the way if it then is near."""

    radius = Param(0.35, low=0)
    gain = Param(0.5, low=0)
    bound = Param(2.0, low=0)

    def step(self, sim):
        moves = sim.input("move.x"), sim.input("move.y")
        pusher = sim.reading("pusher.x"), sim.reading("pusher.y")
        puck = sim.reading("puck.x"), sim.reading("puck.y")
        for axis, move in zip(pusher, moves):
            axis.set(np.clip(axis.value + move, -self.bound, self.bound))
        apart = np.hypot(pusher[0].value - puck[0].value, pusher[1].value - puck[1].value)
        for axis, move in zip(puck, moves):
            axis.set(axis.value + np.where(apart < self.radius, self.gain * move, 0))
'''
)
CONSTANTS = {name: parameter.value for name, parameter in PHYSICS.parameters.items()}

_READINGS = ("puck.x", "puck.y", "pusher.x", "pusher.y")
_LONGEST_MOVE, _TOLERANCE, _NOISE = 0.3, 0.02, 0.001
_MOST_STEPS = 60


class Pusher(Blueprint):
    name = "pusher"
    budget = 400

    def draw(self, random: np.random.Generator) -> tuple[Task, ...] | None:
        values = varied(CONSTANTS, random)
        puck = random.uniform(-0.5, 0.5, 2)
        pusher = random.choice([-1, 1]) * random.uniform(1.0, 1.5), random.uniform(-1.5, 1.5)
        target = puck + random.uniform(0.3, 0.6) * _along(random.uniform(-np.pi, np.pi))
        train = _solved("train-1", np.array([*puck, *pusher]), target, values)
        test = _solved("test", np.array([0.0, 0, -1, 0]), np.array([0.6, 0.4]), values)
        return (train, test) if train and test else None


def level(name: str, start: Array, target: Array) -> Level:
    x, y = (round(float(value), 3) for value in target)
    goal = Goal(
        f"Bring the puck within {_TOLERANCE} of ({x}, {y}).",
        reach=(Near(_READINGS[:2], (x, y), _TOLERANCE),),
    )
    moves = tuple(Argument(f"move.{axis}", -_LONGEST_MOVE, _LONGEST_MOVE) for axis in "xy")
    readings = {key: round(float(v), 1) for key, v in zip(_READINGS, start, strict=True)}
    noise = dict.fromkeys(_READINGS, _NOISE)
    return Level(name, name == "test", goal, noise, inputs=moves, readings=readings)


def _solved(name: str, state: Array, target: Array, values: Mapping[str, float]) -> Task | None:
    told, none = level(name, state, target), np.zeros((1, 0))
    start = Start(none, none, dict(zip(_READINGS, state[:, None], strict=True)))
    task = Task(told, PHYSICS, values, start)
    for _ in range(_MOST_STEPS):
        puck, pusher = state.reshape(2, 2)
        move = Call("apply", (), tuple(_steer(puck, pusher, target, values).tolist()))
        task = replace(task, solution=(*task.solution, move))
        if (played := roll_out(task, [task.solution])).success[0]:
            return task
        state = np.concatenate([played.final(name) for name in _READINGS])
    return None


def _steer(puck: Array, pusher: Array, target: Array, values: Mapping[str, float]) -> Array:
    """Drag the puck towards the target if that can be done, and otherwise circle behind it."""
    radius, offset = values["Contact.radius"], pusher - puck
    drag = _limited((target - puck) / values["Contact.gain"])
    if np.linalg.norm(offset + drag) < radius:
        return drag
    bearing, behind = (np.arctan2(v[1], v[0]) for v in (offset, puck - target))
    turn = np.clip(wrap(behind - bearing), -0.6, 0.6)
    return _limited((radius + 0.02) * _along(bearing + turn) - offset)


def _along(heading: float) -> Array:
    return np.array([np.cos(heading), np.sin(heading)])


def _limited(move: Array) -> Array:
    return move / max(1.0, np.abs(move).max() / _LONGEST_MOVE)
