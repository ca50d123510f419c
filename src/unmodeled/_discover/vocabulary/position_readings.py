"""The laws of readings that turn on where bodies are put: a body's own, and those of no body."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from unmodeled._discover.codegen.identifiers import identifier, literal, number, product_of_units
from unmodeled._discover.codegen.source import filled
from unmodeled._discover.grammar import geometry as g
from unmodeled._discover.grammar.expression import Expression, Signal, Subject
from unmodeled._discover.grammar.shapes import OFFSET
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Effect, Port
from unmodeled._discover.vocabulary.survey import MOST_NEIGHBOURS, OF_A_MARKER, Survey
from unmodeled._estimate.episodes.data import AS_MEASURED
from unmodeled._logs.log import Channel
from unmodeled._physics.faces import SIDES

_BEYOND = 0.1
_TURNS, _FAR = 0.3, 0.2
"""The least change in a cosine that counts, and in metres the most that a gap counts for."""


def of_placed_bodies(survey: Survey) -> Iterator[Slot]:
    kinds: dict[str, list[str]] = {}
    for name in survey.placed if survey.readings else ():
        kinds.setdefault(survey.kind_of(name), []).append(name)
    for kind, names in kinds.items():
        yield from _of_some(survey, survey.each(kind), names, kinds)
        for name in filter(survey.in_every_scene, names * (1 < len(names) <= MOST_NEIGHBOURS)):
            yield from _of_some(survey, survey.one("body", name), [name], kinds, price=4.5)


def extremes(survey: Survey) -> list[Expression]:
    """Of each kind that is placed: the most height, the most of a reading, the least distance."""
    found = []
    for kind in dict.fromkeys(map(survey.kind_of, survey.placed)):
        each, word = f"for each in sim.bodies({literal(kind)})", identifier(kind)
        if all(scene.bodies(kind) for scene in survey.scenes):
            found.append(
                Signal(
                    f"np.max(np.stack([each.z {each}]), axis=0)", f"highest_{word}", "m", price=1
                )()
            )
            names = [name for name in survey.placed if survey.kind_of(name) == kind]
            found += [over_all("max", x) for x in _known(survey, survey.each(kind), names).values()]
            for site in survey.sites():
                code = f"np.min(np.stack([distance(each, {site.names[0]}) {each}]), axis=0)"
                found.append(
                    Signal(code, f"distance({word}, {site.names[0]})", "m", "", (site,), price=3)()
                )
    return found


def over_all(extreme: str, x: Expression) -> Expression:
    """The "min" or "max" over some objects of a signal, or of a distance to a fitted place."""
    (loop,) = (subject for subject in x.subjects if subject.loops)
    code, name = _written_out(x), f"distance({loop.names[0]}, place)" if x.tunable else x.head.name
    each = f"np.stack([{code} for {', '.join(loop.names)} in {loop.code}])"
    rest = tuple(sorted(x.subjects - {loop}, key=lambda subject: subject.code))
    words, quantity = f"{extreme}({name})", "reading" * x.reads("reading")
    return Signal(f"np.{extreme}({each}, axis=0)", words, x.unit, quantity, rest)()


def _written_out(x: Expression) -> str:
    if isinstance(x.head, Signal):
        return x.head.code
    parts = {k: _written_out(each) for k, each in zip("xy", x.arguments, strict=False)}
    values = {c.name: number(v) for c, v in zip(x.head.constants, x.values, strict=True)}
    return filled(x.head.code, parts | values)


def _of_some(
    survey: Survey,
    subject: Subject,
    names: Sequence[str],
    kinds: dict[str, list[str]],
    price: float = 3.0,
) -> Iterator[Slot]:
    (it,), first_order = (
        subject.names,
        [
            c
            for c in survey.readings
            if survey.orders.get(c.key, 1) == 1 and c not in survey.data.flags
        ],
    )
    changing = [c for c in first_order if c in survey.varying]
    seen, places = survey.whereabouts(subject, names)
    own = {c.part: _reading(subject, c) for c in changing if c.target in names}
    shared = {c: survey.readings[c] for c in first_order if c.target not in survey.placed}
    theirs = {
        c: survey.readings[c]
        for c in first_order
        if c.target in survey.placed and c.target not in names and survey.in_every_scene(c.target)
    }
    theirs = theirs if len(theirs) <= MOST_NEIGHBOURS else {}
    standing = survey.standing(subject)
    gates = [*seen, *_turning(survey, subject), *_neighbours(survey, subject, names, kinds)]
    others = [x for c, x in (shared | theirs).items() if c in changing]
    signals = [*gates, *survey.free_inputs, *own.values(), *others]

    def slot(effect: Effect, moved: list[Expression]) -> Slot:
        """A reading that goes toward a level is commoner than one that goes on for ever."""
        reach = survey.samples.range(moved[0])
        levels = (reach.low - _BEYOND * reach.span, reach.high + _BEYOND * reach.span)
        toward = [OFFSET(moved[0], at=[level]) for level in levels] * reach.graded
        begins = survey.samples.layout(next(iter(moved[0].subjects))).since == 0
        every = [*dict.fromkeys([*moved, *signals])]
        first = np.mean(reach.values[begins])
        # What grows by itself from 0 would only grow from the noise in its start.
        from_nothing = abs(first) < _BEYOND * reach.span
        return Slot(
            replace(effect, settles=moved[0]) if from_nothing else effect,
            every,
            moved,
            places=places,
            carriers=[*toward, *standing],
            gates=[x for x in gates if not (x in standing or x.reads("velocity"))],
            prompt=True,
            still_at_first=True,
            rises=bool(np.mean(reach.values) > first),
        )

    for channel in {c.part: c for c in changing if c.target in names}.values():
        value, reading = own[channel.part], f"{it}.reading({literal(channel.part)})"
        alike = (x for c, x in (shared | theirs).items() if c.part in (channel.part, ""))
        moved = [value, g.DIFFERENCE(value, _reading(subject, channel, "start"))]
        moved += [g.DIFFERENCE(value, x) for x in alike]
        port, words = (
            Port("rate", f"{reading}.name.casefold()"),
            f"of the {channel.part} of {subject.words}",
        )
        effect = _rate(channel, subject, port, reading, channel.part, words, price)
        yield slot(effect, moved)
        for other, level in (shared | theirs).items():
            if other.unit == channel.unit and other.part in (channel.part, ""):
                flow = _flow(effect, other, survey.one("reading", other.name))
                yield slot(flow, [value, g.DIFFERENCE(value, level)])
    for channel in {c.part: c for c in survey.readings if c.target in names}.values():
        if not survey.orders.get(channel.key, 1) and subject.loops:
            yield _reported(survey, subject, channel, names, gates)
    for channel, value in ((c, x) for c, x in shared.items() if c in changing):
        code, words = (
            survey.one("reading", channel.name).code,
            f"of {channel.name} by {subject.words}",
        )
        port = Port("rate", literal(channel.key))
        effect = _rate(channel, subject, port, code, channel.name, words, price)
        moved = [value, g.DIFFERENCE(value, survey.reading(channel, "start"))]
        yield replace(slot(effect, moved), about=subject)


def _reported(
    survey: Survey,
    subject: Subject,
    channel: Channel,
    names: Sequence[str],
    gates: Sequence[Expression],
) -> Slot:
    """For a reading of each body of a kind that is no state. Their other readings may be given."""
    readings = [x for part, x in _known(survey, subject, names).items() if part != channel.part]
    reading = f"{subject.names[0]}.reading({literal(channel.part)})"
    port = Port("report", f"{reading}.name.casefold()")
    code = reading.replace("{", "{{").replace("}", "}}") + ".report({value})"
    words = f"of the {channel.part} of {subject.words}"
    effect = Effect("report", channel.unit, subject, ((port, 1),), (code,), channel.part, words)
    signals = [*gates, *survey.free_inputs, *readings]
    return Slot(effect, signals, gates=[*gates], only_onsets=True)


def _known(survey: Survey, subject: Subject, names: Sequence[str]) -> dict[str, Expression]:
    """By their part, the readings of some bodies that are given, or are states."""
    given = {channel.name.removesuffix(AS_MEASURED) for channel in survey.data.channels}
    own = [c for c in (*survey.data.unlogged, *survey.varying) if c.target in names]
    known = [c for c in own if c.name in given and survey.orders.get(c.key, 1)]
    return {c.part: _reading(subject, c) for c in known}


def _rate(
    channel: Channel,
    subject: Subject,
    port: Port,
    reading: str,
    name: str,
    words: str,
    price: float,
) -> Effect:
    code = reading.replace("{", "{{").replace("}", "}}") + ".change({value})"
    unit = product_of_units([channel.unit], ["s"])
    return Effect("rate", unit, subject, ((port, 1),), (code,), name, words, price=price)


def _flow(rate: Effect, into: Channel, reading: Subject) -> Effect:
    """What one reading loses, another gains."""
    ((source, _),), (line,) = rate.ports, rate.code
    return replace(
        rate,
        noun="flow",
        ports=((source, -1), (Port("rate", literal(into.key)), 1)),
        code=(line.replace("{value}", "-{value}"), f"{reading.names[0]}.change({{value}})"),
        words=f"{rate.words} to {into.name}",
        subjects=(reading,),
    )


def _reading(subject: Subject, channel: Channel, attribute: str = "value") -> Expression:
    code = f"{subject.names[0]}.reading({literal(channel.part)}).{attribute}"
    name = identifier(channel.part) + "_at_start" * (attribute == "start")
    return Signal(code, name, channel.unit, "reading", (subject,))()


def bearings(survey: Survey, names: Sequence[str]) -> list[Expression]:
    """For bodies that are turned, the cosines of their headings from some to be tuned."""
    subjects = (survey.one("body", name) for name in filter(survey.in_every_scene, names))
    aheads = (survey.part(subject, "x_axis") for subject in islice(subjects, MOST_NEIGHBOURS))
    return [
        g.ALONG(ahead, g.LEVEL_AXIS(at=[bearing]))
        for ahead in aheads
        if np.ptp(survey.samples.of(ahead)[:2], axis=-1).max() > _TURNS
        for bearing in g.BEARINGS
    ]


def _turning(survey: Survey, subject: Subject) -> list[Expression]:
    """Its heading and its tilt, where those change."""
    ahead, up = survey.part(subject, "x_axis", price=OF_A_MARKER), survey.part(subject, "axis")
    cosines = g.ALONG(ahead, g.AXES[0]), g.ALONG(ahead, g.AXES[1]), g.ALONG(up, g.AXES[2])
    return [each for each in cosines if survey.samples.range(each).span > _TURNS]


def _neighbours(
    survey: Survey, subject: Subject, names: Sequence[str], kinds: dict[str, list[str]]
) -> Iterator[Expression]:
    """How far the nearest body of each kind is, and for those that come close, from each face.

    The quantity of such a signal is the side of that face.
    """
    (it,) = subject.names
    for kind, others in kinds.items():
        alike = others[0] in names or survey.kind_of(names[0]) == kind
        if min(len(scene.bodies(kind)) for scene in survey.scenes) <= alike:
            continue

        def nearest(
            code: str, name: str, price: float, side: str = "", kind: str = kind
        ) -> Expression:
            each = f"for other in sim.bodies({literal(kind)}) if other is not {it}"
            return Signal(
                f"np.min(np.stack([{code} {each}]), axis=0)",
                name,
                "m",
                side,
                (subject,),
                price=price,
            )()

        yield (
            apart := nearest(
                f"distance({it}, other)", f"distance({it}, nearest_{identifier(kind)})", 3
            )
        )
        scene = next(s for s in survey.scenes if s.names and names[0] in s.names.bodies)
        sizes = [
            scene.box(body)[1].max() for body in (scene.bodies(names[0])[0], scene.bodies(kind)[0])
        ]
        for side in SIDES if survey.samples.of(apart).min() < 1.5 * np.sum(sizes) else ():
            face, words = f'{it}.face("{side}")', f"({it}{side}, {identifier(kind)})"
            gap = nearest(f"np.minimum({face}.gap(other), {_FAR})", f"gap{words}", 4, side)
            code = f'np.minimum({face}.distance(other.face("-z").pos), {_FAR})'
            tip = nearest(code, f"underside{words}", 4, side)
            near = (gap,) if alike else (gap, tip)
            yield from (x for x in near if survey.samples.of(x).min() < _FAR / 4)
