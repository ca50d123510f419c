"""What is measured, what is commanded, and where things are."""

import re
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from unmodeled._discovery.grammar import directions as d
from unmodeled._discovery.grammar.part import Evaluation
from unmodeled._discovery.grammar.signals import Blend, Input, Signal, State
from unmodeled._discovery.grammar.spatial import Ahead, Aside, Bearing, Distance, Touching
from unmodeled._discovery.grammar.subjects import (
    Bodies,
    One,
    Point,
    Somewhere,
    Subject,
)
from unmodeled._discovery.track import Tracked
from unmodeled._discovery.words import identifier
from unmodeled._logs.log import Channel
from unmodeled._physics.catalogue import servo_kind
from unmodeled._physics.scene import Scene
from unmodeled._simulate.kinematics import body_of

_T = TypeVar("_T")
MOST_PLACES, MOST_NEIGHBOURS = 6, 6


class Survey:
    def __init__(self, tracked: Tracked) -> None:
        self.tracked, self.scene = tracked, tracked.trace.scene
        self.at = Evaluation(tracked.trace, {})
        self.channels = tracked.targets.channels
        inputs = {c: input_of(self.scene, c) for c in tracked.trace.channels if c.role == "input"}
        self.inputs = {c: s for c, s in inputs.items() if np.abs(self.at(s)).max() > 0}
        self.free_inputs = tuple(s for c, s in self.inputs.items() if not c.source)
        self.readings = {
            c: State(One("reading", c.name), "value", c.unit)
            for c in self.channels
            if c.role == "reading"
        }
        lengths = [
            s for c, s in zip(self.channels, tracked.targets.noise, strict=True) if c.unit == "m"
        ]
        self.blur = 4 * max(lengths, default=1e-4)

    def kind(self, body: int) -> Bodies:
        """All of a body's kind, unless they are links of a chain, each with a role of its own."""
        scene, model = self.scene, self.scene.model
        peers = scene.bodies(scene.kind(body))
        apart = len(set(model.body_rootid[peers].tolist())) == len(peers)
        return Bodies((scene.kind(body) if apart else model.body(body).name,))

    def moving(self) -> list[int]:
        """The bodies that are measured, and the last link of each measured chain."""
        model, scene = self.scene.model, self.scene
        measured = [body_of(scene, channel) for channel in self.channels]
        posed = {b for b, c in zip(measured, self.channels, strict=True) if c.role == "pose"}
        watched = np.isin(model.body_rootid, model.body_rootid[measured]) & scene.moving
        inner = set(model.body_weldid[model.body_parentid[model.body_dofnum > 0]].tolist())
        return [
            body
            for body in np.flatnonzero(watched).tolist()
            if body in posed
            or scene.free_joint(body) is not None
            or (model.body_dofnum[body] and body not in inner)
        ]

    def axes(self, subject: Subject) -> tuple[int, ...]:
        spread = self.at(subject).std(axis=-1).max(axis=-1)
        blur = 0 if isinstance(subject, Point) else self.blur
        return tuple(np.flatnonzero(spread > max(blur, 0.03 * spread.max())).tolist())

    def places(self, subject: Subject) -> list[Subject]:
        """The nearest sites and bodies that are no part of the subject, and an unmarked place."""
        model = self.scene.model
        own = {model.body_rootid[body._body] for body in subject.handles(self.at)}
        sites = [
            i for i in range(model.nsite) if model.body_rootid[model.site_bodyid[i]] not in own
        ]
        bodies = [b for b in range(1, model.nbody) if model.body_rootid[b] not in own]
        curves = self.tracked.targets.curves
        seen = [
            body_of(self.scene, c)
            for i, c in enumerate(self.channels)
            if all(log[i] for log in curves)
        ]
        seen = [b for b in self.moving() if model.body_rootid[b] in model.body_rootid[seen]]
        places: list[Subject] = [
            One("site", model.site(i).name) for i in sites if model.site(i).name
        ]
        places += [
            One("body", model.body(b).name) for b in bodies if b in seen or not self.scene.moving[b]
        ]
        places.sort(key=lambda place: float(self.at(Distance(subject, place)).min()))
        axes = self.axes(subject)
        # In three dimensions, what matters may be an upright line.
        unmarked = [Somewhere(subject, own) for own in dict.fromkeys([axes, axes[:2]]) if own]
        return [*places[:MOST_PLACES], *unmarked]

    def whereabouts(self, subject: Subject) -> tuple[Signal, ...]:
        if not (axes := self.axes(subject)):
            return ()
        places = self.places(subject)
        found: list[Signal] = [State(subject, "xyz"[axis], "m") for axis in axes]
        found += [State(subject, "speed", "m/s"), *(Distance(subject, place) for place in places)]
        for site in [p for p in places if isinstance(p, One) and p.what == "site"][:2]:
            if self.at(Ahead(subject, site)).std() > self.blur and len(axes) > 1:
                about = [kind(subject, site) for kind in (Ahead, Aside, Bearing)]
                found += [signal for signal in about if not self._repeats(signal, found)]
        return tuple(found)

    def _repeats(self, signal: Signal, known: Sequence[Signal]) -> bool:
        """Whether a signal is lost in the noise, or all but a multiple of one that is known."""
        values = [self.at(each).ravel() for each in (signal, *known) if not each.tunable]
        with np.errstate(all="ignore"):
            alike = np.abs(np.corrcoef(values)[0, 1:]) > 0.998
        return bool(alike.any() or (signal.unit == "m" and values[0].std() < self.blur))

    def contact(self, subject: Subject) -> tuple[Signal, ...]:
        """Contact is a signal if it comes and goes."""
        solid = self.scene.model.geom_contype.any()
        return (
            (Touching(subject),) if solid and 0.1 < self.at(Touching(subject)).mean() < 0.8 else ()
        )

    def blends(self) -> tuple[Blend, ...]:
        """Where several free inputs are only ever on or off, and some have been on together."""
        on = {s: self.at(s) for s in self.free_inputs if np.isin(self.at(s), (0, 1)).all()}
        if len(on) < 2 or np.sum(list(on.values()), axis=0).max() < 2:
            return ()
        inputs = (c for c in self.tracked.trace.channels if c.role == "input" and not c.source)
        idle = tuple(c.name for c in inputs if c not in self.inputs)
        return (Blend(tuple(on), idle),)

    def input_vectors(self, inputs: Sequence[Input]) -> list[d.Direction]:
        groups = by_axis({signal.name: signal for signal in inputs})
        return [d.Inputs(identifier(name or "command"), parts) for name, parts in groups.items()]


def input_of(scene: Scene, channel: Channel) -> Input:
    model = scene.model
    servo = channel.source and servo_kind(model, model.actuator(channel.target).id) == "pos"
    return Input(channel.target or channel.name, channel.unit, not servo, not channel.source)


def by_axis(named: dict[str, _T]) -> dict[str, tuple[_T, ...]]:
    """Group names that differ only in a last x, y and perhaps z."""
    groups: dict[str, dict[str, _T]] = {}
    for name, thing in named.items():
        if found := re.fullmatch(r"(.*?)[\s._]?([xyz])", name, re.IGNORECASE):
            groups.setdefault(found[1], {})[found[2].lower()] = thing
    return {
        name: tuple(parts[axis] for axis in "xyz" if axis in parts)
        for name, parts in groups.items()
        if "x" in parts and "y" in parts
    }
