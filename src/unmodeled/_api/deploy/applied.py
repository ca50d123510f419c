"""A learned model inside a user's own loop over `mj_step`."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from unmodeled._api.common import PathLike
from unmodeled._api.predict.situation import scene_for
from unmodeled._api.predict.transfer import placed
from unmodeled._api.store.edits import current_belief
from unmodeled._api.store.record import Record
from unmodeled._errors import InputError, choices
from unmodeled._export.mjdata_forces import CompiledActor, ShadowActor
from unmodeled._physics.scene import CompiledScene, Scene
from unmodeled._physics.servos import driven_actuators
from unmodeled._simulate.c_api import without_callbacks
from unmodeled._simulate.engine import Engine
from unmodeled._simulate.system import System

_LAYOUT = ("nq", "nv", "nbody", "njnt", "ngeom", "nu", "nsensordata", "neq")
_OF_AN_ACTUATOR = ("dyntype", "gaintype", "biastype", "gainprm", "biasprm", "gear")
_LIMITS = ("ctrllimited", "ctrlrange", "forcelimited", "forcerange")


class Applied:
    """Get one from `Model.apply`, and put each step inside it.

    with applied.acting({"fan": 1}):
        mujoco.mj_step(model, data)

    `left_out` names the mechanisms and the parameters that found no place in the scene.
    """

    def __init__(
        self, record: Record, model: Any, data: Any, draw: int | None, file: PathLike | None
    ) -> None:
        if not record.scene.present:
            raise InputError(
                "This model was learned with no scene, so there is none to apply it to."
            )
        with without_callbacks:
            _give_drives(record, model)
            scene = _as_scene(record, model, file)
            belief, self.left_out = current_belief(record), list[str]()
            if scene is not record.scene:
                belief, self.left_out = placed(belief, record.scene, scene)
            first, values = belief.one(draw)
            kept = values.keys() - {*self.left_out, *record.program.parameters}
            if self.left_out and not (kept or first.program.mechanisms):
                raise InputError(
                    "Nothing that was learned has a place in this scene. Load another."
                )
            if self.left_out:
                warnings.warn(
                    f"The scene has no place for {', '.join(self.left_out)}.", stacklevel=3
                )
            # The user's loop sets the pace, so the mechanisms go at its timestep.
            system = System(
                scene, first.program, belief.channels, replace(first.stepping, substeps=1)
            )
            arrays = {name: np.array([value]) for name, value in values.items()}
            Engine(scene, 1, arrays, no_slip=first.stepping.no_slip).write_into(model)
            plain = system.trace and not any(system.trace.added)
            self._actor = (CompiledActor if plain else ShadowActor)(
                system, belief, values, model, data
            )
        self._model, self._data, self._dt = model, data, float(model.opt.timestep)
        self._channels = [channel for channel in system.channels if channel.role != "input"]
        free = [channel for channel in system.inputs if not channel.source]
        self._inputs = {channel.name: at for at, channel in enumerate(free)}
        self._mocap = [
            (at, *scene.mocap_inputs[c.key])
            for at, c in enumerate(free)
            if c.key in scene.mocap_inputs
        ]
        faulty = system.trace.effects.reports if system.trace else [c.key for c in self._channels]
        self._sensors = {
            int(model.sensor(c.target).adr[0]) + int(c.part): at
            for at, c in enumerate(self._channels)
            if c.source == "sensor" and c.key in faulty
        }
        self._arrays = [(array, array.copy()) for array in self._actor.written]
        self._callback, self._shown = None, np.zeros(0)
        self.reset()

    def reset(self, readings: Mapping[str, float] = {}) -> None:
        """Forget hidden state, as a new episode does. Readings start here, or as in training.

        This happens by itself when the data's time goes back.
        """
        _check(readings, [c.name for c in self._channels if c.role == "reading"], "readings")
        with without_callbacks:
            self._actor.restart(readings)
        self._actor.inputs[:] = 0
        self._due = self._last = self._data.time

    @property
    def measured(self) -> dict[str, float]:
        """What each of the logs' channels would show now, with the sensors' faults and no noise."""
        with without_callbacks:
            values = self._actor.measure().tolist()
        return {channel.name: value for channel, value in zip(self._channels, values, strict=True)}

    @property
    def readings(self) -> dict[str, float]:
        """The present value of each quantity that the engine lacks."""
        measured = self.measured
        return {c.name: measured[c.name] for c in self._channels if c.role == "reading"}

    def acting(self, inputs: Mapping[str, float] = {}) -> "Applied":
        """Within this, the data has the mechanisms' forces and controls besides your own.

        `inputs` are those that no actuator takes. Each is 0 at first, and holds until it is given.
        """
        if self._data.time < self._last:
            self.reset()
        for name, value in inputs.items():
            _check((name,), self._inputs, "inputs")
            self._actor.inputs[self._inputs[name]] = value
        return self

    def __enter__(self) -> None:
        actor, now = self._actor, self._data.time
        if (callback := mujoco.get_mjcb_control()) is not None:
            # A controller would undo what happens to its commands, so it runs first, and only once.
            mujoco.mj_step1(self._model, self._data)
            mujoco.set_mjcb_control(None)
        self._callback, self._last = callback, now
        for array, own in self._arrays:
            own[...] = array
        for at, field, place in self._mocap:
            actor.inputs[at] = getattr(self._data, field).flat[place]
        if self._sensors:
            self._shown = actor.measure()
        # Where the last block took several steps, the mechanisms' state catches up.
        while now > self._due + self._dt / 2:
            actor.act()
            self._restore()
            self._due += self._dt
        actor.act()
        self._due = now + self._dt

    def __exit__(self, *_: object) -> None:
        self._restore()
        for address, at in self._sensors.items():
            self._data.sensordata[address] = self._shown[at]
        if self._callback is not None:
            mujoco.set_mjcb_control(self._callback)

    def _restore(self) -> None:
        for array, own in self._arrays:
            array[...] = own


def _as_scene(record: Record, model: Any, file: PathLike | None) -> Scene:
    """With its text, if that is known and needed."""
    scene, trace = scene_for(record, file, None), record.systems()[0].trace
    same = all(getattr(model, size) == getattr(scene.model, size) for size in _LAYOUT)
    same = same and _in_order(model, scene)
    if file is not None and not same:
        raise InputError(f"{file} is not the scene of this MjModel. Give the one that it is from.")
    if same and record.program.confinement and model.opt.timestep == scene.model.opt.timestep:
        return scene  # Its stored graph will do, and no code need run.
    if not same or (trace and not any(trace.added) and file is None):
        return CompiledScene(model, record.scene)
    spec = scene.spec()
    spec.option.timestep = model.opt.timestep
    return Scene(spec, scene.keyframe)


def _in_order(model: Any, scene: Scene) -> bool:
    """Whether what it names is where the scene has it."""
    return all(
        getattr(model, kind)(at).name in ("", getattr(scene.model, kind)(at).name)
        for kind, count in (("body", model.nbody), ("joint", model.njnt))
        for at in range(count)
    )


def _give_drives(record: Record, model: Any) -> None:
    """Turn its actuators into the servos and motors that the logs' inputs were for."""
    own, options = record.scene.model, record.options
    for name in driven_actuators(record.scene, options.pd, options.efforts):
        if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_ACTUATOR, name) < 0:
            raise InputError(
                f"The model drives a joint with an actuator {name!r}, which your MjModel lacks. "
                "Add a motor of that name, or load what `unmodeled export` writes."
            )
        for field in (*_OF_AN_ACTUATOR, *_LIMITS):
            getattr(model.actuator(name), field)[...] = getattr(own.actuator(name), field)
        if own.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST:
            model.opt.integrator = own.opt.integrator


def _check(given: Iterable[str], known: Collection[str], what: str) -> None:
    for name in (name for name in given if name not in known):
        raise InputError(f"{name!r} is none of the model's {what}. {choices(name, known, what)}")
