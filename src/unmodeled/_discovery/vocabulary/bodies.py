"""What may act on whole bodies."""

from collections.abc import Iterator, Sequence

import numpy as np

from unmodeled._discovery.grammar import directions as d
from unmodeled._discovery.grammar import effects as e
from unmodeled._discovery.grammar.shapes import Above, Below
from unmodeled._discovery.grammar.signals import Signal, State, Time
from unmodeled._discovery.grammar.spatial import Athwart, Distance, Facing, Headway, Receding, Spin
from unmodeled._discovery.grammar.subjects import (
    Bodies,
    One,
    Pairs,
    Partner,
    Subject,
)
from unmodeled._discovery.grammar.welds import Stick
from unmodeled._discovery.vocabulary.slot import Slot
from unmodeled._discovery.vocabulary.survey import Survey
from unmodeled._logs.log import EULER
from unmodeled._physics import rotations
from unmodeled._physics.catalogue import joint_units
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._simulate.kinematics import body_of


def body_slots(survey: Survey) -> Iterator[Slot]:
    scene, bodies = survey.scene, survey.moving()
    subjects = list(dict.fromkeys(map(survey.kind, bodies)))
    free = dict.fromkeys(survey.kind(b).kinds[0] for b in bodies if scene.free_joint(b) is not None)
    subjects += [Bodies(tuple(free))] if len(free) > 1 else []
    causes = (*survey.free_inputs, *survey.readings.values())
    oriented = [b for b in bodies if scene.free_joint(b) is None and scene.model.body_dofnum[b] > 1]
    oriented += [
        body_of(scene, c)
        for c in survey.channels
        if c.part[:1] in ("q", "w") or c.part in EULER or c.role == "sensor"
    ]
    for subject in subjects:
        count = len(subject.handles(survey.at))
        states: tuple[Signal, ...] = (*survey.whereabouts(subject), Time())
        velocity, spin = d.Arrow(subject, "vel"), d.Arrow(subject, "spin")
        posed = any(handle._body in oriented for handle in subject.handles(survey.at))
        turns = posed and bool(np.abs(survey.at(spin)).mean() > 0.05)
        own = [d.Arrow(subject, axis) for axis in ("x_axis", "y_axis", "axis")] if posed else []
        own = [axis for axis in own if turns or np.abs(survey.at(axis)).mean((1, 2)).max() < 0.98]
        axes: list[d.Direction] = [*map(d.Axis, range(3)), *own]
        ways: list[d.Direction] = [velocity, d.Heading(velocity), d.Around(velocity)]
        ways.append(d.Wake(velocity))
        ways += [d.SpinAcross(subject)] if turns else []
        ways += survey.input_vectors(survey.free_inputs)
        if len(moving := survey.axes(subject)) == 3:
            ways += [d.Across(velocity, d.Axis(i)) for i in range(2)]
        if level := tuple(axis for axis in moving if axis < 2):
            for drive in (None, *survey.free_inputs[:2]):
                flow = d.Flow(subject, level, drive)
                ways += [d.Quadratic(flow), d.Heading(flow)]
        receding: list[Signal] = []
        if count > 1:
            yield _between(survey, Pairs(subject.kinds), Partner(Pairs(subject.kinds)), causes)
        for place in survey.places(subject):
            away = d.Away(subject, place)
            if isinstance(place, One) and place.what == "site":
                pointing = survey.at(d.Arrow(place, "axis"))
                axes = [a for a in axes if not np.allclose(np.abs(survey.at(a)), np.abs(pointing))]
                axes.append(d.Arrow(place, "axis"))
            elif isinstance(place, One) and scene.moving[place.handles(survey.at)[0]._body]:
                if count == 1 and subject.kinds[0] < place.name:
                    yield _between(survey, subject, place, causes)
                continue
            # Along a line, a spring to an unmarked place is a push that varies with position.
            ways += [away] * (place.count != 1) + [d.Heading(away)]
            ways += [d.Around(away)] * (place.count in (0, 2))
            receding.append(Receding(subject, place))
        if turns and (normal := _broad_face(survey, subject)):
            states += tuple(Facing(subject, normal, axis) for axis in axes if axis not in own)
        plain = (*survey.contact(subject), *receding, *(Headway(subject, a.attribute) for a in own))
        plain += survey.blends()
        one_of_many = len(free) > 1 and len(subject.kinds) == 1 and subject.kinds[0] in free
        yield Slot(
            e.Push(subject, None, one_of_many),
            *((*axes, *ways), causes, states, plain, count),
        )
        if turns:
            twists = [spin, d.Heading(spin), d.Quadratic(spin), d.Wake(spin), *axes]
            fields = [*map(d.Axis, range(3)), velocity]
            twists += [d.Across(axis, field) for axis in own for field in fields]
            twists += [d.Across(spin, axis) for axis in (*own, d.Axis(2))]
            yield Slot(
                e.Turn(subject), tuple(twists), causes, (*states, Spin(subject)), objects=count
            )


