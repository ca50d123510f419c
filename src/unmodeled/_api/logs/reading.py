"""A user's scene and reading options, as the arguments of an operation give them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from unmodeled._api.common import PathLike, names
from unmodeled._api.logs.scene_checks import suspicions
from unmodeled._errors import InputError
from unmodeled._logs.log import Channel
from unmodeled._logs.options import MOST_SUBSTEPS, ReadingOptions
from unmodeled._logs.read import Study, read_logs
from unmodeled._physics.scene import Scene
from unmodeled._physics.servos import with_motors, with_servos

_HOLDING = 0.2
"""A servo that only holds its joint lets it move by less than this."""


def open_scene(path: PathLike | None, keyframe: str | None) -> Scene:
    if path is not None:
        return Scene.load(str(path), keyframe or "")
    if keyframe:
        raise InputError(f"--keyframe {keyframe} needs a scene. Add --scene FILE.")
    return Scene.absent()


def as_driven(scene: Scene, options: ReadingOptions) -> Scene:
    """With the actuators that the logs' inputs are for."""
    return with_motors(with_servos(scene, options.pd), options.efforts)


def read_study(
    files: Sequence[Path], scene: Scene, options: ReadingOptions
) -> tuple[Study, Scene, ReadingOptions]:
    """Logs, with the scene and the options that they turn out to need."""
    study = read_logs(files, (world := as_driven(scene, options)).names, options)
    if joints := _driven_by_effort(study, world):
        options = replace(options, efforts=(*options.efforts, *joints))
        study = read_logs(files, (world := as_driven(scene, options)).names, options)
    return replace(study, warnings=(*study.warnings, *suspicions(study, world))), world, options


def _driven_by_effort(study: Study, scene: Scene) -> list[str]:
    """The joints whose effort is logged, and whose command is not. A servo may just be holding."""
    inputs = [channel for channel in study.channels if channel.role == "input"]
    if not (names := scene.names) or not all(channel.source for channel in inputs):
        return []
    commanded = {names.actuators[channel.target].joint for channel in inputs}
    if "" in commanded:  # A tendon or a site may drive any joint.
        return []

    def holds(effort: Channel) -> bool:
        servo, angle = names.actuators.get(names.driver(effort.target)), replace(effort, part="pos")
        seen = np.concatenate([log.columns((angle,))[:, 0] for log in study.logs])
        seen = seen[np.isfinite(seen)]
        return bool(servo and servo.takes == "pos" and (not len(seen) or np.ptp(seen) < _HOLDING))

    efforts = (c for c in study.channels if (c.source, c.part) == ("joint", "effort"))
    return [c.target for c in efforts if c.target not in commanded and not holds(c)]


def reading_options(
    inputs: Iterable[str],
    ignore: Iterable[str],
    columns: Mapping[str, str] | None,
    units: Mapping[str, str] | None,
    noise: Mapping[str, float] | None,
) -> ReadingOptions:
    return ReadingOptions(
        names(inputs), names(ignore), dict(columns or {}), dict(units or {}), dict(noise or {})
    )


def study_options(given: Mapping[str, Any]) -> ReadingOptions:
    """From the arguments of `learn` or `inspect`, with those of a study's file."""
    for name in ("fps", "scale"):
        if given[name] is not None and not 0 < given[name] < math.inf:
            raise InputError(f"--{name} {given[name]:g} is not possible. Give a number above 0.")
    if (count := given.get("substeps")) is not None and count not in range(1, MOST_SUBSTEPS + 1):
        raise InputError(f"--substeps {count} is not possible. Give from 1 to {MOST_SUBSTEPS}.")
    if (side := given.get("delay") or "") not in ("", "commands", "sensors"):
        raise InputError(f"--delay {side} is not possible. Give commands or sensors.")
    origin = tuple(given["origin"] or ())
    if len(origin) not in (0, 2, 3) or not all(map(math.isfinite, origin)):
        raise InputError("--origin is the log's own X,Y or X,Y,Z at the scene's origin.")
    plain = reading_options(
        *(given[name] for name in ("inputs", "ignore", "columns", "units", "noise"))
    )
    return replace(
        plain,
        fps=given["fps"] or 0.0,
        scale=given["scale"] or 0.0,
        origin=origin,
        up=given["up"] or "",
        quaternions=given["quaternions"] or "",
        pd={name: list(gains) for name, gains in (given["pd"] or {}).items()},
        interpolate=names(given.get("interpolate", ())),
        hold=names(given.get("hold", ())),
        substeps=int(count or 0),
        delay=side,
    )


def overlaid(stored: ReadingOptions, given: ReadingOptions) -> ReadingOptions:
    """The options that a model stored, under those given now. Its noise is already in its facts."""
    return ReadingOptions(
        (*given.inputs, *stored.inputs),
        (*given.ignore, *stored.ignore),
        {**stored.columns, **given.columns},
        {**stored.units, **given.units},
        given.noise,
        given.fps or stored.fps,
        given.scale or stored.scale,
        given.origin or stored.origin,
        given.up or stored.up,
        given.quaternions or stored.quaternions,
        {**stored.pd, **given.pd},
        (*given.interpolate, *(name for name in stored.interpolate if name not in given.hold)),
        (*given.hold, *(name for name in stored.hold if name not in given.interpolate)),
        given.substeps or stored.substeps,
        given.delay or stored.delay,
        stored.efforts,
    )
