"""A model as a linear one about a path of states, from each row to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmodeled._estimate.filtering.contacts import projections
from unmodeled._estimate.filtering.observer import Observer, Section
from unmodeled._estimate.filtering.states import noise_sources, start_variances
from unmodeled._simulate.sensitivity import engine_probes
from unmodeled._types import Array

# A nudge is this share of how far its number moves along the path, and at least the second.
_NUDGE, _LEAST_NUDGE = 1e-3, 1e-5
_NEGLIGIBLE = 1e-7


class BlownUpError(ArithmeticError):
    """A simulation did not last from one row to the next."""


@dataclass(frozen=True, eq=False)
class Linearisation:
    """In the terms of `kalman`, with slopes that were taken along `paths`, one for each section.

    `G` has the process noise's `sources`, and `start` (episodes, n) the variances of each start.
    `by_drift` (rows, n, probes) and `by_offset` are what each probe adds to a row. `noticed` has
    the variance of each source that shows as much as the sensors' noise within two rows.
    """

    observer: Observer
    paths: Sequence[Array]
    drift: Array
    offset: Array
    by_drift: Array
    by_offset: Array
    A: Array
    C: Array
    sources: Sequence[str]
    G: Array
    start: Array
    noticed: Array


def linearise(
    observer: Observer,
    values: Mapping[str, float],
    paths: Sequence[Array],
    *,
    forces: Mapping[str, float] = {},
    others: Mapping[str, float] = {},
    like: Linearisation | None = None,
) -> Linearisation:
    """Numbers that `paths` leave as NaN go as the model takes them. Raises BlownUpError.

    The probes are other values of parameters: first some that only add `forces`, and then
    `others`. With `like`, its slopes serve, and only the drifts and offsets are new.
    """
    (rows, m), sections = observer.shape, observer.sections
    n = max(len(s.coordinates.active) for s in sections)
    ends = np.cumsum([1, 0 if like else n, len(forces) + len(others)])
    drifts, offsets = np.zeros((rows, n, ends[-1])), np.zeros((rows, m, ends[-1]))
    paths = list(paths)
    for i, section in enumerate(sections):
        size = len(section.coordinates.active)
        trials = np.r_[: min(1 + size, ends[1]), ends[1] : ends[2]]
        paths[i], drift, offset = _of_section(section, values, paths[i], forces, others, not like)
        drifts[np.ix_(section.rows, np.arange(size), trials)] = drift
        offsets[np.ix_(section.rows, section.columns, trials)] = offset
    drifts[observer.edges[:-1], :, 1:] = 0
    (drift, A, by_drift), (offset, C, by_offset) = (
        [part.copy() for part in np.split(table, ends[:2], axis=2)] for table in (drifts, offsets)
    )
    del drifts, offsets
    rest = (
        (like.A, like.C, like.sources, like.G, like.start, like.noticed)
        if like
        else (A, C, *_noise(observer, paths, A, C))
    )
    return Linearisation(observer, paths, drift[..., 0], offset[..., 0], by_drift, by_offset, *rest)


def _noise(
    observer: Observer, paths: Sequence[Array], A: Array, C: Array
) -> tuple[list[str], Array, Array, Array]:
    rows, _, n = C.shape
    sources, start = dict[str, Array](), np.zeros((len(observer.data.episodes), n))
    for s, path in zip(observer.sections, paths, strict=True):
        size, intervals = len(s.coordinates.active), observer.intervals[s.rows]
        shown = np.asarray(C[s.rows].any(axis=(0, 1)))
        loose = ~_resting(observer, s)
        for name, change in noise_sources(s.system, s.coordinates, path, intervals, shown).items():
            change *= loose
            sources.setdefault(name, np.zeros((rows, n)))[s.rows, :size] = change
        for i in s.episodes:
            start[i, :size] = start_variances(s.system, s.coordinates, observer.data.starts[i])
    G = np.reshape([*sources.values()], (len(sources), rows, n)).swapaxes(0, 1)
    at = np.unique(np.linspace(0, max(rows - 2, 0), 200).astype(int))
    later, scale = np.minimum(at + 1, rows - 1), observer.data.noise[:, None]
    effects = C[at] @ G[at].mT, C[later] @ A[later] @ G[at].mT
    seen = sum(((effect / scale) ** 2).sum(axis=1).mean(axis=0) for effect in effects)
    noticed = np.divide(1, seen, out=np.zeros(len(sources)), where=seen > 1e-30)
    return list(sources), np.ascontiguousarray(G), start, noticed


def _resting(observer: Observer, section: Section) -> Array:
    """(rows, active). Process noise would lift a body off the ground there, and seem a force."""
    episodes, since = observer.data.episodes, observer.split(observer.since)
    dofs = np.concatenate([episodes[i].resting(since[i]) for i in section.episodes])
    active = section.coordinates.active
    return np.pad(np.tile(dofs, 2), ((0, 0), (0, active.max(initial=0) + 1)))[:, active]


def _of_section(
    section: Section,
    values: Mapping[str, float],
    path: Array,
    forces: Mapping[str, float],
    others: Mapping[str, float],
    slopes: bool,
) -> tuple[Array, Array, Array]:
    """The whole path, and its drifts and offsets: its own, their slopes, and each probe's."""
    coordinates, size = section.coordinates, len(section.coordinates.active)
    estimated = coordinates.places(np.ones(size, bool))
    if np.isnan(path := np.where(estimated, path, np.nan))[:, estimated].any():
        path = np.where(np.isnan(path) & estimated, _probe(section, values, path)[0], path)
    touches = section.system.scene.touches
    rough = touches and bool(
        others and len(_contacts(section, _probe(section, values, path)[0])[0])
    )
    states, drifts, offsets = _probe(section, values, path, others, rough=rough)
    path = np.where(estimated, path, states)
    if not (slopes or forces):
        return path, drifts, offsets
    steps = np.abs(coordinates.change(path[1:], path[:-1])).max(axis=0, initial=0)
    reach = np.minimum(np.ptp(coordinates.change(path, path[:1]), axis=0), 30 * steps)
    unknown = section.system.program.unknown_starts
    for at, (_, name, _) in enumerate(coordinates.numbers, size - len(coordinates.numbers)):
        reach[at] = max(reach[at], unknown[name].spread if name in unknown else 0)
    nudges = np.diag(sizes := np.maximum(_NUDGE * reach, _LEAST_NUDGE))[: size * slopes]
    moves, shows = (table[..., 1:] for table in _probe(section, values, path, forces, nudges)[1:])
    if touches:
        _hold(section, states, moves, nudges)
    moves[np.abs(moves) < _NEGLIGIBLE * sizes[:, None]] = 0
    for table in (moves, shows):
        table[..., : len(nudges)] /= sizes[: len(nudges)]
    parts = (
        (own[..., :1], more, own[..., 1:]) for own, more in ((drifts, moves), (offsets, shows))
    )
    return path, *(np.concatenate(each, axis=2) for each in parts)  # type: ignore[return-value]


