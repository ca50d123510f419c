"""Finding faults of the sensors in what a fit leaves, and undoing them for the screen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discovery.candidate import Candidate
from unmodeled._discovery.grammar.faults import Biased, Fault, Late, Scaled, Sluggish
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.judge import Judge
from unmodeled._inference.data import Data, Episode
from unmodeled._inference.linear import Linearised, Steps
from unmodeled._inference.problem import Fit
from unmodeled._logs.log import EULER, QUATERNION, Channel
from unmodeled._types import Array

TOPIC = "(sensors)"
_MOST_FAULTS = 3


def suspect_sensors(judge: Judge, least_share: float) -> bool:
    """Add each fault that promises to remove this share of the misfit, if the engine agrees."""
    before = judge.best
    for _ in range(_MOST_FAULTS):
        best = judge.best
        if best.white or best.fit.misfit.failed or judge.setup.budget.exhausted:
            break
        known = best.sketches.get(TOPIC, Sketch())
        options = [
            {**best.sketches, TOPIC: with_fault(known, fault, knob)}
            for share, fault, knob in _promising(best.fit)
            if share > least_share and Term(fault) not in known.terms
        ]
        if not judge.hear_all(options[:3], most=2):
            break
        if not _has_delivered(judge.best, best, least_share):
            judge.best = best
            break
    return judge.best is not before


def _has_delivered(new: Candidate, old: Candidate, least_share: float) -> bool:
    """A false fault would mislead all that follows, so a narrow win is not enough."""
    faults = new.sketches[TOPIC].settings.items()
    if not all(isinstance(f, Fault) and f.is_believable(knob) for f, (knob,) in faults):
        return False
    after, before = (c.fit.misfit.beyond_noise for c in (new, old))
    return new.white or after < (1 - least_share) * before


def without_faults(judge: Judge) -> None:
    """Try the best candidate with each of its faults left out."""
    for term in judge.best.sketches.get(TOPIC, Sketch()).terms:
        sketches = judge.best.sketches
        known, rest = sketches.pop(TOPIC), Sketch()
        for fault, (knob,) in known.settings.items():
            if isinstance(fault, Fault) and fault != term.effect:
                rest = with_fault(rest, fault, knob)
        judge.hear_all([{**sketches, TOPIC: rest} if rest.terms else sketches], most=1)


def with_fault(sketch: Sketch, fault: Fault, knob: float) -> Sketch:
    coefficients = {**sketch.coefficients, Term(fault): np.ones(1)}
    return Sketch(tuple(coefficients), {**sketch.settings, fault: (knob,)}, coefficients)


def undone(data: Data, sketch: Sketch) -> Data:
    """The logs as sound sensors would have given them."""

    def mended(episode: Episode) -> Episode:
        values = episode.log.values.copy()
        for fault, (knob,) in sketch.settings.items():
            assert isinstance(fault, Fault)
            for i, channel in enumerate(episode.log.channels):
                if channel.name in fault.channels:
                    values[:, i] = fault.undone(episode.since, values[:, i], knob)
        return replace(episode, log=replace(episode.log, values=values))

    return replace(data, episodes=tuple(map(mended, data.episodes))) if sketch.terms else data


def _faults(data: Data) -> Iterator[Fault]:
    groups: dict[object, list[Channel]] = {"all": list(data.measured)}
    for channel in data.measured:
        for key in ((channel.source, channel.target or channel.key), channel.role, channel.part):
            groups.setdefault(key, []).append(channel)
    seconds = round(max(episode.log.seconds for episode in data.episodes), 3)
    sizes = dict(zip(data.measured, data.ranges.tolist(), strict=True))
    for group in dict.fromkeys([*map(tuple, groups.values()), *((c,) for c in data.measured)]):
        names, size = (
            tuple(c.name for c in group),
            float(f"{max(map(sizes.__getitem__, group)):.2g}"),
        )
        turns = any(c.role == "pose" and c.part in (*EULER, *QUATERNION) for c in group)
        # With nothing to be late for, a delay only stands in for the start.
        timed = any(_has_a_clock(episode, group) for episode in data.episodes)
        if timed and (len(group) > 1 or not turns):
            yield from (kind(names, "", seconds) for kind in (Late, Sluggish))
        if not turns and size and len({c.unit for c in group}) == 1:
            yield Scaled(names, "", 0.0)
            yield from [Biased(names, group[0].unit, size)] * (len(group) == 1)


def _has_a_clock(episode: Episode, group: Sequence[Channel]) -> bool:
    """Whether a log has a changing input, or channels both in a group and outside it."""
    inside = [channel in group for channel in episode.channels]
    changes = np.ptp(episode.log.columns(episode.log.inputs), axis=0).any()
    return any(inside) and bool(changes or not all(inside))


def _promising(fit: Fit) -> list[tuple[float, Fault, float]]:
    """The share of the misfit that each fault should remove, and its knob, the best first."""
    data, replay = fit.misfit.data, fit.problem.replay
    if min(len(episode.since) for episode in data.episodes) < 2:
        return []
    faults, values = list(_faults(data)), fit.problem.values(fit.point[None])
    paths = replay.run([(values, offsets[None]) for offsets in fit.starts])
    slopes = [
        _slopes(e, path[..., 0], faults) for e, path in zip(data.episodes, paths, strict=True)
    ]
    changes, shares = Linearised(fit, Steps.first(fit)).gains(slopes)
    found = []
    for fault, change, share in zip(faults, changes.tolist(), shares.tolist(), strict=True):
        knob = fault.sound + change
        if fault.is_believable(knob):
            # Of faults that promise alike, the one that takes in more channels is likelier.
            found.append((share * (1 + 0.01 * len(fault.channels)), fault, knob))
    return sorted(found, key=lambda each: -each[0])


def _slopes(episode: Episode, path: Array, faults: Sequence[Fault]) -> Array:
    path, angles = path.copy(), episode.comparison.angles
    path[angles] = np.unwrap(path[angles], axis=1)
    slopes = np.zeros((*path.shape, len(faults)))
    for k, fault in enumerate(faults):
        for i, channel in enumerate(episode.channels):
            if channel.name in fault.channels:
                slopes[i, :, k] = fault.slope(episode.since, path[i])
    return np.nan_to_num(slopes)
