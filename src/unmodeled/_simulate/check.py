"""Try a program briefly, to find the mistakes that would otherwise give wrong numbers quietly."""

import numpy as np

from unmodeled._physics.tracing import trace
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import System
from unmodeled._simulate.untrusted import transport
from unmodeled._types import Array

# Sizes that no vector or quaternion has, so that a mistaken axis cannot broadcast.
_CROWD, _FEW = 7, 5
_SECONDS, _MOST_STEPS, _FEWEST_STEPS = 0.06, 30, 3


def check_program(system: System, *, strict: bool = True) -> None:
    """Raise `ModelFileError` for a wrong name, or a step that mixes simulations or is random."""
    program = system.program
    if confinement := program.confinement:
        if not program.trace(system.scene, system.channels, system.dt, strict=strict):
            confinement.call("check", transport.request(system), strict)
        return
    names = list(program.summaries)
    for count, name in enumerate(names, 1):
        if not _is_repeatable(system.only(*names[:count]), strict):
            raise program.fault(
                name,
                f"{name} gives a result that depends on the other simulations that "
                "run with it, or on chance. Each value holds many simulations, so use norm and dot "
                "from unmodeled.vectors and np.maximum, not np.linalg.norm, np.sum or np.max",
            )


def _is_repeatable(system: System, strict: bool) -> bool:
    given = system.program.kinds, system.scene, system.channels, system.dt, strict
    if (first := trace(*given)) and (second := trace(*given)):
        same = repr(first.to_json()) == repr(second.to_json())
        if not (same and first.graph.guarded):
            return same
    crowd, few = _effects(system, _CROWD, strict, not first), _effects(system, _FEW, strict, True)
    return np.allclose(crowd[:, :_FEW], few, rtol=1e-9, atol=1e-12 * bool(first), equal_nan=True)


def _effects(system: System, size: int, strict: bool, in_python: bool) -> Array:
    """What the mechanisms do in a few steps, with the simulations a little apart."""
    apart = 1 + 0.01 * np.arange(size)
    parameters = system.program.parameters
    values = {
        name: np.resize(p.choices, size) if p.choices else p.from_axis(p.centre + apart - 1)
        for name, p in parameters.items()
    }
    sim, start = Simulator(system, size, values), system.scene.start
    if in_python:
        sim.interpret(strict=strict)
    readings = {c.key: apart.copy() for c in system.channels if c.role == "reading"}
    qvel = np.outer(0.1 * apart, np.ones(len(start.qvel)))
    sim.place(Start(np.tile(start.qpos, (size, 1)), qvel, readings))
    steps = min(max(system.steps_in(_SECONDS), _FEWEST_STEPS), _MOST_STEPS)
    sim.step(inputs := np.outer(np.ones(len(system.inputs)), apart), steps)
    loads = (sim.engine.batch.state[field].T for field in ("xfrc_applied", "qfrc_applied", "ctrl"))
    effects = *loads, *sim.state.parts["changes"].values(), sim.observe(inputs, system.channels)
    return np.concatenate([a.reshape(-1, size) for a in (apart, *effects, *sim.state.numbers())])
