"""Logs in which bodies are picked up and put down, as episodes that a scene can follow.

A body that is held, or that only lies where it was put, is driven by its measured pose. So a log
gives one episode with all such bodies driven, which shows the laws of its readings, and a few
short segments in which some of them move by themselves.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._errors import InputError
from unmodeled._estimate.data import Data
from unmodeled._estimate.episode import Episode
from unmodeled._estimate.tracks import HELD, Track, held_bodies, runs, tracks
from unmodeled._logs.log import POSITION, QUATERNION, VELOCITY, Channel, Log
from unmodeled._types import Array

Tracks = Mapping[str, Track]
DRIVEN_PARTS = (*POSITION, *QUATERNION, *VELOCITY[:3])
_LEAD_IN, _LEAD_OUT, _FEWEST_ROWS = 12, 18, 5


def has_holds(data: Data) -> bool:
    return any(map(held_bodies, data.episodes))


def tracks_in(data: Data) -> list[Tracks]:
    noise = {channel.key: sigma for channel, sigma in zip(data.measured, data.noise, strict=True)}
    return [tracks(episode, noise) for episode in data.episodes]


def driven(episode: Episode, found: Tracks, bodies: Collection[str], rows: slice = slice(None)) -> Episode:
    """Some rows, in a scene in which inputs place those bodies."""
    log = episode.log
    kept = tuple(c for c in log.channels if not (c.role == "pose" and c.target in bodies))
    added = tuple(Channel(f"{name}.{part}", "input") for name in bodies for part in DRIVEN_PARTS)
    columns = [own.T for name in bodies for own in (found[name].poses, found[name].velocities)]
    values = np.hstack([log.columns(kept), *columns])[rows]
    name = f"{log.name}-{rows.start}" if rows.start is not None else log.name
    return Episode(episode.scene.with_mocap(frozenset(bodies)), Log(name, log.time[rows], kept + added, values))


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


def segments(episode: Episode, found: Tracks, mobile: Collection[str]) -> Iterator[Episode]:
    """The stretches in which a body moves by itself, or an input may move one of a `mobile` kind."""
    rows, scene = len(episode.since), episode.scene
    moving = {name: _around(track.changes, rows) & ~track.held for name, track in found.items()}
    given = [c for c in episode.log.inputs if c.key not in scene.mocap_inputs and not c.key.endswith(HELD)]
    exposed = [name for name in found if _kind(episode, name) in mobile]
    on = episode.log.columns(tuple(given)).any(axis=1) & bool(exposed)
    active = np.any([_around(np.flatnonzero(on), rows, 3, 6), *moving.values()], axis=0)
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
                yield driven(episode, found, [name for name in found if name not in loose], part)


def _around(marked: Array, rows: int, before: int = _LEAD_IN, after: int = _LEAD_OUT) -> Array:
    mask = np.zeros(rows, bool)
    mask[np.add.outer(marked, np.arange(-before, after)).clip(0, rows - 1)] = True
    return mask


def data_of(episodes: Sequence[Episode], like: Data) -> Data:
    channels = {channel.key: channel for episode in episodes for channel in episode.log.channels}
    given = {key: sigma for key, sigma in like.given_noise.items() if key in channels}
    return replace(like, episodes=tuple(episodes), channels=tuple(channels.values()), given_noise=given)
