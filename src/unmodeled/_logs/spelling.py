"""Telling a misspelt channel from a reading that the scene lacks."""

import difflib
import re
from collections.abc import Collection, Iterable

from unmodeled._logs.log import POSITION
from unmodeled._logs.names import SceneNames
from unmodeled._logs.roles import ACTUATOR_PARTS, JOINT_PARTS, POSE_UNITS, find, split_name

# One slip in a shorter word makes another real name: `ax` is not a misspelt `vx`.
_SHORTEST_WORD = 4
_AXIS_PREFIXES = {"p": "", "pos": "", "position": "", "vel": "v", "velocity": "v", "quat": "q"}
_OTHER_WORDS = {
    **dict.fromkeys(("position", "angle", "qpos"), "pos"),
    **dict.fromkeys(("velocity", "qvel"), "vel"),
    "torque": "effort",
    "control": "ctrl",
    **{word + axis: to + axis for word, to in _AXIS_PREFIXES.items() for axis in (*POSITION, "w")},
}


def intended(name: str, scene: SceneNames, headers: Collection[str] = ()) -> str | None:
    """The scene's channel that `name`, which is not one, very likely stands for.

    A bare name is taken for an actuator or a sensor only if that is not among `headers` too.
    """
    owners = _owners(scene)
    for owner, parts in owners:
        if name.casefold().startswith(owner.casefold()):
            rest = name[len(owner) :].casefold()
            if part := _intended_part(rest, parts):
                return f"{owner}.{part}"
    stem, unit = _suffixed(name)
    if unit and (meant := intended(stem, scene, headers)) and "." in meant:
        return f"{meant} [{unit}]"
    owner, part = split_name(name)
    if owner and not find(owner, (known for known, _ in owners)):
        fitting = [known for known, parts in owners if part in parts]
        if near := nearest(owner, fitting):
            return f"{near}.{part}"
    for bare in (*scene.actuators, *scene.sensors):
        logged = find(bare, headers) or find(f"{bare}.ctrl", headers)
        if len(bare) >= _SHORTEST_WORD and not logged and _one_slip(name, bare):
            return bare
    return None


def doubt(name: str, scene: SceneNames) -> str | None:
    """Why a name that is taken as a reading might not be meant as one."""
    owner, part = split_name(name)
    if joint := find(name, scene.joints):
        return f"for the joint's position, name it '{joint}.pos'"
    stem, unit = _suffixed(name)
    if unit and (joint := find(stem, scene.joints)):
        return f"for the joint's position, add --column '{name}={joint}.pos [{unit}]'"
    if not owner or find(owner, (known for known, _ in _owners(scene))):
        return None
    if part in POSE_UNITS:
        return f"the scene has no body or site {owner!r}"
    if part in JOINT_PARTS:
        return f"the scene has no joint {owner!r}"
    if body := nearest(owner, scene.bodies):
        return f"it belongs to no body, though {body!r} is near"
    return None


def nearest(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is close enough to be what was meant."""
    spellings = {candidate.casefold(): candidate for candidate in names}
    close = difflib.get_close_matches(name.casefold(), spellings, n=1, cutoff=0.8)
    if close:
        return spellings[close[0]]
    return next((s for s in spellings.values() if len(s) > 2 and _one_slip(name, s)), None)


def _suffixed(name: str) -> tuple[str, str]:
    """A name like `rail_pos_mm` without its unit of length or angle, and that unit."""
    found = re.fullmatch(r"(.+)[_ ](mm|cm|m|deg|rad)", name)
    return (found[1], found[2]) if found else (name, "")


def _owners(scene: SceneNames) -> list[tuple[str, Collection[str]]]:
    """Each named part of the scene, with what may follow its name."""
    owners: list[tuple[str, Collection[str]]] = []
    owners += [(name, POSE_UNITS) for name in (*scene.bodies, *scene.sites)]
    owners += [(name, JOINT_PARTS) for name in scene.joints]
    owners += [(name, ACTUATOR_PARTS) for name in scene.actuators]
    for name, info in scene.sensors.items():
        owners.append((name, (*POSITION[: info.size], *map(str, range(info.size)))))
    return [(name, parts) for name, parts in owners if name]


def _intended_part(rest: str, parts: Collection[str]) -> str | None:
    """The part meant by what follows an owner's name: `_x`, `.xx` and `.pos_x` all mean `x`."""
    letters = re.sub(r"[\W_]", "", rest)
    if letters == rest:
        return None
    word = _OTHER_WORDS.get(letters, letters)
    if word in parts:
        return word
    if not rest.startswith("."):
        return None
    for part in parts:
        doubled = _undoubled(word) == _undoubled(part)
        swapped = sorted(word) == sorted(part)
        if doubled or ((swapped or len(part) >= _SHORTEST_WORD) and _one_slip(word, part)):
            return part
    return None


def _undoubled(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)


def _one_slip(a: str, b: str) -> bool:
    """Whether one letter was added, dropped, changed or swapped with the next."""
    a, b = a.casefold(), b.casefold()
    same = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), None)
    if same is None:
        return abs(len(a) - len(b)) == 1
    a, b = a[same:], b[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
