"""What may change a reading, or what a channel reports."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from unmodeled._discovery.grammar import directions as d
from unmodeled._discovery.grammar import effects as e
from unmodeled._discovery.grammar.signals import Difference, State, Time
from unmodeled._discovery.grammar.spatial import Distance, Load, Touching
from unmodeled._discovery.grammar.subjects import (
    Bodies,
    Kin,
    One,
    Point,
    Readings,
    Somewhere,
    Subject,
)
from unmodeled._discovery.vocabulary.slot import Slot, Topic
from unmodeled._discovery.vocabulary.survey import MOST_NEIGHBOURS, MOST_PLACES, Survey, by_axis
from unmodeled._logs.log import QUATERNION, Channel
from unmodeled._physics.catalogue import joint_units
from unmodeled._physics.scene import stem

_MOST_KIN = 4


def reading_topics(survey: Survey) -> Iterator[Topic]:
    index = {channel.key: i for i, channel in enumerate(survey.channels)}
    loose = {c.name: One("reading", c.name) for c in survey.readings if not c.source}
    points = [Point(name, parts) for name, parts in by_axis(loose).items() if name]
    done = {reading.name.casefold() for point in points for reading in point.readings}
    for point in points:
        channels = tuple(index[reading.name.casefold()] for reading in point.readings)
        yield Topic(point.name, channels, (_point_slot(survey, point, points, channels[0]),))
    for channel in survey.readings:
        if channel.key in done:
            continue
        subject: Subject = One("reading", channel.name)
        owner = survey.kind(survey.scene.model.body(channel.target).id) if channel.source else None
        if owner:
            subject = Readings(owner, channel.part)
        keys = [reading._key for reading in subject.handles(survey.at)]
        done |= set(keys)
        channels = tuple(index[key] for key in keys if key in index)
        slot = _reading_slot(survey, channel, subject, owner, keys)
        yield Topic(channel.name, channels, (slot, *leak_slots(survey, channels)))
        own = State(subject, "value", channel.unit)
        states, plain = (
            [s for s in part if own not in s.parts] for part in (slot.states, slot.plain)
        )
        states += [
            s
            for s in survey.readings.values()
            if s.of.handles(survey.at)[0]._key not in keys and s not in slot.causes
        ]
        level = e.Level(subject, channel.unit)
        slot = replace(slot, effect=level, states=tuple(states), plain=tuple(plain))
        yield Topic(channel.name, channels, (slot,), direct=True)


def _reading_slot(
    survey: Survey, channel: Channel, subject: Subject, owner: Bodies | None, keys: list[str]
) -> Slot:
    own = State(subject, "value", channel.unit)
    others = [s for c, s in survey.readings.items() if c.key not in keys][:MOST_NEIGHBOURS]
    if owner:
        others = [
            State(Readings(owner, c.part), "value", c.unit) if c.target == channel.target else s
            for c, s in survey.readings.items()
            if s in others
        ]
    # Between readings in one unit only differences mean anything, as with heat or pressure.
    alike = [peer for peer in others if peer.unit == channel.unit]
    causes = [
        *(peer for peer in others if peer not in alike or not peer.unit),
        *survey.inputs.values(),
    ]
    gaps = [
        Difference(own, State(subject, "start", channel.unit)),
        *(Difference(p, own) for p in alike),
    ]
    followed = [Difference(s, own) for s in survey.inputs.values() if s.unit == channel.unit != ""]
    bodies = (
        [owner]
        if owner
        else [One("body", survey.scene.model.body(b).name) for b in survey.moving()[:2]]
    )
    model, joints = (
        survey.scene.model,
        survey.tracked.trace.sim._names("joint")[:MOST_NEIGHBOURS],
    )
    motion = [
        State(One("joint", name), a, joint_units(model, model.joint(name).id)[a])
        for name in joints
        for a in ("pos", "vel")
    ]
    places = [signal for body in bodies for signal in survey.whereabouts(body)]
    touches = [signal for body in bodies for signal in survey.contact(body)]
    loads = [Load(touch.of) for touch in touches if isinstance(touch, Touching)]
    states = (own, *gaps, *places, *motion, *touches, *loads)
    effect = e.Rate(subject, channel.unit)
    return Slot(effect, (None,), tuple(causes), states, tuple(followed), len(keys))


def _point_slot(survey: Survey, point: Point, points: Sequence[Point], channel: int) -> Slot:
    others = [replace(p, moved=moved) for p in points if p != point for moved in (False, True)]
    places = [
        *others[:MOST_PLACES],
        *([Somewhere(point, axes)] if (axes := survey.axes(point)) else []),
    ]
    ways: list[d.Direction] = [*map(d.Axis, range(len(point.readings)))]
    ways += survey.input_vectors(list(survey.inputs.values()))
    for away in (d.Away(point, place) for place in places):
        ways += [away, d.Heading(away), d.Around(away)]
    states = (
        *(Distance(point, place) for place in places),
        *(State(reading, "value") for reading in point.readings),
    )
    effect = e.Move(point, survey.channels[channel].unit)
    return Slot(effect, tuple(ways), tuple(survey.inputs.values()), states)


def leak_slots(survey: Survey, channels: Sequence[int]) -> Iterator[Slot]:
    for channel in (survey.channels[c] for c in channels[:MOST_NEIGHBOURS]):
        if channel.part not in QUATERNION:
            effect = e.Leak(channel.name, channel.key, channel.unit)
            yield Slot(effect, (None,), tuple(survey.inputs.values()), plain=(Time(),))


def kin_topics(survey: Survey, topics: Sequence[Topic]) -> Iterator[tuple[Topic, list[str]]]:
    """Each kind of reading as one topic, with the names of those that it would replace."""
    rates = {topic.name: topic for topic in topics if not topic.direct}
    kinds: dict[tuple[str, str], list[Channel]] = {}
    for channel in (c for c in survey.readings if not c.source and c.name in rates):
        kinds.setdefault((stem(channel.name), channel.unit), []).append(channel)
    for (kind, unit), channels in kinds.items():
        names, inputs = [c.name for c in channels], tuple(survey.inputs.values())
        if not 1 < len(names) <= _MOST_KIN:
            continue
        kin = Kin((kind,), tuple(names))
        own = State(kin, "value", unit)
        states = own, Difference(own, State(kin, "start", unit))
        slots = [Slot(e.Rate(kin, unit), (None,), inputs, states, objects=len(names))]
        for a, b in combinations([survey.readings[c] for c in channels], 2):
            slots.append(Slot(e.Transfer(b.of, unit, a.of), (None,), inputs, (Difference(a, b), a)))
        slots += [slot for name in names for slot in rates[name].slots]
        slots = [replace(slot, custom=slots[-1].custom) for slot in slots]
        yield Topic(kind, tuple(rates[n].channels[0] for n in names), tuple(slots)), names
