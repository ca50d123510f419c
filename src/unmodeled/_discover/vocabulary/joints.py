"""Forces on joints, and what happens to the commands of their actuators."""

from collections.abc import Iterator
from itertools import combinations, pairwise

from unmodeled._discover.expression import Expression, Signal, Subject
from unmodeled._discover.memories import ELEMENTS, VECTOR_ELEMENTS
from unmodeled._discover.shapes import SIGN
from unmodeled._discover.slot import Slot
from unmodeled._discover.structure import Effect, Port
from unmodeled._discover.vocabulary.survey import MOST_NEIGHBOURS, Survey, as_tuple
from unmodeled._discover.words import literal
from unmodeled._physics.catalogue import joint_units
from unmodeled._physics.engine_parameters import engine_parameters


def _command_of(survey: Survey, joint: str) -> list[Expression]:
    names = survey.scenes[0].names
    assert names
    return [
        x for c, x in survey.inputs.items() if c.source and names.actuators[c.target].joint == joint
    ]


def of_joints(survey: Survey) -> Iterator[Slot]:
    names, table = survey.joints(), engine_parameters(survey.scenes[0])
    for name in names:
        subject, pos, vel = survey.joint(name)
        (it,), unit = (
            subject.names,
            joint_units(survey.model, survey.model.joint(name).id)["effort"],
        )
        noun, port = "force" if unit == "N" else "torque", Port("drive", literal(name))
        effect = Effect(
            noun,
            unit,
            subject,
            ((port, 1),),
            (f"{it}.drive({{value}})",),
            name,
            f"on the joint {name}",
        )
        signals = [pos, vel, *_command_of(survey, name), *survey.given]
        yield Slot(
            effect,
            signals,
            [pos, vel],
            elements=[(form, vel) for form in ELEMENTS],
            engine_has=[vel, SIGN(vel)],
        )
        if (friction := f"joint.{name}.frictionloss") in table:
            named = literal(friction).replace("{", "{{").replace("}", "}}")
            code = f"sim.set_parameter({named}, np.maximum(sim.parameter({named}) + {{value}}, 0))"
            port = Port("parameter", literal(friction))
            yield Slot(
                Effect(
                    "dry friction", unit, None, ((port, 1),), (code,), name, effect.words, price=3.5
                ),
                [pos, *signals[2:]],
                [pos],
            )
    few = len(names) <= MOST_NEIGHBOURS
    for a, b in combinations(names, 2) if few else pairwise(names):
        (first, p, v), (second, q, w) = survey.joint(a), survey.joint(b)
        for sign, mark in ((-1, "-"), (1, "+")) if p.unit == q.unit else ():
            subjects, unit = (first, second), "N" if p.unit == "m" else "N*m"
            pos, vel = (
                Signal(
                    code := f"{x.head.code} {mark} {y.head.code}",
                    f"({code})",
                    x.unit,
                    "velocity" if x is v else "position",
                    subjects,
                    price=1.5,
                )()
                for x, y in ((p, q), (v, w))
            )
            ports = (Port("drive", literal(a)), 1), (Port("drive", literal(b)), sign)
            lines = (
                f"{first.names[0]}.drive({{value}})",
                f"{second.names[0]}.drive({mark.strip('+')}{{value}})",
            )
            words = f"on the {'sum' if sign > 0 else 'difference'} of the joints {a} and {b}"
            effect = Effect(
                "force" if unit == "N" else "torque",
                unit,
                None,
                ports,
                lines,
                f"{a} {b}",
                words,
                price=4.5,
                subjects=subjects,
            )
            yield Slot(
                effect,
                [pos, vel, *survey.free_inputs],
                [pos, vel],
                elements=[(form, vel) for form in VECTOR_ELEMENTS],
            )


def of_commands(survey: Survey) -> Iterator[Slot]:
    names, joints = survey.scenes[0].names, survey.joints()
    driven = {c: x for c, x in survey.inputs.items() if c.source}
    for channel, command in driven.items():
        assert names
        joint, named = names.actuators[channel.target].joint, literal(channel.name)
        motion = list(survey.joint(joint)[1:]) if joint in joints else []
        code = f"sim.set_input({named.replace('{', '{{').replace('}', '}}')}, {{value}})"
        port, words = Port("command", named), f"that the actuator {channel.target} receives"
        effect = Effect(
            "command", channel.unit, None, ((port, 1),), (code,), channel.target, words, command
        )
        yield Slot(
            effect,
            [command, *motion, *survey.given],
            motion,
            engine_has=[command]
            * any(
                n.startswith(f"actuator.{channel.target}.gain")
                for n in engine_parameters(survey.scenes[0])
            ),
        )
    if len(driven) > 1:
        subject = Subject(("actuator",), as_tuple(c.name for c in driven), "every actuator", True)
        command = Signal("sim.input(actuator)", "command", "", "input", (subject,))()
        ports, code = ((Port("command", "actuator"), 1),), "sim.set_input(actuator, {value})"
        effect = Effect(
            "command",
            "",
            subject,
            ports,
            (code,),
            "command",
            "that every actuator receives",
            command,
        )
        yield Slot(effect, [command], only_replaces=True)
