"""A learned model inside a user's own loop over `mj_step`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from unmodeled._api.edits import current_belief
from unmodeled._api.record import Record
from unmodeled._errors import InputError, choices
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import System
from unmodeled._simulate.tape import input_places

_SIZES = ("nq", "nv", "nbody", "ngeom", "nu")


class Applied:
    """Get one from `Model.apply`, and put each step inside it.

    with applied.acting({"fan": 1}):
        mujoco.mj_step(model, data)
    """

    def __init__(self, record: Record, model: Any, data: Any, draw: int | None) -> None:
        scene, belief = record.scene, current_belief(record)
        if not scene.present or any(getattr(model, n) != getattr(scene.model, n) for n in _SIZES):
            raise InputError("This is not the scene that the model was learned in. Load that one.")
        hypothesis, self._values = belief.one(draw)
        names = scene.names
        assert names
        controls = [
            names.control_channel(name, i)
            for name, actuator in names.actuators.items()
            for i in range(len(actuator.controls))
        ]
        channels = belief.channels_with(controls)
        self._system = System(scene, hypothesis.program, channels, hypothesis.stepping)
        places = input_places(self._system, ())
        self._sources = [(c.name, places.get(c.key)) for c in self._system.inputs]
        self._inputs = np.zeros((len(self._sources), 1))
        self._model, self._data, self._facts = model, data, belief.facts
        self.reset()

    def reset(self, readings: Mapping[str, float] = {}) -> None:
        """Forget hidden state, as a new episode does. Readings start here, or as in training.

        This happens by itself when the data's time goes back.
        """
        self._sim = sim = Simulator(self._system, 1, self._values)
        self._refuse_welds()
        sim.engine.write_into(self._model)
        known = {c.name: c.key for c in self._system.channels if c.role == "reading"}
        _check(readings, known, "readings")
        first = {
            key: np.array([readings.get(n, self._facts[key].start)]) for n, key in known.items()
        }
        sim.place(Start(self._data.qpos[None], self._data.qvel[None], first))
        self._due, self._last, self._held = self._data.time, self._data.time, dict[str, float]()

    @property
    def readings(self) -> dict[str, float]:
        """The present value of each quantity that the engine lacks."""
        own = [channel for channel in self._system.channels if channel.role == "reading"]
        values = self._sim.observe(self._inputs, own)[:, 0].tolist()
        return {channel.name: value for channel, value in zip(own, values, strict=True)}

    @contextmanager
    def acting(self, inputs: Mapping[str, float] = {}) -> Iterator[None]:
        """Within this, the data has the mechanisms' forces and controls besides your own.

        `inputs` are those that no actuator takes. Each is 0 at first, and holds until it is given.
        """
        data = self._data
        if data.time < self._last:
            self.reset()
        _check(inputs, {c.name: c.key for c in self._system.inputs if not c.source}, "inputs")
        self._held |= inputs
        self._last = data.time
        while data.time > self._due - self._model.opt.timestep / 2:
            self._act()
        own = {
            name: getattr(data, name).copy() for name in ("xfrc_applied", "qfrc_applied", "ctrl")
        }
        state = self._sim.engine.state
        data.xfrc_applied += state["xfrc_applied"][0]
        data.qfrc_applied += state["qfrc_applied"][0]
        data.ctrl[self._changed] = state["ctrl"][0, self._changed]
        try:
            yield
        finally:
            for name, value in own.items():
                getattr(data, name)[...] = value

    def _act(self) -> None:
        sim, data = self._sim, self._data
        for name in ("qpos", "qvel", "act", "mocap_pos", "mocap_quat"):
            sim.engine.state[name][0] = getattr(data, name)
        sim.engine.moved()
        for row, (name, place) in zip(self._inputs, self._sources, strict=True):
            usual = getattr(data, place[0]).flat[place[1]] if place else 0.0
            row[0] = self._held.get(name, usual)
        sim.step(self._inputs, 1, moving=False)
        self._refuse_welds()
        self._changed = sim.engine.state["ctrl"][0] != data.ctrl
        if changes := sim.state.parts["changes"]:
            sim.engine.change(changes)
            sim.engine.write_into(self._model)
        self._due = max(self._due + self._system.dt, data.time - self._model.opt.timestep)

    def _refuse_welds(self) -> None:
        if self._sim.state.welds:
            raise InputError(
                "A model with welds cannot be applied, as it would add to your MjModel."
            )


def _check(given: Mapping[str, float], known: Mapping[str, str], what: str) -> None:
    for name in (name for name in given if name not in known):
        raise InputError(f"{name!r} is none of the model's {what}. {choices(name, known, what)}")
