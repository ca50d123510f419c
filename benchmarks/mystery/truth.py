"""Runs a scene with its true laws."""

import copy
from collections.abc import Sequence

import mujoco
import numpy as np

from benchmarks.mystery.episodes import Episode
from benchmarks.mystery.law import Law, SensorLaw
from benchmarks.mystery.plant import Plant
from benchmarks.mystery.rig import Rig


class RunawayError(Exception):
    """The simulation left the range in which its rig makes sense."""


def compile_scene(rig: Rig, engine: dict[str, float]) -> mujoco.MjModel:
    model = mujoco.MjModel.from_xml_string(rig.xml(engine, true=True) or "<mujoco/>")
    model.actuator_ctrllimited[:] = False  # Commands stay in range, but a law's output need not.
    return model


def simulate(rig: Rig, model: mujoco.MjModel, laws: Sequence[Law], episode: Episode) -> np.ndarray:
    """The noiseless log: one row an instant, one column for each channel of `rig.noise`."""
    plant, laws = Plant(rig, model, episode.start), copy.deepcopy(laws)
    sensors = [law for law in laws if isinstance(law, SensorLaw)]
    trace = np.empty((len(rig.times), len(rig.noise)))
    reported: dict[str, float] = {}
    for row in range(len(trace)):
        inputs = {name: values.item(row) for name, values in episode.inputs.items()}
        for substep in range(round(rig.period / rig.timestep)):
            plant.begin_step(inputs)
            for law in laws:
                law.step(plant)
            if sensors or not substep:
                reported = {name: plant.measure(name) for name in rig.scored}
                if not all(abs(value) < rig.limit for value in reported.values()):
                    raise RunawayError
                for sensor in sensors:
                    sensor.report(reported, plant)
            if not substep:
                trace[row] = [reported[n] if n in reported else plant.measure(n) for n in rig.noise]
            plant.finish_step()
    return trace
