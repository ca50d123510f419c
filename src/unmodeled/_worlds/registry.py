"""The worlds, by name."""

from unmodeled._errors import InputError, choices
from unmodeled._task.world import World
from unmodeled._worlds.balloons import Balloons
from unmodeled._worlds.blueprint import Blueprint
from unmodeled._worlds.boil import Boil
from unmodeled._worlds.bridge import Bridge
from unmodeled._worlds.domino import Domino
from unmodeled._worlds.fan import Fan
from unmodeled._worlds.fan_domino import FanDomino
from unmodeled._worlds.pusher import Pusher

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
