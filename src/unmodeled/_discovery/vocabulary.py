"""The effects, directions and signals that a scene and its logs offer to the search."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import mujoco
import numpy as np

from unmodeled._discovery.grammar import directions as d
from unmodeled._discovery.grammar import effects as e
from unmodeled._discovery.grammar.part import Evaluation
from unmodeled._discovery.grammar.shapes import Above, Below, Shape
from unmodeled._discovery.grammar.signals import (
    Ahead,
    Aside,
    Bearing,
    Difference,
    Distance,
    Facing,
    Input,
    Load,
    Receding,
    Signal,
    Spin,
    State,
    Time,
    Touching,
)
from unmodeled._discovery.grammar.subjects import (
    Bodies,
    One,
    Pairs,
    Partner,
    Point,
    Readings,
    Somewhere,
    Subject,
)
from unmodeled._discovery.grammar.welds import Stick
from unmodeled._discovery.track import Tracked
from unmodeled._discovery.words import identifier
from unmodeled._logs.log import EULER, QUATERNION, Channel
from unmodeled._physics import rotations
from unmodeled._physics.catalogue import joint_units, servo_kind
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.kinematics import body_of

_T = TypeVar("_T")
_MOST_PLACES, _MOST_NEIGHBOURS = 6, 6


@dataclass(frozen=True)
class Slot:
    """An effect with all that its terms may be made of.

    `causes` are signals that the effect does not itself move, and so may be remembered: a memory
    of the effect's own result would hand the screen its answer. `plain` ones take no shape.
    `custom` has the user's own shapes.
    """

    effect: e.Effect
    directions: tuple[d.Direction | None, ...]
    causes: tuple[Signal, ...] = ()
    states: tuple[Signal, ...] = ()
    plain: tuple[Signal, ...] = ()
    objects: int = 1
    custom: tuple[type[Shape], ...] = ()

    @property
    def remembers(self) -> bool:
        """A reading with dynamics is a rate. As a stack of lags it would fit, and say nothing."""
        return not isinstance(self.effect, e.Level)


@dataclass(frozen=True)
class Topic:
    """Tracked channels that are explained together, and the slots that can move them."""

    name: str
    channels: tuple[int, ...]
    slots: tuple[Slot, ...]
    direct: bool = False
    moves: bool = False


class Vocabulary:
    def __init__(self, tracked: Tracked, custom: tuple[type[Shape], ...] = ()) -> None:
        self._custom = custom
        self._tracked, self._scene = tracked, tracked.trace.scene
        self._at = Evaluation(tracked.trace, {})
        self._channels = tracked.targets.channels
        inputs = {c: self._input(c) for c in tracked.trace.channels if c.role == "input"}
        self._inputs = {c: s for c, s in inputs.items() if np.abs(self._at(s)).max() > 0}
        self._free_inputs = tuple(s for c, s in self._inputs.items() if not c.source)
        self._readings = {
            c: State(One("reading", c.name), "value", c.unit)
            for c in self._channels
            if c.role == "reading"
        }
        lengths = [
            s for c, s in zip(self._channels, tracked.targets.noise, strict=True) if c.unit == "m"
        ]
        self._blur = 4 * max(lengths, default=1e-4)

    def topics(self) -> list[Topic]:
        found = list(self._reading_topics())
        if moves := tuple(i for i, c in enumerate(self._channels) if c.role != "reading"):
            slots = (*self._body_slots(), *self._joint_slots(), *self._command_slots())
            found.insert(
                0,
                Topic(
                    "",
                    moves,
                    (*slots, *self._parameter_slots(slots), *self._leak_slots(moves)),
                    moves=True,
                ),
            )
        return [
            replace(topic, slots=tuple(replace(s, custom=self._custom) for s in topic.slots))
            for topic in found
        ]

    def welds(self) -> list[Stick]:
        kinds = dict.fromkeys(tuple(map(self._kind, pair)) for pair in self._tracked.meetings)
        return [Stick(a, b) for a, b in kinds]

    def gates(self, weld: Stick) -> list[Signal]:
        """What may keep a weld from holding."""
        model, sim = self._scene.model, self._tracked.trace.sim
        bodies = [body._body for side in (weld.on, weld.to) for body in side.handles(self._at)]
        joints = [n for n in sim._names("joint") if model.joint(n).bodyid[0] in bodies][:2]
        signals: list[Signal] = [*self._free_inputs, *self._readings.values()]
        signals += [
            State(One("joint", n), "vel", joint_units(model, model.joint(n).id)["vel"])
            for n in joints
        ]
        gates: list[Signal] = [kind(signal) for signal in signals for kind in (Below, Above)]
        return [*gates, Above(State(weld.on, "speed", "m/s"))]

    def _leak_slots(self, channels: Sequence[int]) -> Iterator[Slot]:
        for channel in (self._channels[c] for c in channels[:_MOST_NEIGHBOURS]):
            if channel.part not in QUATERNION:
                effect = e.Leak(channel.name, channel.key, channel.unit)
                yield Slot(effect, (None,), tuple(self._inputs.values()), plain=(Time(),))

    def _input(self, channel: Channel) -> Input:
        model = self._scene.model
        servo = channel.source and servo_kind(model, model.actuator(channel.target).id) == "pos"
        return Input(channel.target or channel.name, channel.unit, not servo, not channel.source)

    def _kind(self, body: int) -> Bodies:
        """All of a body's kind, unless they are links of a chain, each with a role of its own."""
        scene, model = self._scene, self._scene.model
        peers = scene.bodies(scene.kind(body))
        apart = len(set(model.body_rootid[peers].tolist())) == len(peers)
        return Bodies((scene.kind(body) if apart else model.body(body).name,))

    def _moving(self) -> list[int]:
        """The bodies that are measured, and the last link of each measured chain."""
        model, scene = self._scene.model, self._scene
        measured = [body_of(scene, channel) for channel in self._channels]
        posed = {b for b, c in zip(measured, self._channels, strict=True) if c.role == "pose"}
        watched = np.isin(model.body_rootid, model.body_rootid[measured]) & scene.moving
        inner = set(model.body_weldid[model.body_parentid[model.body_dofnum > 0]].tolist())
        return [
            body
            for body in np.flatnonzero(watched).tolist()
            if body in posed
            or scene.free_joint(body) is not None
            or (model.body_dofnum[body] and body not in inner)
        ]

    def _axes(self, subject: Subject) -> tuple[int, ...]:
        spread = self._at(subject).std(axis=-1).max(axis=-1)
        blur = 0 if isinstance(subject, Point) else self._blur
        return tuple(np.flatnonzero(spread > max(blur, 0.03 * spread.max())).tolist())

    def _places(self, subject: Subject) -> list[Subject]:
        """The nearest sites and bodies that are no part of the subject, and an unmarked place."""
        model = self._scene.model
        own = {model.body_rootid[body._body] for body in subject.handles(self._at)}
        sites = [
            i for i in range(model.nsite) if model.body_rootid[model.site_bodyid[i]] not in own
        ]
        bodies = [b for b in range(1, model.nbody) if model.body_rootid[b] not in own]
        curves = self._tracked.targets.curves
        seen = [
            body_of(self._scene, c)
            for i, c in enumerate(self._channels)
            if all(log[i] for log in curves)
        ]
        seen = [b for b in self._moving() if model.body_rootid[b] in model.body_rootid[seen]]
        places: list[Subject] = [
            One("site", model.site(i).name) for i in sites if model.site(i).name
        ]
        places += [
            One("body", model.body(b).name)
            for b in bodies
            if b in seen or not self._scene.moving[b]
        ]
        places.sort(key=lambda place: float(self._at(Distance(subject, place)).min()))
        axes = self._axes(subject)
        return [*places[:_MOST_PLACES], *([Somewhere(subject, axes)] if axes else [])]

    def _whereabouts(self, subject: Subject) -> tuple[Signal, ...]:
        if not (axes := self._axes(subject)):
            return ()
        places = self._places(subject)
        found: list[Signal] = [State(subject, "xyz"[axis], "m") for axis in axes]
        found += [State(subject, "speed", "m/s"), *(Distance(subject, place) for place in places)]
        for site in [p for p in places if isinstance(p, One) and p.what == "site"][:2]:
            if self._at(Ahead(subject, site)).std() > self._blur and len(axes) > 1:
                found += [kind(subject, site) for kind in (Ahead, Aside, Bearing)]
        return tuple(found)

    def _body_slots(self) -> Iterator[Slot]:
        scene, bodies = self._scene, self._moving()
        subjects = list(dict.fromkeys(map(self._kind, bodies)))
        free = dict.fromkeys(
            self._kind(b).kinds[0] for b in bodies if scene.free_joint(b) is not None
        )
        subjects += [Bodies(tuple(free))] if len(free) > 1 else []
        causes = (*self._free_inputs, *self._readings.values())
        oriented = [
            b for b in bodies if scene.free_joint(b) is None and scene.model.body_dofnum[b] > 1
        ]
        oriented += [
            body_of(scene, c)
            for c in self._channels
            if c.part[:1] in ("q", "w") or c.part in EULER or c.role == "sensor"
        ]
        for subject in subjects:
            count = len(subject.handles(self._at))
            states: tuple[Signal, ...] = (*self._whereabouts(subject), Time())
            velocity, spin = d.Arrow(subject, "vel"), d.Arrow(subject, "spin")
            turns = any(handle._body in oriented for handle in subject.handles(self._at)) and bool(
                np.abs(self._at(spin)).mean() > 0.05
            )
            own = [d.Arrow(subject, axis) for axis in ("x_axis", "y_axis", "axis")] if turns else []
            axes: list[d.Direction] = [*map(d.Axis, range(3)), *own]
            ways: list[d.Direction] = [velocity, d.Heading(velocity), d.Around(velocity)]
            ways += [d.SpinAcross(subject)] if turns else []
            ways += self._input_vectors(self._free_inputs)
            if len(moving := self._axes(subject)) == 3:
                ways += [d.Across(velocity, d.Axis(i)) for i in range(2)]
            if level := tuple(axis for axis in moving if axis < 2):
                for drive in (None, *self._free_inputs[:2]):
                    flow = d.Flow(subject, level, drive)
                    ways += [d.Quadratic(flow), d.Heading(flow)]
            receding: list[Signal] = []
            if count > 1:
                yield self._between(Pairs(subject.kinds), Partner(Pairs(subject.kinds)), causes)
            for place in self._places(subject):
                away = d.Away(subject, place)
                if isinstance(place, One) and place.what == "site":
                    pointing = self._at(d.Arrow(place, "axis"))
                    axes = [
                        a for a in axes if not np.allclose(np.abs(self._at(a)), np.abs(pointing))
                    ]
                    axes.append(d.Arrow(place, "axis"))
                elif isinstance(place, One) and scene.moving[place.handles(self._at)[0]._body]:
                    if count == 1 and subject.kinds[0] < place.name:
                        yield self._between(subject, place, causes)
                    continue
                ways += [away, d.Heading(away), d.Around(away)]
                receding.append(Receding(subject, place))
            if turns and (normal := self._broad_face(subject)):
                states += tuple(Facing(subject, normal, axis) for axis in axes if axis not in own)
            one_of_many = len(free) > 1 and len(subject.kinds) == 1 and subject.kinds[0] in free
            yield Slot(
                e.Push(subject, None, one_of_many),
                *((*axes, *ways), causes, states, (*self._contact(subject), *receding), count),
            )
            if turns:
                twists = [spin, d.Heading(spin), d.Quadratic(spin), *axes]
                fields = [*map(d.Axis, range(3)), velocity]
                twists += [d.Across(axis, field) for axis in own for field in fields]
                yield Slot(
                    e.Turn(subject), tuple(twists), causes, (*states, Spin(subject)), objects=count
                )

    def _between(self, subject: Subject, other: Subject, causes: tuple[Signal, ...]) -> Slot:
        away, count = d.Away(subject, other), len(subject.handles(self._at))
        ways = away, d.Heading(away), d.Slip(subject, other)
        return Slot(
            e.Push(subject, other), ways, causes, (Distance(subject, other),), objects=count
        )

    def _contact(self, subject: Subject) -> tuple[Signal, ...]:
        """Contact is a signal if it comes and goes."""
        solid = self._scene.model.geom_contype.any()
        return (
            (Touching(subject),) if solid and 0.1 < self._at(Touching(subject)).mean() < 0.8 else ()
        )

    def _parameter_slots(self, forces: Sequence[Slot]) -> Iterator[Slot]:
        """Dry friction and mass may vary. Any other parameter's change is as well said by a force."""
        table = engine_parameters(self._scene)
        for name in (name for name in self._tracked.by_value if name in table):
            known, (element, owner, attribute) = table[name], _split(name)
            if attribute not in ("friction", "frictionloss", "mass") or not known.doubted:
                continue
            subject = One("joint", owner) if element == "joint" else self._kind(known.body)
            like = next(
                (
                    s
                    for s in forces
                    if getattr(s.effect, "on", None) == subject
                    and not getattr(s.effect, "against", None)
                ),
                None,
            )
            if like is None:
                continue
            pattern = f"{element}.{{}}.{attribute}"
            each = {pattern.format(handle.name) for handle in subject.handles(self._at)}
            follows = element != "joint" and each == set(known.members or [name])
            if not follows and (like.objects > 1 or "{}" in name):
                continue
            effect = e.Alter(subject, pattern if follows else name, name, known.prior.unit)
            states = (Time(),) if attribute == "mass" else like.states
            yield Slot(effect, (None,), like.causes, states, objects=like.objects)

    def _broad_face(self, subject: Bodies) -> str:
        """The body's axis along which it is thinnest, if it is a slab. It has most inertia there."""
        model, body = self._scene.model, subject.handles(self._at)[0]._body
        inertia = model.body_inertia[body]
        if np.sort(inertia)[1] > 0.97 * inertia.max():
            return ""
        normal = rotations.rotate(
            model.body_iquat[body][:, None], np.eye(3)[inertia.argmax()][:, None]
        )
        return ("x_axis", "y_axis", "axis")[int(np.abs(normal).argmax())]

    def _joint_slots(self) -> Iterator[Slot]:
        model, sim = self._scene.model, self._tracked.trace.sim
        felt = np.abs(self._tracked.mobility).max(axis=(0, 1)) > 0
        names = [name for name in sim._names("joint") if felt[model.joint(name).dofadr[0]]]
        units = {name: joint_units(model, model.joint(name).id) for name in names}
        states = {
            n: tuple(State(One("joint", n), a, units[n][a]) for a in ("pos", "vel")) for n in names
        }
        for i, name in enumerate(names):
            joint = model.joint(name).id
            drives = [
                signal
                for channel, signal in self._inputs.items()
                if channel.source and model.actuator(channel.target).trnid[0] == joint
            ]
            others = sorted(names[:i] + names[i + 1 :], key=lambda n: abs(names.index(n) - i))
            others = [n for n in others if self._may_be_coupled(joint, model.joint(n).id)][:2]
            alike = [n for n in others if units[n] == units[name]]
            gaps = [
                Difference(a, b)
                for n in alike
                for a, b in zip(states[name], states[n], strict=True)
            ]
            yield Slot(
                e.Drive(One("joint", name), units[name]["effort"]),
                (None,),
                (*self._free_inputs, *drives, *self._readings.values()),
                (*states[name], *gaps[::2], Time()),
                (*gaps[1::2], *(state for other in others for state in states[other])),
            )

    def _may_be_coupled(self, a: int, b: int) -> bool:
        """Slides that carry bodies about a plane are not: forces on the bodies say that better."""
        model, axes = self._scene.model, self._scene.start.xaxis
        slides = model.jnt_type == int(mujoco.mjtJoint.mjJNT_SLIDE)
        trees = model.body_rootid[model.jnt_bodyid]
        planar = any((slides & (trees == trees[joint])).sum() > 1 for joint in (a, b))
        return not (slides[a] and slides[b] and (planar or abs(axes[a] @ axes[b]) < 0.1))

    def _command_slots(self) -> Iterator[Slot]:
        for channel, signal in self._inputs.items():
            if channel.key in self._tracked.by_value:
                yield Slot(e.Command(signal, channel.key), (None,), (signal,))
                causes = (*self._free_inputs, signal, *self._readings.values())
                yield Slot(e.Boost(signal, channel.key), (None,), causes, (Time(),))

    def _input_vectors(self, inputs: Sequence[Input]) -> list[d.Direction]:
        groups = _by_axis({signal.name: signal for signal in inputs})
        return [d.Inputs(identifier(name or "command"), parts) for name, parts in groups.items()]

    def _reading_topics(self) -> Iterator[Topic]:
        index = {channel.key: i for i, channel in enumerate(self._channels)}
        loose = {c.name: One("reading", c.name) for c in self._readings if not c.source}
        points = [Point(name, parts) for name, parts in _by_axis(loose).items() if name]
        done = {reading.name.casefold() for point in points for reading in point.readings}
        for point in points:
            channels = tuple(index[reading.name.casefold()] for reading in point.readings)
            yield Topic(point.name, channels, (self._point_slot(point, points, channels[0]),))
        for channel in self._readings:
            if channel.key in done:
                continue
            subject: Subject = One("reading", channel.name)
            owner = (
                self._kind(self._scene.model.body(channel.target).id) if channel.source else None
            )
            if owner:
                subject = Readings(owner, channel.part)
            keys = [reading._key for reading in subject.handles(self._at)]
            done |= set(keys)
            channels = tuple(index[key] for key in keys if key in index)
            slot = self._reading_slot(channel, subject, owner, keys)
            yield Topic(channel.name, channels, (slot, *self._leak_slots(channels)))
            own = State(subject, "value", channel.unit)
            states, plain = (
                [s for s in part if own not in s.parts] for part in (slot.states, slot.plain)
            )
            states += [
                s
                for s in self._readings.values()
                if s.of.handles(self._at)[0]._key not in keys and s not in slot.causes
            ]
            level = e.Level(subject, channel.unit)
            slot = replace(slot, effect=level, states=tuple(states), plain=tuple(plain))
            yield Topic(channel.name, channels, (slot,), direct=True)

    def _reading_slot(
        self, channel: Channel, subject: Subject, owner: Bodies | None, keys: list[str]
    ) -> Slot:
        own = State(subject, "value", channel.unit)
        others = [s for c, s in self._readings.items() if c.key not in keys][:_MOST_NEIGHBOURS]
        if owner:
            others = [
                State(Readings(owner, c.part), "value", c.unit) if c.target == channel.target else s
                for c, s in self._readings.items()
                if s in others
            ]
        # Between readings in one unit only differences mean anything, as with heat or pressure.
        alike = [peer for peer in others if peer.unit == channel.unit]
        causes = [
            *(peer for peer in others if peer not in alike or not peer.unit),
            *self._inputs.values(),
        ]
        gaps = [
            Difference(own, State(subject, "start", channel.unit)),
            *(Difference(p, own) for p in alike),
        ]
        followed = [
            Difference(s, own) for s in self._inputs.values() if s.unit == channel.unit != ""
        ]
        bodies = (
            [owner]
            if owner
            else [One("body", self._scene.model.body(b).name) for b in self._moving()[:2]]
        )
        model, joints = (
            self._scene.model,
            self._tracked.trace.sim._names("joint")[:_MOST_NEIGHBOURS],
        )
        motion = [
            State(One("joint", name), a, joint_units(model, model.joint(name).id)[a])
            for name in joints
            for a in ("pos", "vel")
        ]
        places = [signal for body in bodies for signal in self._whereabouts(body)]
        touches = [signal for body in bodies for signal in self._contact(body)]
        loads = [Load(touch.of) for touch in touches if isinstance(touch, Touching)]
        states = (own, *gaps, *places, *motion, *touches, *loads)
        effect = e.Rate(subject, channel.unit)
        return Slot(effect, (None,), tuple(causes), states, tuple(followed), len(keys))

    def _point_slot(self, point: Point, points: Sequence[Point], channel: int) -> Slot:
        others = [replace(p, moved=moved) for p in points if p != point for moved in (False, True)]
        places = [
            *others[:_MOST_PLACES],
            *([Somewhere(point, axes)] if (axes := self._axes(point)) else []),
        ]
        ways: list[d.Direction] = [*map(d.Axis, range(len(point.readings)))]
        ways += self._input_vectors(list(self._inputs.values()))
        for away in (d.Away(point, place) for place in places):
            ways += [away, d.Heading(away), d.Around(away)]
        states = (
            *(Distance(point, place) for place in places),
            *(State(reading, "value") for reading in point.readings),
        )
        effect = e.Move(point, self._channels[channel].unit)
        return Slot(effect, tuple(ways), tuple(self._inputs.values()), states)


def _split(name: str) -> tuple[str, str, str]:
    element, _, rest = name.partition(".")
    return element, *rest.rpartition(".")[::2]


def _by_axis(named: dict[str, _T]) -> dict[str, tuple[_T, ...]]:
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
