"""The worlds, by name."""

from unmodeled._errors import InputError, choices
from unmodeled._task.world import World
from unmodeled._worlds.blueprint import Blueprint
from unmodeled._worlds.builtin.balloons import Balloons
from unmodeled._worlds.builtin.boil import Boil
from unmodeled._worlds.builtin.bridge import Bridge
from unmodeled._worlds.builtin.domino import Domino
from unmodeled._worlds.builtin.fan import Fan
from unmodeled._worlds.builtin.fan_domino import FanDomino
from unmodeled._worlds.builtin.pusher import Pusher

BENCHMARK = Domino(), Bridge(), Balloons(), Boil(), Fan()
WORLDS: dict[str, Blueprint] = {world.name: world for world in (*BENCHMARK, FanDomino(), Pusher())}


def blueprint(name: str) -> Blueprint:
    if name not in WORLDS:
        raise InputError(f"There is no world {name!r}. {choices(name, WORLDS, 'worlds')}")
    return WORLDS[name]


def make_world(name: str, seed: int = 0) -> World:
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give a whole number from 0 up.")
    return blueprint(name).world(seed)


_VERSIONS = {
    "domino": "75a6eabf58",
    "bridge": "96965b3f7f",
    "balloons": "5939ce61e9",
    "boil": "10cb06fcc1",
    "fan": "df763834e7",
    "fan-domino": "9e10013e89",
    "pusher": "73019c67f5",
}
"""Results are stored with these. Change one when its seeds give other tasks."""


def version_of(name: str) -> str:
    return _VERSIONS.get(blueprint(name).name, "1")
