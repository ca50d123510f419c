"""Logs in which bodies are picked up and put down, as episodes that a scene can follow.

A body that is held, or that only lies where it was put, is driven by its measured pose. So a log
gives one episode with all such bodies driven, which shows the laws of its readings, and a few
short segments in which some of them move by themselves.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import mujoco
import numpy as np

from unmodeled._errors import InputError
from unmodeled._estimate.episodes.data import Data
from unmodeled._estimate.episodes.episode import Episode
from unmodeled._estimate.episodes.tracks import HELD, Track, held_bodies, runs, tracks
from unmodeled._logs.log import POSITION, QUATERNION, VELOCITY, Channel, Log
from unmodeled._types import Array

Tracks = Mapping[str, Track]
DRIVEN_PARTS = (*POSITION, *QUATERNION, *VELOCITY[:3])
_LEAD_IN, _LEAD_OUT, _FEWEST_ROWS = 8, 9, 5
_LONG_REST, _UNSEEN, _UNDER_AN_INPUT = 18, 4, 48


def has_holds(data: Data) -> bool:
    return any(map(held_bodies, data.episodes))


def tracks_in(data: Data) -> list[Tracks]:
    noise = {channel.key: sigma for channel, sigma in zip(data.measured, data.noise, strict=True)}
    return [tracks(episode, noise) for episode in data.episodes]


def driven(
    episode: Episode, found: Tracks, bodies: Collection[str], rows: slice = slice(None)
) -> Episode:
    """Some rows, in a scene in which inputs place those bodies."""
    log = episode.log
    kept = tuple(c for c in log.channels if not (c.role == "pose" and c.target in bodies))
    added = tuple(Channel(f"{name}.{part}", "input") for name in bodies for part in DRIVEN_PARTS)
    columns = [own.T for name in bodies for own in (found[name].poses, found[name].velocities)]
    values = np.hstack([log.columns(kept), *columns])[rows]
    name = f"{log.name}-{rows.start}" if rows.start is not None else log.name
    return Episode(
        episode.scene.with_mocap(frozenset(bodies)), Log(name, log.time[rows], kept + added, values)
    )


def with_held_bodies_driven(data: Data) -> list[Episode]:
    """Each that is held at any time, throughout."""
    pairs = zip(data.episodes, tracks_in(data), strict=True)
    return [driven(e, own, [n for n in own if own[n].held.any()]) if own else e for e, own in pairs]


def refuse_holds(episode: Episode) -> None:
    for name, flag in held_bodies(episode).items():
        if (held := episode.log.columns((flag,))[:, 0] > 0.5).any():
            raise InputError(
                f"{episode.log.name}: {name} is held until {episode.log.time[held][-1]:g} s, and "
                "the scene has no hand to hold it. Give the rows that follow that."
            )


def mobile_kinds(episodes: Sequence[Episode], found: Sequence[Tracks]) -> set[str]:
    """Those of which some body has moved by itself."""
    pairs = zip(episodes, found, strict=True)
    return {_kind(e, name) for e, own in pairs for name in own if len(own[name].changes)}


def _kind(episode: Episode, name: str) -> str:
    return episode.scene.kind(episode.scene.model.body(name).id)


def segments(
    episode: Episode, found: Tracks, mobile: Collection[str], after: int = _LEAD_OUT
) -> Iterator[Episode]:
    """The stretches in which a body moves by itself, or an input may move one of a `mobile` kind.

    A body is taken to rest once it has not been seen to move for so many rows `after`.
    """
    rows, scene, time = len(episode.since), episode.scene, episode.log.time
    rests = {
        name: [*_rests(episode, found, name)] if _kind(episode, name) in mobile else []
        for name in found
    }
    moving = {}
    for name, track in found.items():
        # To hang in the air takes a force, so that is looked at for longer.
        lying = np.any(
            [np.zeros(rows, bool), *((a <= time) & (time <= b) for _, a, b in rests[name])], axis=0
        )
        lately = _around(track.changes, rows, 0, 2 * _LONG_REST) & ~lying
        own = _around(track.changes, rows, _LEAD_IN, after) | lately
        # A slow motion takes long to end, and so does a model's that ends too late.
        for run in runs(own):
            own[run.stop : run.stop + min((run.stop - run.start) // 5, _LONG_REST)] = True
        moving[name] = own & ~track.held
    given = [
        c
        for c in episode.log.inputs
        if c.key not in scene.mocap_inputs and not c.key.endswith(HELD)
    ]
    exposed = [name for name in found if _kind(episode, name) in mobile]
    inputs = episode.log.columns(tuple(given))
    on = np.asarray(inputs.any(axis=1) & bool(exposed))
    # What an input has not moved at first, it is unlikely to move later.
    news = np.column_stack([inputs, *(found[name].held for name in exposed)])
    begun = np.flatnonzero(on & np.diff(news, axis=0, prepend=0).any(axis=1))
    # That a body stays where it is, under what moved it elsewhere, takes long to show.
    events = np.concatenate([begun, *(found[name].changes for name in exposed)])
    pressed = on & _around(events, rows, 0, _UNDER_AN_INPUT)
    active = np.any([_around(begun, rows, _UNSEEN, _LONG_REST), pressed, *moving.values()], axis=0)
    for whole in runs(active):
        free = np.zeros(rows, bool)
        free[whole] = True
        for name in (name for name, own in moving.items() if own[whole].any()):
            free &= ~found[name].held
        for part in (part for part in runs(free) if part.stop - part.start >= _FEWEST_ROWS):
            loose = {
                name
                for name, track in found.items()
                if (moving[name][part].any() or (name in exposed and on[part].any()))
                and not track.held[part].any()
            }
            if loose:
                segment = driven(episode, found, [n for n in found if n not in loose], part)
                own = tuple(rest for name in sorted(loose) for rest in rests[name])
                yield replace(segment, rests=own, at_rest=dict(_means(episode, own, part.start)))


def _means(
    episode: Episode, rests: Sequence[tuple[str, float, float]], row: int
) -> Iterator[tuple[str, tuple[float, int]]]:
    """Of the bodies that rest at a row. Later ones may hide the start of a slow motion."""
    time = episode.log.time
    for name, begin, end in (rest for rest in rests if rest[1] <= time[row] <= rest[2]):
        rows = (begin <= time) & (time <= end) & (np.arange(len(time)) < row + _UNSEEN)
        for channel, values in zip(episode.channels, episode.unwrapped, strict=True):
            seen = values[rows & np.isfinite(values)]
            if channel.role == "pose" and channel.target == name and len(seen):
                yield channel.key, (float(seen.mean()), len(seen))


def _rests(episode: Episode, found: Tracks, name: str) -> Iterator[tuple[str, float, float]]:
    """The long ones in which it lies on something, less the rows in which a move may not show."""
    track, model, time = found[name], episode.scene.model, episode.log.time
    data, body = mujoco.MjData(model), model.body(name)
    for rows in runs(~track.held):
        inner = track.changes[(rows.start < track.changes) & (track.changes < rows.stop)].tolist()
        for first, end in pairwise([rows.start, *inner, rows.stop]):
            begin, stop = first + _UNSEEN * (first in inner), end - 1 - _UNSEEN * (end in inner)
            lasting = end - first >= (_LONG_REST if end in inner else _LEAD_OUT)
            if begin <= stop and (lasting or first == rows.start):
                for other, own in found.items():
                    at = model.jnt_qposadr[model.body(other).jntadr[0]]
                    data.qpos[at : at + 7] = own.poses[:, begin]
                    data.qpos[at + 2] -= own.noise * (other == name)
                mujoco.mj_fwdPosition(model, data)
                if (model.geom_bodyid[data.contact.geom] == body.id).any():
                    yield name, float(time[begin]), float(time[stop])


def _around(marked: Array, rows: int, before: int, after: int) -> Array:
    mask = np.zeros(rows, bool)
    mask[np.add.outer(marked, np.arange(-before, after)).clip(0, rows - 1)] = True
    return mask


def data_of(episodes: Sequence[Episode], like: Data) -> Data:
    channels = {channel.key: channel for episode in episodes for channel in episode.log.channels}
    given = {key: sigma for key, sigma in like.given_noise.items() if key in channels}
    return replace(
        like, episodes=tuple(episodes), channels=tuple(channels.values()), given_noise=given
    )
