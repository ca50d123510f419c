"""`suggest --scene`: the experiment to begin with, before there is any log."""

import fnmatch
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from unmodeled._api.common import PathLike, check_seconds, reproducibly
from unmodeled._api.logs.reading import open_scene
from unmodeled._api.plan.request import Request, slews_by_key
from unmodeled._api.plan.suggestion import Suggestion
from unmodeled._errors import InputError, choices
from unmodeled._estimate.budget import Budget
from unmodeled._files import check_file, write_files
from unmodeled._logs.roles import JOINT_PARTS, as_input, resolve
from unmodeled._logs.write import csv_text
from unmodeled._physics.drives import stated_speed
from unmodeled._physics.scene import Scene
from unmodeled._physics.servos import with_servos
from unmodeled._planning.experiments.excitation import Excitation
from unmodeled._planning.experiments.workspace import Workspace
from unmodeled._planning.inputs.control_inputs import Range

_FEWEST_ROWS, _MOST_ROWS, _MOST_STEPS, _WORTH_NAMING = 32, 200_000, 500_000, 1.0


def first_experiment(
    scene: PathLike,
    *,
    rate: float,
    horizon: float,
    keyframe: str | None = None,
    pd: Mapping[str, Sequence[float]] | None = None,
    limits: Mapping[str, Range] | None = None,
    slews: Mapping[str, float] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    progress: Callable[[str, float], None] | None = None,
) -> Suggestion:
    """Smooth sweeps of every actuator, with `rate` rows a second, that start and end at rest.

    `limits` has ranges of inputs, and of any joint's `pos`, `vel` and `effort`.
    """
    request = Request.parse(None, None, horizon, limits, slews)
    check_seconds("--rate", rate)
    if out is not None:
        check_file(Path(out), force=force, inputs=[Path(scene)])
    world = with_servos(open_scene(scene, keyframe), pd or {})
    if not (names := world.names) or not world.controls:
        raise InputError(f"{scene} has no actuator. Add some, or give servos with --pd '*=KP,KD'.")
    rows = round(rate * horizon)
    if not _FEWEST_ROWS <= rows <= _MOST_ROWS or horizon > _MOST_STEPS * world.model.opt.timestep:
        raise InputError(
            f"--rate {rate:g} and --horizon {horizon:g} make {rows} rows. A first experiment has "
            f"from {_FEWEST_ROWS} to {_MOST_ROWS:,}, and at most {_MOST_STEPS:,} timesteps."
        )
    inputs = [as_input(name, names) for name in names.actuators]
    limited = _by_key(request.limits, world)
    space = Workspace(world, limited, slews_by_key(request.slews, inputs, world))
    excitation = Excitation(space, np.arange(rows + 1) / rate)
    with reproducibly(seed) as rng:
        excitation.check()
        sweep = excitation.choose(rng, Budget(None, progress))
    made = Suggestion(
        excitation.time,
        {channel.name: own for channel, own in zip(space.inputs, sweep.values.T, strict=True)},
        sweep.information,
        sorted(
            (n for n, g in sweep.gains.items() if g > _WORTH_NAMING), key=lambda n: -sweep.gains[n]
        ),
        0.0,
        [],
        1.0,
        list(_cautions(world, limited)),
    )
    if out is not None:
        write_files(Path(out).parent, {Path(out).name: csv_text(made.time, made.inputs).encode()})
    return made


def _by_key(limits: Mapping[str, Range], scene: Scene) -> dict[str, Range]:
    found = {}
    joints = scene.names.joints if scene.names else ()
    known = [f"{joint}.{part}" for joint in joints for part in JOINT_PARTS]
    matched = {
        n: ends for name, ends in limits.items() for n in fnmatch.filter(known, name) or [name]
    }
    for name, (low, high) in matched.items():
        channel = own if (own := as_input(name, scene.names)).source else resolve(name, scene.names)
        if not channel or not (channel.role == "input" or channel.source == "joint"):
            hint = choices(name, scene.names.actuators if scene.names else (), "actuators")
            raise InputError(
                f"--limit {name}: name an actuator, or a joint's .pos, .vel or .effort. {hint}"
            )
        if not -np.inf < low < high < np.inf:
            raise InputError(f"--limit {name}: give two finite numbers, the lower first.")
        control = scene.controls.get(channel.key)
        found[channel.key] = (
            (max(low, control.low), min(high, control.high)) if control else (low, high)
        )
    return found


def _cautions(scene: Scene, limited: Collection[str]) -> Iterator[str]:
    model, names = scene.model, scene.names
    assert names
    joints = [actuator.joint for actuator in names.actuators.values() if actuator.joint]
    roots = {model.body(name).rootid[0] for name in names.free}
    if any(model.body_rootid[model.joint(joint).bodyid[0]] in roots for joint in joints):
        yield "The robot's base is free, and may fall. Hang it up, in the scene too."
    if any(not stated_speed(scene, j) and f"joint:{j}:vel" not in limited for j in joints):
        yield (
            "The scene gives no speed limits, so each joint alone moves its links at up to 3 m/s. "
            "Give your own with --limit '*.vel=LO:HI'."
        )
