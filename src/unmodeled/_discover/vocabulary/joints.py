"""Forces on joints, and what happens to the commands of their actuators."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product

import mujoco
import numpy as np

from unmodeled._discover.codegen.identifiers import literal, number
from unmodeled._discover.grammar.expression import Expression, Signal, Subject
from unmodeled._discover.grammar.geometry import DIFFERENCE
from unmodeled._discover.grammar.memories import DEPLETION, ELEMENTS, LAG, TOTAL, VECTOR_ELEMENTS
from unmodeled._discover.grammar.shapes import (
    CLIP,
    MOTOR_LIMIT,
    PRODUCT,
    SIGN,
    SIZE,
    SPEED_LIMIT,
    SQUARE,
)
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Effect, Port
from unmodeled._discover.vocabulary.survey import MOST_NEIGHBOURS, Survey, as_tuple
from unmodeled._physics.catalogue import joint_units
from unmodeled._physics.drives import effort_limit, plain_actuator
from unmodeled._physics.engine_parameters import engine_parameters, geared_joints

_NO_LOAD_SPEEDS, _STALLS = (0.9, 1.2, 1.6, 2.2, 3.5, 8), (0.3, 0.5, 0.75, 1.1, 1.8)
_FEW_JOINTS, _OF_ANOTHER_JOINT = 3, 4.0
_DIGITS = 6
_DEAD_BANDS = (0.03, 0.08, 0.2, 0.45)
_WARMING = (0.15, 0.5, 2.0)
"""A winding's time constant, as a share of the longest log."""


def _asked(survey: Survey, subject: Subject, joint: str) -> list[Expression]:
    """What a joint's actuators are asked for: a motor's command, or a servo's effort."""
    scene = survey.scenes[0]
    assert scene.names
    actuators = scene.names.actuators
    commands = [
        x for c, x in survey.inputs.items() if c.source and actuators[c.target].joint == joint
    ]
    if not (commands and _is_geared(survey, joint)):
        return commands
    code = f"{subject.names[0]}.effort"
    return [Signal(code, code, "N*m", "effort", (subject,), price=1.5)()]


def _target(survey: Survey, joint: str) -> Expression | None:
    """That of its position servo."""
    names = survey.scenes[0].names
    for channel, target in survey.inputs.items() if names else ():
        servo = names and names.actuators.get(channel.target)
        if servo and (servo.joint, servo.takes) == (joint, "pos"):
            return target
    return None


def _is_geared(survey: Survey, joint: str) -> bool:
    return all(
        scene.model.joint(joint).id in geared_joints(scene)
        and plain_actuator(scene, joint) is not None
        for scene in survey.scenes
    )


def _of_a_joint(survey: Survey, subject: Subject, names: Sequence[str]) -> Slot:
    """Of one, or of each of several geared ones."""
    it, joint = subject.names[0], survey.model.joint(names[0])
    unit, (pos, vel) = (
        joint_units(survey.model, joint.id)["effort"],
        survey.motion(subject, names[0]),
    )
    asked = _asked(survey, subject, names[0])
    geared = any(signal.quantity == "effort" for x in asked for signal in x.signals)
    effect = Effect(
        "force" if unit == "N" else "torque",
        unit,
        subject,
        ((Port("drive", f"{it}.name"), 1),),
        (f"{it}.drive({{value}})",),
        "joint" if subject.loops else names[0],
        f"on {subject.words}" if subject.loops else f"on the joint {names[0]}",
        family="geared joint" * geared,
    )
    slot = Slot(
        effect,
        [pos, vel, *asked, *survey.given],
        [pos, vel],
        elements=[(form, vel) for form in ELEMENTS],
        engine_has=[vel, SIGN(vel), *[pos] * bool(joint.stiffness[0])],
        commands=[] if geared else asked,
    )
    target = None if subject.loops else _target(survey, names[0])
    if target:  # A real servo may have integral action.
        slot.compounds.append((wound := TOTAL(DIFFERENCE(target, pos)), wound, [()]))
    if geared:
        (effort,), speeds = asked, [survey.samples.range(vel).size * x for x in _NO_LOAD_SPEEDS]
        stalls = [survey.samples.range(effort).size * share for share in _STALLS]
        slot.signals.insert(3, SIZE(effort))
        slot.carriers = [SIGN(vel), effort]
        # More effort at every joint would only undo a change of all inertias and frictions.
        slot.engine_has += [effort] * subject.loops
        limited = MOTOR_LIMIT(effort, vel, at=(1, 1))
        slot.compounds.append((limited, limited, [*product(stalls, speeds)]))
        asking = effort
        if target:  # Play in its gears swallows the first of a servo's error.
            code = f"{target.head.code} - {it}.pos"
            asking = Signal(code, "error", "rad", "effort", (subject,), price=1.5)()
        idle, size = CLIP(asking, at=[1]), survey.samples.range(asking).size
        slot.compounds.append((idle, idle, [(share * size,) for share in _DEAD_BANDS]))
        heat = LAG(SQUARE(effort), at=[1])
        times = survey.samples.range(effort).longest * np.array(_WARMING)
        slot.compounds.append((PRODUCT(effort, heat), heat, [*zip(times.tolist())]))
        if subject.loops and all(effort_limit(survey.scenes[0], name) < np.inf for name in names):
            most = Signal(f"{it}.effort_limit", f"{it}.effort_limit", unit, "", (subject,), price=0)
            code = f"{it}.effort / {it}.effort_limit"
            cut = SPEED_LIMIT(
                Signal(code, "load", "", "effort", (subject,), price=0)(), vel, at=[1]
            )
            slot.compounds.append((PRODUCT(most(), cut), cut, [*zip(speeds)]))
    return slot


