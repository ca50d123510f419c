"""A learned model inside a user's own loop over `mj_step`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from unmodeled._api.edits import current_belief
from unmodeled._api.record import Record
from unmodeled._errors import InputError, choices
from unmodeled._physics.simulator import Simulator, Start, System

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
        if ".weld(" in hypothesis.program.source:
            raise InputError(
                "A model with welds cannot be applied, as it would add to your MjModel."
            )
        self._system = System(scene, hypothesis.program, belief.channels, hypothesis.period)
        self._model, self._data, self._facts = model, data, belief.facts
        self.reset()

    def reset(self, readings: Mapping[str, float] = {}) -> None:
        """Forget hidden state, as a new episode does. Readings start here, or as in training.

        This happens by itself when the data's time goes back.
        """
        self._sim = sim = Simulator(self._system, 1, self._values)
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
        view, own = self._sim.view, (c for c in self._system.channels if c.role == "reading")
        return {c.name: float(view._reports.get(c.key, view._readings[c.key])[0]) for c in own}

    @contextmanager
    def acting(self, inputs: Mapping[str, float] = {}) -> Iterator[None]:
        """Within this, the data has the mechanisms' forces and controls besides your own.

        `inputs` are those that no actuator takes. Each is 0 at first, and holds until it is given.
        """
        data, view = self._data, self._sim.view
        if data.time < self._last:
            self.reset()
            view = self._sim.view
        _check(inputs, {c.name: c.key for c in self._system.inputs if not c.source}, "inputs")
        self._held |= inputs
        self._last = data.time
        if data.time > self._due - self._model.opt.timestep / 2:
            self._act()
        own = {
            name: getattr(data, name).copy() for name in ("xfrc_applied", "qfrc_applied", "ctrl")
        }
        data.xfrc_applied += view._wrenches[0]
        data.qfrc_applied += view._efforts[0]
        for at, value in self._commands.items():
            data.ctrl[at] = value
        try:
            yield
        finally:
            for name, value in own.items():
                getattr(data, name)[...] = value

    def _act(self) -> None:
        sim, data, system = self._sim, self._data, self._system
        for name in ("act", "mocap_pos", "mocap_quat", "ctrl"):
            sim.engine.state[name][0] = getattr(data, name)
        sim.place(Start(data.qpos[None], data.qvel[None]), np.ones(1, bool))
        sim._idle = {key: data.ctrl[[at]] for key, at in sim._controls.items()}
        given = [
            sim._idle[c.key] if c.source else [self._held.get(c.name, 0.0)] for c in system.inputs
        ]
        sim.act(np.array(given, float).reshape(-1, 1))
        changed = ".set_input(" in system.program.source
        self._commands = {at: sim.view._inputs[k][0] for k, at in sim._controls.items() if changed}
        sim.advance(np.zeros(1, bool))
        if ".set_parameter(" in system.program.source:
            sim.engine.write_into(self._model)
        self._due += system.dt


def _check(given: Mapping[str, float], known: Mapping[str, str], what: str) -> None:
    for name in (name for name in given if name not in known):
        raise InputError(f"{name!r} is none of the model's {what}. {choices(name, known, what)}")
