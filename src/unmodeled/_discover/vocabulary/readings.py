"""The laws of readings, and the faults of sensors."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from unmodeled._discover.codegen.identifiers import identifier, listed, literal, product_of_units
from unmodeled._discover.grammar import geometry as g
from unmodeled._discover.grammar.expression import Expression, Signal, Subject
from unmodeled._discover.grammar.memories import ELEMENTS, HIDDEN_STORE, LATCH
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Effect, Port
from unmodeled._discover.vocabulary.position_readings import bearings, extremes
from unmodeled._discover.vocabulary.survey import MOST_NEIGHBOURS, Survey, as_tuple, hidden_rate
from unmodeled._logs.log import Channel
from unmodeled._physics.engine_parameters import geared_joints
from unmodeled._physics.scene import stem

_LEVELS, _SIGMAS = 48, 4.0
_AT_AN_END = 0.1
"""As a share of a reading's range."""


def of_readings(survey: Survey) -> Iterator[Slot]:
    around, places = _surroundings(survey) if survey.readings else ([], [])
    commands = [x for c, x in survey.inputs.items() if c.source][:MOST_NEIGHBOURS]
    readings = {c: x for c, x in survey.readings.items() if c.target not in survey.placed}
    states = {c: x for c, x in readings.items() if survey.orders.get(c.key, 1)}
    # Other rows of the logs may have given a hidden rate to one that is constant in these.
    changing = {c for c in readings if c in survey.varying or survey.orders.get(c.key) == 2}
    rates = [hidden_rate(c) for c in survey.readings if survey.orders.get(c.key, 1) == 2]
    for channel, value in survey.readings.items():
        subject, order = survey.one("reading", channel.name), survey.orders.get(channel.key, 1)
        (it,), port = subject.names, Port("report", literal(channel.key))
        others = [x for c, x in states.items() if c != channel and c in survey.varying]
        shown = Effect(
            "report",
            channel.unit,
            subject,
            ((port, 1),),
            (f"{it}.report({{value}})",),
            channel.name,
            f"of {channel.name}",
            value if order else None,
            3 + 3 * bool(order),
        )
        owners = [channel.target] if channel.target in survey.placed else survey.placed
        seen, guessed = _whereabouts(survey, owners)
        seen += extremes(survey) if channel in readings else []
        signals = [*around, *seen, *survey.free_inputs, *commands, *others, survey.time]
        guessed += bearings(survey, owners)
        # An arm's calls take much the same time, so a delay or the clock would pass for any cause.
        prompt = survey.handled and channel in survey.data.flags
        signals = [x for x in signals if not (survey.handled and x == survey.time)]
        slot = Slot(shown, signals, places=[*places, *guessed], gates=seen, prompt=prompt)
        slot.only_onsets = prompt and channel in survey.data.stepped
        for x in seen if prompt else ():  # A flag often stays up once something has set it off.
            levels = [*zip(survey.samples.range(x).thresholds(_LEVELS))]
            slot.compounds += [(latch := LATCH(x, at=at), latch, levels) for at in levels[:1]]
        yield slot
        if not order or channel not in changing or channel in survey.data.flags:
            continue
        alike = [
            g.DIFFERENCE(value, x)
            for c, x in states.items()
            if c != channel and c.unit == channel.unit
        ]
        moved = g.DIFFERENCE(value, survey.reading(channel, "start"))
        own = [value, *[moved] * _may_rest_at_its_start(survey, channel), *alike[:MOST_NEIGHBOURS]]
        signals = [*own, *rates, *around, *survey.free_inputs, *commands, *others, survey.time]
        unit, port = (
            product_of_units([channel.unit], ["s"] * order),
            Port(("rate", "acceleration")[order - 1], literal(channel.key)),
        )
        code = (
            f"{it}.change({{value}})"
            if order == 1
            else f"{hidden_rate(channel).head.code} += sim.dt * ({{value}})"
        )
        effect = Effect(
            port.kind, unit, subject, ((port, 1),), (code,), channel.name, f"of {channel.name}"
        )
        elements = (
            [(HIDDEN_STORE, value)]
            if order == 1
            else [(form, hidden_rate(channel)) for form in ELEMENTS]
        )
        yield Slot(effect, signals, [*own, *rates], places=places, elements=elements)
    yield from _of_like_readings(
        survey,
        [c for c in states if survey.orders.get(c.key, 1) == 1 and c not in survey.data.flags],
    )


def _may_rest_at_its_start(survey: Survey, channel: Channel) -> bool:
    """As a temperature that begins at the room's does.

    Where all logs begin alike and in mid-range, that value is only a constant that costs nothing,
    and the next log would move it. Where all begin at zero, it is only noise.
    """
    data = survey.data
    series = data.by_channel([e.measured for e in data.episodes])[data.measured.index(channel)]
    logs = [own for _, x in series if len(own := x[np.isfinite(x)])]
    firsts, (low, high) = [x[0] for x in logs], np.quantile(np.concatenate(logs), [0.02, 0.98])
    if np.abs(firsts).max() < _SIGMAS * data.noise[data.measured.index(channel)]:
        return False
    near = _AT_AN_END * (high - low)
    return bool(np.ptp(firsts) > near or not low + near < np.mean(firsts) < high - near)