def of_joints(survey: Survey) -> Iterator[Slot]:
    names, table, geared = survey.joints(), engine_parameters(survey.scenes[0]), []
    for name in names:
        slot = _of_a_joint(survey, survey.one("joint", name), [name])
        others = _others_motion(survey, names, name)
        yield replace(slot, signals=[*slot.signals, *others], own=[*slot.own, *others])
        geared += [name] * bool(slot.effect.family)
        if (friction := f"joint.{name}.frictionloss") in table:
            named = literal(friction).replace("{", "{{").replace("}", "}}")
            code = f"sim.set_parameter({named}, np.maximum(sim.parameter({named}) + {{value}}, 0))"
            port, like = Port("parameter", literal(friction)), slot.effect
            effect = Effect(
                "dry friction", like.unit, None, ((port, 1),), (code,), name, like.words, price=3.5
            )
            signals = [slot.signals[0], TOTAL(speed := SIZE(slot.own[1])), *slot.signals[2:]]
            # Wear goes with the load times the distance slid, and an input may be that load.
            loaded = [PRODUCT(x, speed) for x in survey.free_inputs[:MOST_NEIGHBOURS]]
            worn = ((DEPLETION(x, at=[1]), survey.samples.starts(DEPLETION, x)) for x in loaded)
            compounds = [(x, x, starts) for x, starts in worn if starts]
            yield Slot(effect, signals, slot.own[:1], compounds=compounds)
    if len(geared) > 1:
        code = f"sim.joints{as_tuple(iter(geared))}"
        yield _of_a_joint(survey, Subject(("joint",), code, "each driven joint", True), geared)
    few = len(names) <= MOST_NEIGHBOURS
    for a, b in (pair for pair in combinations(names, 2) if few or _are_next(survey, *pair)):
        if survey.joint(a)[1].unit == survey.joint(b)[1].unit:
            for sign, word in ((-1, "difference"), (1, "sum")):
                words = f"on the {word} of the joints {a} and {b}"
                yield _of_several(survey, {a: 1, b: sign}, f"{a} {b}", words, price=4.5)
    for tendon, weights in _fixed_tendons(survey).items():
        if len(weights) > 1 and weights.keys() <= {*names}:
            yield _of_several(survey, weights, tendon, f"on the tendon {tendon}", price=3.0)


def _fixed_tendons(survey: Survey) -> dict[str, dict[str, float]]:
    """Each one's joints, with their coefficients."""
    model, found = survey.model, dict[str, dict[str, float]]()
    for tendon, (first, count) in enumerate(zip(model.tendon_adr, model.tendon_num, strict=True)):
        if model.wrap_type[first] == mujoco.mjtWrap.mjWRAP_JOINT:
            own = zip(
                *(x[first : first + count] for x in (model.wrap_objid, model.wrap_prm)), strict=True
            )
            name = model.tendon(tendon).name or str(tendon)
            found[name] = {model.joint(joint).name: float(x) for joint, x in own if x}
    return found


def _of_several(
    survey: Survey, weights: Mapping[str, float], name: str, words: str, price: float
) -> Slot:
    """A force along a weighted sum of joints, as of a belt, a cable or a differential."""
    subjects, *motions = zip(*map(survey.joint, weights), strict=True)
    factors = [{1.0: "", -1.0: "-"}.get(x, f"{number(x, _DIGITS)} * ") for x in weights.values()]

    def summed(each: Sequence[Expression], quantity: str) -> Expression:
        parts = (f"{factor}{x.head.code}" for factor, x in zip(factors, each, strict=True))
        code = " + ".join(parts).replace("+ -", "- ")
        return Signal(code, f"({code})", each[0].unit, quantity, subjects, price=1.5)()

    pos, vel = map(summed, motions, ("position", "velocity"))
    ports = tuple((Port("drive", literal(joint)), x) for joint, x in weights.items())
    each = zip(subjects, factors, strict=True)
    lines = tuple(f"{subject.names[0]}.drive({factor}{{value}})" for subject, factor in each)
    noun, unit = ("force", "N") if pos.unit == "m" else ("torque", "N*m")
    effect = Effect(noun, unit, None, ports, lines, name, words, price=price, subjects=subjects)
    forms = ELEMENTS if len(survey.joints()) <= _FEW_JOINTS else VECTOR_ELEMENTS
    elements = [(form, vel) for form in forms]
    return Slot(effect, [pos, vel, *survey.free_inputs], [pos, vel], elements=elements)


def _others_motion(survey: Survey, names: Sequence[str], name: str) -> list[Expression]:
    """In a small machine one joint's motion may load another, as through a gyroscope or a cable."""
    others = [other for other in names if other != name] * (len(names) <= _FEW_JOINTS)
    motion = (x.head for other in others for x in survey.joint(other)[1:])
    return [replace(x, price=_OF_ANOTHER_JOINT)() for x in motion if isinstance(x, Signal)]


def _are_next(survey: Survey, a: str, b: str) -> bool:
    model = survey.model
    first, second = (int(model.joint(name).dofadr[0]) for name in (a, b))
    return model.dof_parentid[second] == first or (
        second == first + 1 and model.dof_parentid[second] == model.dof_parentid[first]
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