def _probe(
    section: Section,
    values: Mapping[str, float],
    path: Array,
    probes: Mapping[str, float] = {},
    nudges: Array | None = None,
    *,
    rough: bool = False,
) -> tuple[Array, Array, Array]:
    """Where each row leads to, with its drifts and offsets: plain, and what each trial adds.

    The trials are the `nudges`, under which contacts have no force, and then the `probes`. They
    follow the chain rule where that is cheaper, unless the ground is `rough`. One that fails adds
    nothing.
    """
    first, coordinates = 1 + (0 if nudges is None else len(nudges)), section.coordinates
    trials, varied = first + len(probes), dict[str, float | Array](values)
    for at, (name, value) in enumerate(probes.items(), first):
        varied[name] = np.where(np.arange(trials) == at, value, values[name])
    sim, nudging = section.simulator(varied, trials), dict[str, Any]()
    if nudges is not None:
        sim.engine.let_through()
        each = np.pad(nudges, ((1, len(probes)), (0, 0)))
        nudging = {"nudges": np.tile(each, (len(section.episodes), 1))}
    steps = engine_probes(section.system, len(probes.keys() & sim.engine.values))
    block = section.block * (not rough and 0 < steps < section.block * (trials / 2 - 2))
    errors, course = section.run(sim, block, path=path, keeps_states=True, **nudging)
    if np.isinf(errors[..., 0]).any():
        raise BlownUpError
    states = section.states(course, 1 if block else trials)
    drifts = coordinates.change(states, path[:, None]).transpose(0, 2, 1)
    if block:
        drifts = np.concatenate([drifts, drifts + course.differences], axis=2)
    drifts[..., np.isinf(errors).any(axis=(0, 1))] = np.nan
    for table in (drifts, errors):
        table[..., 1:] -= table[..., :1]
        np.nan_to_num(table, copy=False, posinf=0, neginf=0)
    return states[:, 0], drifts, errors


def _contacts(section: Section, states: Array) -> tuple[Array, Array, Array]:
    scene, active = section.system.scene, section.coordinates.active
    start, dofs = scene.start, active[active < scene.model.nv]
    mocap = np.tile(
        np.concatenate([start.mocap_pos.ravel(), start.mocap_quat.ravel()]), (len(states), 1)
    )
    for channel, column in zip(section.system.inputs, section.inputs_at_rows.T, strict=True):
        if channel.key in scene.mocap_inputs:
            field, at = scene.mocap_inputs[channel.key]
            mocap[:, at + start.mocap_pos.size * (field == "mocap_quat")] = column
    return projections(scene, states, mocap, dofs)


def _hold(section: Section, states: Array, moves: Array, nudges: Array) -> None:
    """Take from some changes (rows, n, k) what the contacts at these states would not allow."""
    rows, placing, moving = _contacts(section, states)
    q, v = slice(count := placing.shape[1]), slice(count, 2 * count)
    before = np.pad(nudges.T[q], ((0, 0), (0, moves.shape[2] - len(nudges))))
    moves[rows, q] = placing @ before + moving @ (moves[rows, q] - before)
    moves[rows, v] = moving @ moves[rows, v]