def _surroundings(survey: Survey) -> tuple[list[Expression], list[Expression]]:
    """What a reading may turn on: the motion, and the distances between points of readings."""
    signals = [x for name in survey.joints()[:MOST_NEIGHBOURS] for x in survey.joint(name)[1:]]
    bodies = [name for names in survey.roaming().values() for name in names]
    more, places = _whereabouts(survey, bodies)
    signals += more
    points: dict[str, list[Channel]] = {}
    for channel in survey.readings:
        if (part := channel.name.rpartition("."))[2] in ("x", "y", "z"):
            points.setdefault(part[0], []).append(channel)
    whole = {
        name: sorted(parts, key=lambda c: c.name)
        for name, parts in points.items()
        if len(parts) > 1
    }
    for (a, these), (b, those) in product(whole.items(), repeat=2):
        if a != b and len(these) == len(those):
            signals += [
                g.distance(_point(survey, a, these), _point(survey, b, those, arrived=late))
                for late in (False, True)[a > b :]
            ]
    return signals, places


def _whereabouts(
    survey: Survey, bodies: Sequence[str]
) -> tuple[list[Expression], list[Expression]]:
    names = [*filter(survey.in_every_scene, bodies)][:MOST_NEIGHBOURS]
    found = [survey.whereabouts(survey.one("body", name), [name]) for name in names]
    return [x for own, _ in found for x in own], [x for _, own in found for x in own]


def _point(
    survey: Survey, name: str, parts: Sequence[Channel], *, arrived: bool = False
) -> Expression:
    subjects = tuple(survey.one("reading", channel.name) for channel in parts)
    code = ", ".join([*(f"{subject.names[0]}.value" for subject in subjects), "0"][:3])
    return Signal(
        f"vector({code})", identifier(name), parts[0].unit, "", subjects, True, 1, arrived
    )()


def _of_like_readings(survey: Survey, channels: Sequence[Channel]) -> Iterator[Slot]:
    """One law for all that are named alike, and flows between those of one unit."""
    groups: dict[tuple[str, str], list[Channel]] = {}
    for channel in channels:
        groups.setdefault((channel.part or stem(channel.name), channel.unit), []).append(channel)
    for (name, unit), group in groups.items():
        if len(group) > 1:
            code = f"map(sim.reading, {as_tuple(c.name for c in group)})"
            subject = Subject(
                (it := survey.variable(name, code),), code, listed([c.name for c in group]), True
            )
            value, start = (
                Signal(
                    f"{it}.{p}", it + "_at_start" * (p == "start"), unit, "reading", (subject,)
                )()
                for p in ("value", "start")
            )
            ports, own = (
                ((Port("rate", f"{it}.name.casefold()"), 1),),
                [value, g.DIFFERENCE(value, start)],
            )
            effect = Effect(
                "rate",
                product_of_units([unit], ["s"]),
                subject,
                ports,
                (f"{it}.change({{value}})",),
                name,
                f"of {subject.words}",
                price=2.0,
            )
            yield Slot(effect, [*own, *survey.free_inputs], own, elements=[(HIDDEN_STORE, value)])
    for a, b in combinations(channels, 2) if len(channels) <= 2 * MOST_NEIGHBOURS else ():
        if a.unit == b.unit:
            subjects, own = (
                tuple(survey.one("reading", c.name) for c in (a, b)),
                [survey.readings[a], survey.readings[b]],
            )
            both = tuple((Port("rate", literal(c.key)), sign) for c, sign in ((a, -1), (b, 1)))
            lines = (
                f"{subjects[0].names[0]}.change(-{{value}})",
                f"{subjects[1].names[0]}.change({{value}})",
            )
            effect = Effect(
                "flow",
                product_of_units([a.unit], ["s"]),
                None,
                both,
                lines,
                f"{a.name} {b.name}",
                f"from {a.name} to {b.name}",
                subjects=subjects,
            )
            yield Slot(
                effect, [g.DIFFERENCE(*own), *own, *survey.free_inputs], [g.DIFFERENCE(*own), *own]
            )


def of_sensors(survey: Survey) -> Iterator[Slot]:
    plain, states = survey.sensor_groups()
    for channel in plain:
        named, quantity = literal(channel.name), "angle" if channel.unit == "rad" else "position"
        value = Signal(f"sim.measure({named})", identifier(channel.name), channel.unit, quantity)()
        code = f"sim.report({named.replace('{', '{{').replace('}', '}}')}, {{value}})"
        port = Port("report", literal(channel.key))
        effect = Effect(
            "report",
            channel.unit,
            None,
            ((port, 1),),
            (code,),
            channel.name,
            f"of {channel.name}",
            value,
            4.5,
        )
        yield Slot(effect, [*survey.free_inputs, survey.time], [value], alone=[value])
    # Where geared drives are commanded, it is likelier their commands that are late.
    commanded = survey.inputs and geared_joints(survey.scenes[0]) and not survey.data.late
    price = 9.0 if commanded else 3.0
    for group in (group for group in (plain, states) if len(group) > 1):
        subject = Subject(
            ("channel",), as_tuple(c.name for c in group), listed([c.name for c in group]), True
        )
        value = Signal("sim.measure(channel)", "measured", "", "position", (subject,))()
        ports, code = (
            ((Port("report", "sim._channel(channel).key"), 1),),
            "sim.report(channel, {value})",
        )
        yield Slot(
            Effect(
                "report", "", subject, ports, (code,), "sensor", f"of {subject.words}", value, price
            ),
            [value],
            [value],
            only_replaces=True,
        )
