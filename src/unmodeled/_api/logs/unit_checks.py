"""Refusing logs whose unit, clock or order of a quaternion is evidently not the one assumed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._errors import InputError
from unmodeled._estimate.filtering.noise import white_noise
from unmodeled._logs.log import EULER, QUATERNION, Channel, Log
from unmodeled._logs.read import Study
from unmodeled._physics.replay import replay_errors
from unmodeled._physics.scene import Scene
from unmodeled._types import Array

_MOST_LOGS, _CLEARLY = 3, 2.5
_OTHER_UNITS = {"m": ("mm", "millimetres", 1e-3), "rad": ("deg", "degrees", np.pi / 180)}
# Beyond these, in metres or radians, no lab's scene goes: times its limits, a speed, and a noise.
_BEYOND_LIMITS, _FASTEST, _NOISIEST = 4.0, {"m": 150.0, "rad": 60.0}, 0.3
_LARGE, _SLOWEST_ROWS = np.pi, 4.0


def refuse_misreadings(study: Study, scene: Scene) -> None:
    """Raises InputError, with the options that settle it either way."""
    if not scene.present:
        return
    assumed = {log: keys for log, keys in zip(study.logs, study.unlabelled, strict=True) if keys}
    for log in (log for log, keys in assumed.items() if "time" in keys):
        _check_clock(log)
    for unit in _OTHER_UNITS:
        _check_unit(scene, assumed, unit)
    _check_order(scene, assumed)


def _check_clock(log: Log) -> None:
    steps, moves = np.diff(log.time), any(c.role in ("pose", "joint") for c in log.channels)
    if moves and len(steps) > 3 and np.median(steps) > _SLOWEST_ROWS:
        raise InputError(
            f"{log.name}: its time has no unit, and rises by {np.median(steps):.4g} in a row, "
            "which is slow for motion. Say what it counts, with --unit time=ms, us, ns or s."
        )


def _ratio(
    scene: Scene, logs: Sequence[Log], other: Callable[[Log], Log], unit: str, scale: float = 1.0
) -> float:
    """How many times better the scene follows the logs when they are read the `other` way."""
    own, others = (
        [
            size
            for log in logs[:_MOST_LOGS]
            for size in replay_errors(scene, read(log)).get(unit, ())
        ]
        for read in (lambda log: log, other)
    )
    if not (own and others):
        return 1.0
    least = 1e-3
    return float((np.median(own) + least) / (np.median(others) / scale + least))


def _check_unit(scene: Scene, assumed: Mapping[Log, frozenset[str]], unit: str) -> None:
    symbol, words, scale = _OTHER_UNITS[unit]
    large: dict[Log, list[Channel]] = {}
    for log, keys in assumed.items():
        for channel, values in zip(log.channels, log.values.T, strict=True):
            ours = channel.unit == unit and channel.key in keys and channel.role != "reading"
            if ours and np.nanmax(np.abs(values), initial=0) > max(_LARGE, _limit(scene, channel)):
                large.setdefault(log, []).append(channel)
    if not large:
        return

    def scaled(log: Log) -> Log:
        own = [
            c.key in assumed[log] and c.unit == unit and (c.role != "input" or c in large[log])
            for c in log.channels
        ]
        return replace(log, values=log.values * np.where(own, scale, 1))

    ratio = _ratio(scene, [*large], scaled, unit, scale)
    for log, channel in ((log, channel) for log, own in large.items() for channel in own):
        values = log.columns((channel,))[:, 0]
        time, values = log.time[np.isfinite(values)], values[np.isfinite(values)]
        largest, limit = float(np.abs(values).max()), _limit(scene, channel)
        follows = ratio < 1 / _CLEARLY or channel.role == "input"
        if (
            0 < _BEYOND_LIMITS * limit < largest
            or (ratio > _CLEARLY and channel.role != "input")
            or (not follows and len(time) > 6 and _is_absurd(channel, time, values))
        ):
            pattern = f"*.{channel.part}" if len(large[log]) > 1 else channel.name
            shares = ", or for LeRobot's ranges '*=-100..100'" * (limit > 0 and largest <= 100)
            raise InputError(
                f"{log.name}: {channel.name} has no unit and reaches {largest:.4g}, which looks "
                f"like {words} in this scene. If so, add --unit '{pattern}={symbol}'{shares}. "
                f"If it is really in {unit}, add --unit '{pattern}={unit}'."
            )


def _limit(scene: Scene, channel: Channel) -> float:
    """The largest value that a joint or a control allows, or 0 if there is none."""
    if channel.source == "joint" and (joint := scene.model.joint(channel.target)).limited[0]:
        return float(np.abs(joint.range).max())
    if (control := scene.controls.get(channel.key)) and np.isfinite(control.high - control.low):
        return max(abs(control.low), abs(control.high))
    return np.pi / 2 if channel.part == "pitch" and channel.role == "pose" else 0.0


def _is_absurd(channel: Channel, time: Array, values: Array) -> bool:
    """A wheel may spin fast, but it does not swing to and fro at that speed."""
    turned = np.unwrap(values) if channel.unit == "rad" and np.ptp(values) < 7 else values
    rates = np.abs(np.diff(turned[::3]) / np.diff(time[::3]))
    spins = channel.unit == "rad" and np.abs(values).max() > 720
    swings = channel.unit == "m" or channel.part in EULER or np.abs(values).max() > 4 * np.pi
    fast = np.quantile(rates, 0.9) > _FASTEST[channel.unit] and swings and not spins
    far = channel.unit == "m" and np.abs(values).min() > 100 and channel.part != "z"
    return bool(fast or far or white_noise([(time, turned)]) > _NOISIEST)


def _check_order(scene: Scene, assumed: Mapping[Log, frozenset[str]]) -> None:
    things = {
        (c.source, c.target): None
        for log, keys in assumed.items()
        for c in log.channels
        if c.role == "pose" and c.part == "qw" and c.key in keys
    }
    logs = [log for log, keys in assumed.items() if any(key.endswith(":qw") for key in keys)]
    later = dict(zip(QUATERNION, (*QUATERNION[1:], "qw"), strict=True))

    def reordered(log: Log) -> Log:
        own = (replace(c, part=later.get(c.part, c.part)) for c in log.channels)
        return replace(log, channels=tuple(own))

    ratio = _ratio(scene, logs, reordered, "") if things else 0.0
    for source, target in things if ratio > 1 / _CLEARLY else ():
        parts = tuple(Channel("", "pose", source, target, part) for part in QUATERNION)
        tables = (log.columns(parts) for log in logs)
        firsts = np.concatenate([table[np.isfinite(table).all(axis=1)][:1] for table in tables])
        if ratio > _CLEARLY or _looks_reordered(firsts, getattr(scene.start, source)(target).xmat):
            raise InputError(
                f"{logs[0].name}: the scene fits the turning of {target} if its columns qw, qx, "
                "qy, qz hold x, y, z, w. If they do, add --quaternions xyzw. If they are as "
                "named, add --quaternions wxyz."
            )


def _looks_reordered(quats: Array, in_scene: Array) -> bool:
    """Every log begins turned far from the scene's pose, and would begin upright otherwise."""
    if not len(quats):
        return False
    askew = (_up(quats) @ in_scene[6:]).max() < 0.5 or np.abs(quats[:, 0]).max() < 0.05
    upright = (_up(np.roll(quats, 1, axis=1)) @ in_scene[6:]).min() > 0.95
    return bool(askew and upright and np.abs(quats[:, 3]).min() > 0.5)


def _up(quats: Array) -> Array:
    """The world's z axis, in the frame of each of (n, 4)."""
    w, x, y, z = quats.T
    return np.column_stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])