def _between(survey: Survey, subject: Subject, other: Subject, causes: tuple[Signal, ...]) -> Slot:
    away, count = d.Away(subject, other), len(subject.handles(survey.at))
    ways = away, d.Heading(away), d.Slip(subject, other)
    return Slot(e.Push(subject, other), ways, causes, (Distance(subject, other),), objects=count)


def _broad_face(survey: Survey, subject: Bodies) -> str:
    """The body's axis along which it is thinnest, if it is a slab. It has most inertia there."""
    model, body = survey.scene.model, subject.handles(survey.at)[0]._body
    inertia = model.body_inertia[body]
    if np.sort(inertia)[1] > 0.97 * inertia.max():
        return ""
    normal = rotations.rotate(model.body_iquat[body][:, None], np.eye(3)[inertia.argmax()][:, None])
    return ("x_axis", "y_axis", "axis")[int(np.abs(normal).argmax())]


def parameter_slots(survey: Survey, forces: Sequence[Slot]) -> Iterator[Slot]:
    """Dry friction and mass may vary. Any other parameter's change is as well said by a force."""
    table = engine_parameters(survey.scene)
    for name in (name for name in survey.tracked.by_value if name in table):
        known, (element, owner, attribute) = table[name], _split(name)
        if attribute != "frictionloss" and not (
            attribute in ("friction", "mass") and known.doubted
        ):
            continue
        subject = One("joint", owner) if element == "joint" else survey.kind(known.body)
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
        each = {pattern.format(handle.name) for handle in subject.handles(survey.at)}
        follows = element != "joint" and each == set(known.members or [name])
        if not follows and (like.objects > 1 or "{}" in name):
            continue
        effect = e.Alter(subject, pattern if follows else name, name, known.prior.unit)
        states = (Time(),) if attribute == "mass" else like.states
        slides = attribute == "friction" and survey.axes(subject)[:2] == (0, 1)
        yield Slot(effect, (None,), like.causes, states, (Athwart(subject),) * slides, like.objects)


def welds(survey: Survey) -> list[Stick]:
    kinds = dict.fromkeys(tuple(map(survey.kind, pair)) for pair in survey.tracked.meetings)
    return [Stick(a, b) for a, b in kinds]


def gates(survey: Survey, weld: Stick) -> list[Signal]:
    """What may keep a weld from holding."""
    model, sim = survey.scene.model, survey.tracked.trace.sim
    bodies = [body._body for side in (weld.on, weld.to) for body in side.handles(survey.at)]
    joints = [n for n in sim._names("joint") if model.joint(n).bodyid[0] in bodies][:2]
    signals: list[Signal] = [*survey.free_inputs, *survey.readings.values()]
    signals += [
        State(One("joint", n), "vel", joint_units(model, model.joint(n).id)["vel"]) for n in joints
    ]
    gates: list[Signal] = [kind(signal) for signal in signals for kind in (Below, Above)]
    return [*gates, Above(State(weld.on, "speed", "m/s"))]


def _split(name: str) -> tuple[str, str, str]:
    element, _, rest = name.partition(".")
    return element, *rest.rpartition(".")[::2]
