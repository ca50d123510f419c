"""A goal and what must hold on the way, tied to channels, and how well a future meets them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._estimate.posterior.belief import Belief
from unmodeled._logs.log import Channel
from unmodeled._logs.roles import resolve
from unmodeled._logs.spelling import intended, nearest
from unmodeled._physics.scene import Scene
from unmodeled._planning.goals.goal import Predicate
from unmodeled._planning.goals.terms import AllOf, Claim, Inequality
from unmodeled._types import Array

# Margins are in units of how much a channel varies. Room beyond `_AMPLE` earns nothing more.
_SLIM, _AMPLE = 0.002, 0.3
_WORST = 1e6


@dataclass(frozen=True, eq=False)
class Aim:
    """`channels` has what each name in the conditions means.

    Methods take futures as (channels, instants, ...), and give one value for each future.
    """

    goal: Predicate | None
    keep: Predicate | None
    channels: Mapping[str, Channel]
    scales: Mapping[str, float] = field(default_factory=dict)

    def scaled_to(self, seen: Array) -> "Aim":
        """The same aim, with margins measured against the variation in these futures."""
        scales = {}
        for name, values in zip(self.channels, seen, strict=True):
            finite = values[np.isfinite(values)]
            spread = np.ptp(np.quantile(finite, [0.05, 0.95])) / 2 if len(finite) else 0.0
            spread = max(float(spread), self.scales.get(name, 0.0))
            scales[name] = spread if spread > 1e-6 else 1.0
        return replace(self, scales=scales)

    def reached(self, seen: Array) -> Array:
        held = self.goal.holds(self._named(seen[:, -1])) if self.goal else True
        return np.asarray(held & ~np.isnan(seen[:, -1]).any(axis=0))

    def kept(self, seen: Array) -> Array:
        """Whether `keep` holds at each instant."""
        held = self.keep.holds(self._named(seen)) if self.keep else True
        return np.broadcast_to(held, seen.shape[1:])

    def met(self, seen: Array) -> Array:
        return self.reached(seen) & self.kept(seen).all(axis=0)

    def score(self, seen: Array) -> Array:
        """From 0 to 1 by the room to spare where all is met, and otherwise below -1."""
        assert self.goal, "only a goal can be scored"
        last, shape = self._named(seen[:, -1]), seen.shape[1:]
        short = self.goal.shortfall(last, self.scales)
        room = _room(self.goal._claim, last, self.scales)
        if self.keep:
            always = self._named(seen)
            lapses = np.broadcast_to(self.keep.shortfall(always, self.scales), shape)
            short = short + 2 * (lapses.max(axis=0) + lapses.mean(axis=0))
            spare = np.broadcast_to(_room(self.keep._claim, always, self.scales), shape)
            room = (room + spare.min(axis=0)) / 2
        return np.where(self.met(seen), room, -1 - np.log1p(np.fmin(short, _WORST)))

    def danger(self, seen: Array, deviations: float) -> Array:
        """How far `keep` is from holding with `deviations` of the draws, the last axis, to spare.

        A start that is nearer than that to the edge is asked only not to get much nearer.
        """
        if not self.keep:
            return np.zeros(seen.shape[2:-1])
        margin = np.broadcast_to(self.keep.margin(self._named(seen), self.scales), seen.shape[1:])
        margin = np.nan_to_num(margin, nan=-_WORST).clip(-_WORST, _WORST)
        mean, sd = margin.mean(axis=-1), margin.std(axis=-1)
        wanted = np.clip(0.8 * mean[0] / (sd[0] + 1e-12), 0, deviations)
        short = np.maximum(wanted * sd - mean, 0)
        return short.max(axis=0) + short.mean(axis=0) + 1e-9 * (mean <= 0).any(axis=0)

    def _named(self, seen: Array) -> dict[str, Array]:
        return dict(zip(self.channels, seen, strict=True))


def aim_at(
    goal: Predicate | None,
    keep: Predicate | None,
    belief: Belief,
    scene: Scene,
    known: Sequence[Channel],
) -> Aim:
    """`known` has the channels that the model predicts or takes as inputs in this scene."""
    channels = {
        name: channel_named(name, flag, scene, known)
        for flag, condition in (("--goal", goal), ("--keep", keep))
        for name in (condition.names if condition else ())
    }
    scales = {}
    for name, channel in channels.items():
        # Facts are borrowed from the same quantity on another object, and from nothing less alike.
        alike = any((c.role, c.part) == (channel.role, channel.part) for c in belief.channels)
        facts = belief.facts_for(channel) if alike else None
        scales[name] = (facts.high - facts.low) / 4 if facts else 0.0
    return Aim(goal, keep, channels, scales)


def channel_named(name: str, flag: str, scene: Scene, known: Sequence[Channel]) -> Channel:
    for channel in known:
        if channel.name.casefold() == name.casefold():
            return channel
    try:
        found = resolve(name, scene.names)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
    if found and (found.role != "reading" or _is_predicted(found, scene, known)):
        return found
    names = [channel.name for channel in known]
    near = (intended(name, scene.names) if scene.names else None) or nearest(name, names)
    hint = f"Did you mean {near!r}?" if near else choices(name, names, "model's channels")
    others = " Any pose, joint or sensor of the scene will also do." * (scene.present and not near)
    raise InputError(f"{flag}: there is no channel {name!r}. {hint}{others}")


def _is_predicted(reading: Channel, scene: Scene, known: Sequence[Channel]) -> bool:
    """Whether the model has this reading for another object of the same kind."""
    kinds = {
        scene.kind(scene.model.body(c.target).id)
        for c in known
        if c.role == "reading" and c.part == reading.part
    }
    return scene.kind(scene.model.body(reading.target).id) in kinds


def _room(claim: Claim, values: Mapping[str, Array], scales: Mapping[str, float]) -> Array:
    """Every comparison adds its own room, so that a tight one does not hide the others' centres."""
    if isinstance(claim, Inequality):
        margin = np.clip(claim.margin(values, scales), 0, _AMPLE)
        return np.log1p(margin / _SLIM) / np.log1p(_AMPLE / _SLIM)
    rooms = np.broadcast_arrays(*(_room(part, values, scales) for part in claim.claims))
    return np.mean(rooms, axis=0) if isinstance(claim, AllOf) else np.max(rooms, axis=0)
