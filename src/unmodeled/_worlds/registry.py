"""The built-in worlds, by name. Each is loaded when it is first asked for."""

from functools import cache
from importlib import import_module

from unmodeled._errors import InputError, choices
from unmodeled._task.world import World
from unmodeled._worlds.blueprint import Blueprint

WORLDS = {
    "domino": "75a6eabf58",
    "bridge": "96965b3f7f",
    "balloons": "5939ce61e9",
    "boil": "10cb06fcc1",
    "fan": "df763834e7",
    "greenhouse-vent": "1",
    "polarized-lens": "1",
    "sanding-block": "1",
    "sponge-watering": "1",
    "tow-cord": "1",
    "turntable": "1",
    "dye-vat": "1",
    "fan-domino": "9e10013e89",
    "pusher": "73019c67f5",
}
"""With the version that its results are stored under. Change that if its seeds give other tasks."""
BENCHMARK = tuple(name for name in WORLDS if name not in ("fan-domino", "pusher"))
"""All but the two demonstrations."""


@cache
def blueprint(name: str) -> Blueprint:
    """That of `tow-cord` would be the class `TowCord`, in `builtin/tow_cord.py`."""
    if name not in WORLDS:
        raise InputError(f"There is no world {name!r}. {choices(name, WORLDS, 'worlds')}")
    module = import_module(f"{__package__}.builtin.{name.replace('-', '_')}")
    return getattr(module, name.title().replace("-", ""))()


def version_of(name: str) -> str:
    return WORLDS[blueprint(name).name]


def make_world(name: str, seed: int = 0) -> World:
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give a whole number from 0 up.")
    return blueprint(name).world(seed)
