"""Forces and torques on bodies, and between them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, product

import mujoco
import numpy as np

from unmodeled._discover.grammar import geometry as g
from unmodeled._discover.grammar.expression import Expression, Subject
from unmodeled._discover.grammar.memories import VECTOR_ELEMENTS
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Effect, Port
from unmodeled._discover.vocabulary.survey import MOST_NEIGHBOURS, Survey
from unmodeled._logs.log import EULER, QUATERNION
from unmodeled._physics.engine_parameters import engine_parameters

_SIGMAS_OF_A_TURN = 15.0


def of_bodies(survey: Survey) -> Iterator[Slot]:
    kinds = survey.roaming()
    for kind, names in kinds.items():
        yield from _of_body(survey, survey.each(kind), names)
        for name in filter(survey.in_every_scene, names * (1 < len(names) <= MOST_NEIGHBOURS)):
            yield from _of_body(survey, survey.one("body", name), [name], price=6.0)
    for a, b in combinations_with_replacement(kinds, 2) if len(kinds) <= MOST_NEIGHBOURS else ():
        subject = survey.pairs(a, b)
        if len(survey.samples.layout(subject).rows) and _seen_together(survey, kinds[a], kinds[b]):
            first, second = subject.names
            offset = g.TOWARD(*(survey.part(subject, "pos", i, price=0.5) for i in (0, 1)))
            slip = g.TOWARD(*(survey.part(subject, "vel", i, price=0.5) for i in (0, 1)))
            ports = (Port("push", f"{first}.name"), 1), (Port("push", f"{second}.name"), -1)
            code = f"{first}.push({{value}})", f"{second}.push(-{{value}})"
            effect = Effect("force", "N", subject, ports, code, a, f"between {subject.words}")
            signals = [g.LENGTH(offset), g.ALONG(slip, g.HEADING(offset)), *survey.given]
            yield Slot(effect, signals, signals[:2], [offset, g.HEADING(offset), slip])


def _seen_together(survey: Survey, these: Sequence[str], those: Sequence[str]) -> bool:
    for start, episode in zip(survey.data.starts, survey.data.episodes, strict=True):
        model = episode.scene.model
        seen = {model.body(b).name for b in model.dof_bodyid[start.motion_spread[: model.nv] > 0]}
        if any(a != b for a, b in product(seen.intersection(these), seen.intersection(those))):
            return True
    return False


def turns(survey: Survey, names: Sequence[str]) -> bool:
    """Whether the logs show how these bodies turn, and that they do."""
    data = survey.data
    angles = [
        i
        for i, c in enumerate(data.measured)
        if c.target in names and c.part in (*EULER, *QUATERNION)
    ]
    if angles and (data.ranges[angles] < _SIGMAS_OF_A_TURN * data.noise[angles]).all():
        return False
    for section in survey.sections:
        model, active = section.system.scene.model, section.coordinates.active
        for dof in active[active < model.nv].tolist():
            joint = model.dof_jntid[dof]
            angular = model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_SLIDE
            angular &= (
                model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_FREE
                or dof - model.jnt_dofadr[joint] > 2
            )
            if angular and model.body(model.dof_bodyid[dof]).name in names:
                return True
    return False


def _turns_by_itself(survey: Survey, names: Sequence[str]) -> bool:
    """Not only from one log to the next, as what is put down askew does."""
    data, changes = survey.data, []
    for episode, rows in zip(data.episodes, data.rows_of, strict=True):
        for channel, values, noise in zip(
            episode.channels, episode.unwrapped, data.noise[rows], strict=True
        ):
            if (
                channel.target in names
                and channel.part in (*EULER, *QUATERNION)
                and np.isfinite(values).any()
            ):
                changes.append((np.nanmax(values) - np.nanmin(values)) / noise)
    return max(changes, default=np.inf) > _SIGMAS_OF_A_TURN


def _of_body(
    survey: Survey, subject: Subject, names: Sequence[str], price: float = 3.0
) -> Iterator[Slot]:
    (it,), name = subject.names, subject.words.removeprefix("each ")
    turning = turns(survey, names)
    position, velocity, spin = (
        survey.part(subject, each, price=1) for each in ("pos", "vel", "spin")
    )
    position = survey.part(subject, "pos", price=0)
    own_axes = [survey.part(subject, each) for each in ("x_axis", "y_axis", "axis")] * turning
    whereabouts, places = survey.whereabouts(subject, names)
    motion = [*whereabouts, *[g.LENGTH(spin)] * turning]
    axes, masses = survey.axes(position), survey.part(subject, "mass")
    given = [
        *survey.given,
        *survey.owned(subject, names),
        *[masses] * bool(np.ptp(survey.samples.of(masses))),
    ]

    def effect(noun: str, unit: str, port: Port, code: str) -> Effect:
        return Effect(
            noun, unit, subject, ((port, 1),), (code,), name, f"on {subject.words}", price=price
        )

    if axes:
        sites = [survey.part(site, "axis", price=0.8) for site in survey.sites()]
        ways = [*sites, *g.AXES][: len(sites) + 3]
        facing = [g.FACING(axis, way) for axis in own_axes for way in sites or [g.AXES[axes[0]]]]
        flows = [g.ALONG(velocity, axis) for axis in own_axes]
        force = effect("force", "N", Port("push", f"{it}.name"), f"{it}.push({{value}})")
        force = replace(force, heading=g.HEADING(velocity))
        slot = Slot(force, [*motion, *facing, *flows, *given], motion)
        slot.directions = [*ways, *own_axes, velocity, g.HEADING(velocity)]
        slot.places, slot.elements = places, [(form, velocity) for form in VECTOR_ELEMENTS]
        _add_fields(survey, slot, names, position, velocity, axes)
        slot.directions += [
            g.CROSS(spin, velocity),
            *(g.ACROSS(velocity, a) for a in own_axes),
        ] * turning
        yield slot
    if turning and _turns_by_itself(survey, names):
        rates = [g.ALONG(spin, axis) for axis in own_axes]
        slot = Slot(
            effect("torque", "N*m", Port("turn", f"{it}.name"), f"{it}.turn({{value}})"),
            [*motion, *rates, *given],
            motion,
        )
        tilted = [g.ANY_AXIS(at=angles) for angles in product((0.4, 1.4, 2.4), (-0.6, 0.6))]
        slot.directions = [
            *g.AXES,
            *own_axes,
            spin,
            g.HEADING(spin),
            *(g.ACROSS(spin, a) for a in tilted),
        ]
        slot.directions += [
            g.CROSS(a, b) for a in own_axes for b in (*g.AXES, *tilted[::2], spin, velocity)
        ]
        slot.elements = [(form, spin) for form in VECTOR_ELEMENTS]
        yield slot
    table = {name for scene in survey.scenes for name in engine_parameters(scene)}
    if (
        axes
        and all(f"geom.{name}.friction" in table for name in names)
        and survey.scenes[0].touches
    ):
        named = f'f"geom.{{{{{it}.name}}}}.friction"'
        altered = effect(
            "friction",
            "",
            Port("parameter", named.format()),
            f"sim.set_parameter({named}, np.maximum(sim.parameter({named}) + {{value}}, 0))",
        )
        altered = replace(altered, price=price + 4)
        headings = [g.ALONG(g.HEADING(velocity), g.LEVEL_AXIS(at=[b])) for b in g.BEARINGS]
        yield Slot(
            altered, [*motion, *given], motion, places=[*places, *headings * (len(axes) > 1)]
        )


def _add_fields(
    survey: Survey,
    slot: Slot,
    names: Sequence[str],
    position: Expression,
    velocity: Expression,
    axes: Sequence[int],
) -> None:
    """Directions toward and around marked and guessed places, and those of a stream."""
    level = [axis for axis in axes if axis < 2]
    marked = [survey.part(site, "pos") for site in survey.landmarks(names)]
    for place in (*marked, *survey.guessed_places(position, axes)):
        slot.lengths[g.TOWARD(position, place)] = length = g.distance(position, place)
        slot.lengths[g.HEADING(g.TOWARD(position, place))] = length
    if len(level) == 2:
        for place in (*marked, *survey.guessed_places(position, level)):
            slot.lengths[g.AROUND(position, place)] = g.LENGTH(g.AROUND(position, place))
        slot.directions += [
            g.CROSS(g.AXES[2], velocity),
            g.LEVEL_AXIS(at=[0.8]),
            g.LEVEL_AXIS(at=[2.4]),
        ]
    size = float(f"{survey.samples.range(velocity).size / 2:.1g}")
    stream = g.unknown_vector(
        "stream", "m/s", size, tuple(None if i in (level or axes) else 0.0 for i in range(3))
    )
    for signs in product((-0.4, 0.4), repeat=len(stream.constants)):
        flow = g.TOWARD(velocity, stream(at=np.multiply(signs, size).tolist()))
        slot.lengths[flow] = g.LENGTH(flow)
