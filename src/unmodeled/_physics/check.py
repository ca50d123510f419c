"""Try a program briefly, to find the mistakes that would otherwise give wrong numbers quietly."""

from dataclasses import replace

import numpy as np

from unmodeled._physics.program import Program
from unmodeled._physics.simulator import Simulator, Start, System
from unmodeled._types import Array

# Sizes that no vector or quaternion has, so that a mistaken axis cannot broadcast.
_CROWD, _FEW = 7, 5
_TICKS = 3


def check_program(system: System, *, strict: bool = True) -> None:
    """Raise `ModelFileError` for a wrong name, or a step that mixes simulations or is random."""
    program = system.program
    for count, mechanism in enumerate(program.mechanisms, 1):
        partial = Program(program.source, program.filename, program.mechanisms[:count])
        crowd, few = (_effects(replace(system, program=partial), n, strict) for n in (_CROWD, _FEW))
        if not np.allclose(crowd[:, :_FEW], few, rtol=1e-9, atol=0, equal_nan=True):
            raise program.fault(
                mechanism,
                f"{mechanism.__name__} gives a result that depends on the other simulations that "
                "run with it, or on chance. Each value holds many simulations, so use norm and dot "
                "from unmodeled.vectors and np.maximum, not np.linalg.norm, np.sum or np.max",
            )


def _effects(system: System, size: int, strict: bool) -> Array:
    """All that the mechanisms do in a few steps, with each simulation set a little apart."""
    apart = 1 + 0.01 * np.arange(size)
    parameters = system.program.parameters
    values = {
        name: np.resize(p.choices, size) if p.choices else p.from_axis(p.centre + apart - 1)
        for name, p in parameters.items()
    }
    sim = Simulator(system, size, values, strict=strict)
    start = system.scene.start
    readings = {c.key: apart.copy() for c in system.channels if c.role == "reading"}
    qvel = np.outer(0.1 * apart, np.ones(len(start.qvel)))
    sim.place(Start(np.tile(start.qpos, (size, 1)), qvel, readings))
    for _ in range(_TICKS):
        sim.step(np.outer(np.ones(len(system.inputs)), apart))
    view = sim.view
    named = (view._readings, view._reports, view._inputs, view._changes)
    arrays = [view._wrenches.T, view._efforts.T, *(a for part in named for a in part.values())]
    return np.concatenate([array.reshape(-1, size) for array in (*arrays, *view._numbers)])
