"""What may act on joints and actuators."""

from collections.abc import Iterator

import mujoco
import numpy as np

from unmodeled._discovery.grammar import effects as e
from unmodeled._discovery.grammar.signals import (
    Difference,
    State,
    Time,
)
from unmodeled._discovery.grammar.subjects import (
    One,
)
from unmodeled._discovery.vocabulary.slot import Slot
from unmodeled._discovery.vocabulary.survey import Survey
from unmodeled._physics.catalogue import joint_units


def joint_slots(survey: Survey) -> Iterator[Slot]:
    model, sim = survey.scene.model, survey.tracked.trace.sim
    felt = np.abs(survey.tracked.mobility).max(axis=(0, 1)) > 0
    names = [name for name in sim._names("joint") if felt[model.joint(name).dofadr[0]]]
    units = {name: joint_units(model, model.joint(name).id) for name in names}
    states = {
        n: tuple(State(One("joint", n), a, units[n][a]) for a in ("pos", "vel")) for n in names
    }
    for i, name in enumerate(names):
        joint = model.joint(name).id
        drives = [
            signal
            for channel, signal in survey.inputs.items()
            if channel.source and model.actuator(channel.target).trnid[0] == joint
        ]
        others = sorted(names[:i] + names[i + 1 :], key=lambda n: abs(names.index(n) - i))
        others = [n for n in others if _may_be_coupled(survey, joint, model.joint(n).id)][:2]
        alike = [n for n in others if units[n] == units[name]]
        gaps = [
            Difference(a, b) for n in alike for a, b in zip(states[name], states[n], strict=True)
        ]
        yield Slot(
            e.Drive(One("joint", name), units[name]["effort"]),
            (None,),
            (*survey.free_inputs, *drives, *survey.readings.values()),
            (*states[name], *gaps[::2], Time()),
            (*gaps[1::2], *(state for other in others for state in states[other])),
        )


def _may_be_coupled(survey: Survey, a: int, b: int) -> bool:
    """Slides that carry bodies about a plane are not: forces on the bodies say that better."""
    model, axes = survey.scene.model, survey.scene.start.xaxis
    slides = model.jnt_type == int(mujoco.mjtJoint.mjJNT_SLIDE)
    trees = model.body_rootid[model.jnt_bodyid]
    planar = any((slides & (trees == trees[joint])).sum() > 1 for joint in (a, b))
    return not (slides[a] and slides[b] and (planar or abs(axes[a] @ axes[b]) < 0.1))


def command_slots(survey: Survey) -> Iterator[Slot]:
    for channel, signal in survey.inputs.items():
        if channel.key in survey.tracked.by_value:
            yield Slot(e.Command(signal, channel.key), (None,), (signal,))
            causes = (*survey.free_inputs, signal, *survey.readings.values())
            yield Slot(e.Boost(signal, channel.key), (None,), causes, (Time(),))
