"""A first guess at the states behind some logs, from kinematics alone."""

from collections.abc import Sequence

import numpy as np

from unmodeled._estimate.filtering.observer import Observer, Section
from unmodeled._logs.log import Channel
from unmodeled._physics.channels import order
from unmodeled._physics.scene import Scene
from unmodeled._simulate.coordinates import displace, displacement
from unmodeled._simulate.kinematics import Kinematics
from unmodeled._types import Array

_CORRECTIONS, _DAMPING, _LONGEST_STEP, _CLOSE = 12, 1e-6, 0.8, 1e-5
_AT_A_TIME = 30_000


def first_paths(observer: Observer) -> list[Array]:
    """Each section's states at its rows, with NaN for what the logs do not show directly."""
    return [
        np.concatenate([_first_path(observer, s, i) for i in s.episodes]) for s in observer.sections
    ]


def carried(paths: Sequence[Array], old: Observer, new: Observer) -> list[Array]:
    """For another model of the same logs. Hidden states that follow from the rest are left out."""
    found = []
    for path, before, after in zip(paths, old.sections, new.sections, strict=True):
        if len(path) != len(after.rows):
            return first_paths(new)
        theirs, ours = before.coordinates, after.coordinates
        motion = ours.width - len(ours.numbers)
        own = np.full((len(path), ours.width), np.nan)
        own[:, :motion] = path[:, :motion]
        for at, number in enumerate(ours.numbers, motion):
            if number in theirs.numbers and (
                number[0] == "readings" or number[1] in new.program.unknown_starts
            ):
                own[:, at] = path[:, motion + theirs.numbers.index(number)]
        found.append(own)
    return found


def _first_path(observer: Observer, section: Section, index: int) -> Array:
    data, coordinates, scene = observer.data, section.coordinates, section.system.scene
    model, since = scene.model, observer.split(observer.since)[index]
    filled = {
        channel: np.interp(since, since[seen], values[seen])
        for channel, values in zip(data.measured, observer.own_rows[index].measured.T, strict=True)
        if (seen := np.isfinite(values)).any()
    }
    path = np.full((len(since), coordinates.width), np.nan)
    for channel, values in filled.items():
        if (number := ("readings", channel.key, 0)) in coordinates.numbers:
            path[:, coordinates.numbers.index(number) - len(coordinates.numbers)] = values
    if placed := {
        channel: values for channel, values in filled.items() if order(scene, channel) == 2
    }:
        guess = np.tile(data.starts[index].qpos, (len(since), 1))
        qpos, shown = posed(scene, [*placed], np.array([*placed.values()]), guess)
        before, after = np.clip(np.add.outer([-1, 1], np.arange(len(since))), 0, len(since) - 1)
        steps = displacement(model, qpos[after], qpos[before])
        qvel = steps / np.maximum(since[after] - since[before], 1e-9)[:, None]
        lying = data.episodes[index].resting(since)
        chosen = np.isin(coordinates.active, np.flatnonzero(np.tile(shown, 2)))
        known = coordinates.places(chosen)[: model.nq + model.nv]
        path[:, : model.nq + model.nv] = np.where(known, np.hstack([qpos, qvel]), np.nan)
        for dofs in np.unique(lying[lying.any(axis=1)], axis=0):
            own = coordinates.places(np.isin(coordinates.active, np.flatnonzero(np.tile(dofs, 2))))
            path[np.ix_((lying == dofs).all(axis=1), own)] = np.nan
    return path


def posed(
    scene: Scene, channels: Sequence[Channel], measured: Array, guess: Array
) -> tuple[Array, Array]:
    """Poses (rows, nq) moved to agree with (channels, rows), and a mask of what those show."""
    model, shown, poses = scene.model, np.zeros(scene.model.nv, bool), []
    dofs, size = np.arange(model.nv), max(_AT_A_TIME // (1 + model.nv), 1)
    for first in range(0, len(guess), size):
        qpos, wanted = guess[first : first + size], measured[:, first : first + size]
        kinematics = Kinematics(scene, channels, len(qpos), dofs)
        for _ in range(_CORRECTIONS):
            values, slopes = kinematics.at(qpos, np.zeros((len(qpos), model.nv)))
            gaps = -kinematics.comparison.difference(values, wanted).T[..., None]
            slopes = np.where(np.isnan(gaps), 0, slopes)
            shown |= slopes.any(axis=(0, 1))
            normal = slopes.mT @ slopes + _DAMPING * np.eye(model.nv)
            step = np.linalg.solve(normal, slopes.mT @ np.nan_to_num(gaps))[..., 0]
            turned = np.abs(step * kinematics.turning).max(axis=1, keepdims=True)
            qpos = displace(model, qpos, step / np.maximum(turned / _LONGEST_STEP, 1))
            if np.abs(step).max() < _CLOSE:
                break
        poses.append(qpos)
    return np.concatenate(poses), shown
