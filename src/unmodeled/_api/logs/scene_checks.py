"""Signs that logs and a scene do not speak of the same thing. None needs a fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from unmodeled._api.logs.unit_checks import refuse_misreadings
from unmodeled._estimate.filtering.noise import white_noise
from unmodeled._logs.log import POSITION, Channel, Log
from unmodeled._logs.read import Study
from unmodeled._physics.channels import body_of
from unmodeled._physics.scene import Scene
from unmodeled._types import Array

_WORTH_SHIFTING = 0.005


def suspicions(study: Study, scene: Scene) -> list[str]:
    """Warnings. What is evidently misread raises InputError."""
    refuse_misreadings(study, scene)
    found = list(_idle_inputs(study))
    if scene.present:
        for channel in (c for c in study.channels if c.role == "pose" and c.part in POSITION):
            found += _offset(scene, channel, own) if (own := _series(study.logs, channel)) else ()
        measured = [channel for channel in study.channels if channel.role != "input"]
        if scene.model.nv and measured and all(c.role == "reading" for c in measured):
            found.append(
                "No column measures the scene's motion, so its mechanics cannot be corrected. If "
                f"one does, name it, as in --column '{measured[0].name}=JOINT.pos'."
            )
    return found


def _series(logs: Sequence[Log], channel: Channel) -> list[tuple[Array, Array]]:
    columns = [(log.time, log.columns((channel,))[:, 0]) for log in logs]
    return [(t[np.isfinite(v)], v[np.isfinite(v)]) for t, v in columns if np.isfinite(v).sum() > 3]


def _idle_inputs(study: Study) -> Iterator[str]:
    for channel in (channel for channel in study.channels if channel.role == "input"):
        values = np.concatenate([np.zeros(0), *(v for _, v in _series(study.logs, channel))])
        if len(values) and not np.ptp(values):
            yield f"The input {channel.name} is {values[0]:g} throughout, so it teaches nothing."


def _offset(scene: Scene, channel: Channel, series: Sequence[tuple[Array, Array]]) -> Iterator[str]:
    """A coordinate that stands still in the logs, where the scene could not hold it."""
    axis, body = POSITION.index(channel.part), body_of(scene, channel)
    frame = getattr(scene.start, channel.source)(channel.target)
    values, noise = np.concatenate([v for _, v in series]), white_noise(series)
    shift = float(np.median(values) - frame.xpos[axis])
    rests = axis == 2 and scene.free_joint(body) is not None and _on_a_floor(scene, body)
    still = np.subtract(*np.quantile(values, [0.9, 0.1])) < 4 * noise + 1e-3
    if (
        (rests or not scene.can_move(frame.xpos, body, axis))
        and still
        and abs(shift) > max(3 * noise, _WORTH_SHIFTING)
    ):
        yield (
            f"{channel.name} stays near {np.median(values):.4g} m, and the scene holds it at "
            f"{frame.xpos[axis]:.4g} m. The log's frame may be offset by {shift:.3g} m. "
            "Give its origin with --origin X,Y,Z, or move the scene."
        )


def _on_a_floor(scene: Scene, body: int) -> bool:
    model = scene.model
    floors = scene.start.geom_xpos[model.geom_type == 0, 2]
    middle, half = scene.box(body)
    bottom = scene.start.xpos[body, 2] + middle[2] - half[2]
    return bool((np.abs(floors - bottom) < _WORTH_SHIFTING).any())
