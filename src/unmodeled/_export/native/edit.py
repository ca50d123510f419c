"""What the matching of mechanisms with MJCF's own features works with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from unmodeled._estimate.filtering.states import source_name
from unmodeled._estimate.posterior.envelope import POSITION
from unmodeled._expressions.graph import CONSTANT, OPERATIONS, Graph
from unmodeled._physics.tracing import PARAMETER
from unmodeled._simulate.system import System
from unmodeled._types import Array

CLOSE = 0.02
"""A feature matches if it misses the mechanism's effect by no more than this share."""
_USUAL = 0.5


@dataclass(frozen=True)
class Edit:
    """`make` adds to what a scene has, or returns False if it cannot. `words` say what it adds."""

    words: str
    make: Callable[[mujoco.MjSpec], bool]


@dataclass(frozen=True)
class Reach:
    """The least and greatest of each coordinate, velocity and input at which to compare."""

    qpos: Array
    qvel: Array
    inputs: Array

    @classmethod
    def of(cls, system: System, ranges: Mapping[str, Sequence[float]]) -> "Reach":
        """From the `ranges` that training showed, as an `Envelope` names them."""
        model, start = system.scene.model, system.scene.start
        qpos, fastest = start.qpos + np.array([[-_USUAL], [_USUAL]]), np.full(model.nv, _USUAL)
        for dof in range(model.nv):
            joint, name = model.joint(model.dof_jntid[dof]), source_name(model, dof)
            fastest[dof] = np.abs(ranges.get(name, _USUAL)).max()
            if own := ranges.get(name + POSITION):
                qpos[:, joint.qposadr[0] + dof - joint.dofadr[0]] = own
            elif joint.type[0] == mujoco.mjtJoint.mjJNT_HINGE:
                qpos[:, joint.qposadr[0]] = -np.pi, np.pi
        inputs = [ranges.get(channel.name, (-1, 1)) for channel in system.inputs]
        return cls(qpos, np.array([-fastest, fastest]), np.reshape(inputs, (-1, 2)).T)


def value_of(
    graph: Graph, node: int, values: Mapping[str, float], given: Mapping[int, float]
) -> float:
    """With some nodes `given`. It is NaN if it turns on any other leaf than a parameter."""
    found = dict(given)
    for at in (at for at in graph.sources([node]) if at not in given):
        kind, arguments, label = graph.nodes[at]
        if kind in OPERATIONS:
            found[at] = float(OPERATIONS[kind].value(*(found[each] for each in arguments)))
        elif kind == CONSTANT:
            found[at] = float(label[0])
        else:
            found[at] = values.get(str(label[0]), np.nan) if kind == PARAMETER else np.nan
    return found[node]
