"""A run's episodes as clips to show."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from unmodeled._agent.event_log import Entry
from unmodeled._agent.experience import Experience
from unmodeled._agent.forecasts import DRAWS
from unmodeled._api.runs.result import Run
from unmodeled._arm import arm
from unmodeled._estimate.episodes import episode as logged
from unmodeled._estimate.filtering.history import as_measured
from unmodeled._report.clips import Caption, Clip
from unmodeled._report.formatting import corrected
from unmodeled._task.experience import Recording, poses_of
from unmodeled._task.level import Level, compiled
from unmodeled._types import Array

Truth = Mapping[str, Sequence[Array]]
"""By episode, its log's rows without noise."""


def clips_of(result: Run, experience: Experience, truth: Truth) -> list[Clip]:
    """An episode that `truth` lacks is shown as it was measured."""
    episodes = (episode for episode in experience.episodes.values() if episode.last.row)
    return [_clip(episode, result.journal, experience, truth) for episode in episodes]


def rewrites(result: Run) -> dict[int, str]:
    """By step, the mechanisms of each version that has other ones than the version before.

    With none, its corrected values stand in for them.
    """
    found, known = {}, list[str]()
    for version in result.models:
        if (names := [*version.mechanisms] or [*corrected(version.parameters)]) != known:
            found[made_at(result, version.number).step] = ", ".join(names) or "no mechanism"
        known = names
    return found


def made_at(result: Run, number: int) -> Entry:
    told = (
        e for e in result.journal if e.kind == "model" and e.text.startswith(f"Model {number}:")
    )
    return next(told, Entry(0, "", "model", ""))


def _clip(
    episode: Recording, journal: Sequence[Entry], experience: Experience, truth: Truth
) -> Clip:
    level, log, first = episode.level, episode.log, episode.last.step - episode.last.row
    values = np.array(truth[log.name])[: len(log.time)] if log.name in truth else log.values
    columns = dict(zip((channel.name for channel in log.channels), values.T, strict=True))
    inputs = [channel.name for channel in level.bare_channels if channel.role == "input"]
    shown = {name: episode.columns[name] for name in inputs}
    shown |= {name: columns[name] for name in (*(c.name for c in level.sensed), *level.readings)}
    captions = tuple(
        Caption(entry.step - first, *entry.text.partition(": ")[::2])
        for entry in journal
        if entry.kind == "skill" and first <= entry.step < episode.last.step
    )
    model, qpos, ghosts = None, np.zeros((len(values), 0)), np.zeros((0, len(values), 0))
    if level.scene:
        scene = compiled(level.scene, arm.KEYFRAME if level.cell else "")
        model, qpos = scene.model, np.tile(scene.start.qpos, (len(values), 1))
        for joint in arm.JOINTS if level.cell else ():
            qpos[:, model.joint(joint.target).qposadr[0]] = columns[joint.name]
        _place(qpos, model, level, columns)
        if level.sensed:
            true = logged.Episode(scene, replace(log, values=values))
            qpos = as_measured(true, np.arange(len(values)), qpos)
        ghosts = np.full((DRAWS, *qpos.shape), np.nan)
        for seen in (f for f in experience.forecasts if f.episode == log.name and level.things):
            count, draws = next(iter(seen.poses.values())).shape
            rows = slice(seen.row + 1, seen.row + 1 + count)
            ghosts[:draws, rows] = qpos[rows]
            _place(ghosts[:draws, rows], model, level, {k: v.T for k, v in seen.poses.items()})
    title = log.name.replace("-episode-", ", episode ")
    return Clip(title, model, log.time, qpos, ghosts, level.goal.text, captions, shown, first)


def _place(qpos: Array, model: mujoco.MjModel, level: Level, values: Mapping[str, Any]) -> None:
    for thing in level.things:
        joint = model.body(thing.name).jntadr[0]
        if joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE:
            at = model.jnt_qposadr[joint]
            qpos[..., at : at + 7] = np.moveaxis(poses_of(thing.name, values), 0, -1)
