"""Signs that logs and a scene do not speak of the same thing. None needs a fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from unmodeled._estimate.noise import white_noise
from unmodeled._logs.log import EULER, POSITION, QUATERNION, Channel, Log
from unmodeled._logs.read import Study
from unmodeled._physics.scene import Scene
from unmodeled._simulate.kinematics import body_of
from unmodeled._types import Array

_FAR, _FASTEST, _FASTEST_TURN = 50.0, 150.0, 60.0
_WORTH_SHIFTING = 0.005


def suspicions(study: Study, scene: Scene) -> list[str]:
    found = list(_idle_inputs(study))
    if scene.present:
        for channel in (c for c in study.channels if c.source and c.role != "reading"):
            series = _series(study.logs, channel)
            if (
                series
                and channel.key not in study.labelled
                and (wrong := _unit(scene, channel, series))
            ):
                remedy = f"If so, add --unit '{channel.name}={wrong[1]}'."
                found.append(f"{channel.name} has no unit, and {wrong[0]}. {remedy}")
            elif series and channel.role == "pose" and channel.part in POSITION:
                found += _offset(scene, channel, series)
        found += _quaternion_orders(study, scene)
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


def _unit(
    scene: Scene, channel: Channel, series: Sequence[tuple[Array, Array]]
) -> tuple[str, str] | None:
    """Why the values look like those of another unit, and that unit."""
    largest = max(float(np.abs(values).max()) for _, values in series)
    rates = np.concatenate([np.abs(np.diff(v[::3]) / np.diff(t[::3])) for t, v in series])
    pace, limits = float(np.quantile(rates, 0.9)), _limits(scene, channel)
    if channel.unit == "m":
        reach = limits or float(np.abs(scene.start.xpos).max() + scene.model.stat.meansize)
        if largest > _FAR * max(reach, 0.1) and (pace > _FASTEST or limits or not _falls(channel)):
            return f"reaches {largest:.4g} m, which looks like millimetres or pixels", "mm"
    if channel.unit == "rad":
        bound = 2 * np.pi if channel.part in EULER else limits
        spins = channel.role != "input" and pace > _FASTEST_TURN and largest <= 720
        if largest > max(2 * bound, np.pi) if bound else spins:
            return f"reaches {largest:.4g} rad, which looks like degrees", "deg"
    return None


def _falls(channel: Channel) -> bool:
    """A drop may begin far above where the scene has the body."""
    return channel.part == "z"


def _limits(scene: Scene, channel: Channel) -> float:
    """The largest value that a joint or a control allows, or 0 if there is none."""
    if channel.source == "joint" and (joint := scene.model.joint(channel.target)).limited[0]:
        return float(np.abs(joint.range).max())
    if (control := scene.controls.get(channel.key)) and np.isfinite(control.high - control.low):
        return max(abs(control.low), abs(control.high))
    return 0.0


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


def _quaternion_orders(study: Study, scene: Scene) -> Iterator[str]:
    """A scene usually has a body the right way up, and so do the logs when they begin."""
    by_part = {(c.source, c.target, c.part): c for c in study.channels if c.role == "pose"}
    for source, target in dict.fromkeys(key[:2] for key in by_part):
        parts = tuple(by_part[key] for p in QUATERNION if (key := (source, target, p)) in by_part)
        tables = [log.columns(parts) for log in study.logs if len(parts) == 4]
        firsts = [table[np.isfinite(table).all(axis=1)][:1] for table in tables]
        if not len(quats := np.concatenate([np.zeros((0, 4)), *firsts])):
            continue
        up = getattr(scene.start, source)(target).xmat[6:]
        askew = (_up(quats) @ up).max() < 0.5 or np.abs(quats[:, 0]).max() < 0.05
        upright = (_up(np.roll(quats, 1, axis=1)) @ up).min() > 0.95
        if askew and upright and np.abs(quats[:, 3]).min() > 0.5:
            yield (
                f"{target} begins every log turned far from the scene's pose, and would not if "
                f"its quaternion were x, y, z, w. If so, add --column '{target}.qw={target}.qx', "
                "and so on for qx=qy, qy=qz and qz=qw."
            )


def _up(quats: Array) -> Array:
    """The world's z axis, in the frame of each of (n, 4)."""
    w, x, y, z = quats.T
    return np.column_stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
