"""A scene's parameters: listing them, and naming several by a pattern."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeVar

from unmodeled._api.common import PathLike
from unmodeled._errors import InputError, choices
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.program import Program
from unmodeled._physics.scene import Scene
from unmodeled._physics.servos import servo_gains, with_servos

_T = TypeVar("_T")


@dataclass(frozen=True)
class SceneParameter:
    """`fitted` says when `learn` fits it unasked: "always", "on evidence" or "never"."""

    value: float
    unit: str
    fitted: str


def parameters(
    scene: PathLike, pattern: str = "*", *, pd: Mapping[str, Sequence[float]] | None = None
) -> dict[str, SceneParameter]:
    """The engine's parameters that `fix`, `free` and `priors` can name in this scene."""
    world = with_servos(Scene.load(str(scene)), pd or {})
    table, typed = engine_parameters(world), servo_gains(world, pd or {})
    found = {}
    for name in _matching(pattern, table, "The pattern") if table else ():
        own = table[name]
        never = (
            name in typed or own.defines_unit or (name.startswith("option.") and not own.doubted)
        )
        when = "never" if never else "always" if own.doubted else "on evidence"
        found[name] = SceneParameter(own.prior.value, own.prior.unit, when)
    return found


def by_name(
    scene: Scene,
    program: Program,
    fix: Mapping[str, float | None],
    free: Iterable[str],
    priors: Mapping[str, Sequence[float]],
) -> tuple[dict[str, float | None], tuple[str, ...], dict[str, Sequence[float]]]:
    """The three, with each pattern as the names that it matches. The narrowest option prevails."""
    single = [name for name, each in engine_parameters(scene).items() if not each.members]
    known = [*single, *program.parameters]

    def expanded(flag: str, options: Mapping[str, _T]) -> dict[str, tuple[int, _T]]:
        matches = {o: _matching(o, known, flag) if "*" in o else [o] for o in options}
        widest_first = sorted(options, key=lambda o: -len(matches[o]) - ("*" in o))
        return {
            n: (len(matches[o]) + ("*" in o), options[o]) for o in widest_first for n in matches[o]
        }

    fixed, ranges = expanded("--fix", fix), expanded("--prior", priors)
    freed = expanded("--free", dict.fromkeys(free))

    def prevails(
        name: str, own: Mapping[str, tuple[int, object]], *rivals: Mapping[str, tuple[int, object]]
    ) -> bool:
        return all(own[name][0] <= other[name][0] for other in rivals if name in other)

    return (
        {name: value for name, (_, value) in fixed.items() if prevails(name, fixed, freed, ranges)},
        tuple(name for name in freed if prevails(name, freed, fixed)),
        {name: ends for name, (_, ends) in ranges.items() if prevails(name, ranges, fixed)},
    )


def _matching(pattern: str, known: Iterable[str], flag: str) -> list[str]:
    if found := [name for name in known if fnmatchcase(name, pattern.replace("[", "[[]"))]:
        return found
    raise InputError(
        f"{flag} {pattern} matches no parameter. {choices(pattern, known, 'parameters')} "
        "`unmodeled parameters SCENE` lists them."
    )
