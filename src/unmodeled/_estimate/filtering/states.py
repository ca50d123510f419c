"""Which numbers of a simulation are estimated, and where process noise enters them."""

from collections.abc import Sequence

import mujoco
import numpy as np

from unmodeled._estimate.episodes.starts import StartPrior
from unmodeled._expressions.derivatives import partials
from unmodeled._expressions.graph import Graph
from unmodeled._physics.tracing import FIELD, STATE, Trace
from unmodeled._simulate.coordinates import Coordinates, Number
from unmodeled._simulate.system import System
from unmodeled._types import Array

_POSES_FOR_INERTIA = 300


def active_coordinates(system: System, starts: Sequence[StartPrior]) -> Coordinates:
    """What is in doubt at the start, and the hidden states that follow from that."""
    model = system.scene.model
    doubted = np.any([start.motion_spread[: model.nv] > 0 for start in starts], axis=0)
    dofs = np.flatnonzero(doubted)
    readings = dict.fromkeys(key for start in starts for key in start.readings)
    numbers = [("readings", key, 0) for key in readings]
    numbers += [("hidden", name, 0) for name in system.program.unknown_starts]
    numbers += _followers(system.trace, numbers) if system.trace else []
    rest = 2 * model.nv + np.arange(model.na + len(numbers))
    return Coordinates(model, tuple(numbers), np.concatenate([dofs, model.nv + dofs, rest]))


def _followers(trace: Trace, estimated: Sequence[Number]) -> list[Number]:
    """Hidden states that change smoothly with the motion or with estimated ones. No latch does."""
    graph = Graph(trace.graph.nodes)
    numbers = {
        (variable.part, str(variable.key), i): (graph.leaf(STATE, at, i), node)
        for at, variable in enumerate(trace.variables)
        for i, node in enumerate(variable.updated)
    }
    moved = {at for at, node in enumerate(graph.nodes) if node.kind == FIELD}
    moved |= {numbers[number][0] for number in estimated if number in numbers}
    found: list[Number] = []
    hidden = {n: nodes for n, nodes in numbers.items() if n[0] == "hidden" and n not in estimated}
    order = trace.graph.sources(node for _, node in hidden.values())
    while True:
        for at in order:
            touched = at not in moved and moved.intersection(graph.nodes[at].arguments)
            if touched and graph.nodes[at].kind != "recall":
                moved |= {at for argument, _ in partials(graph, at) if argument in moved}
        if not (new := [n for n, (_, node) in hidden.items() if node in moved and n not in found]):
            return found
        found += new
        moved |= {hidden[number][0] for number in new}


def start_variances(system: System, coordinates: Coordinates, start: StartPrior) -> Array:
    unknown = system.program.unknown_starts
    spreads = {**start.reading_spreads, **{name: state.spread for name, state in unknown.items()}}
    own = [spreads.get(key, 0.0) for _, key, _ in coordinates.numbers]
    return np.concatenate([start.motion_spread, own])[coordinates.active] ** 2


def noise_sources(
    system: System, coordinates: Coordinates, path: Array, intervals: Array, measured: Array
) -> dict[str, Array]:
    """By name, the change (rows, n) that a unit of each noise makes on the way to each row.

    There is a force on each degree of freedom that the mask `measured` shows, as the acceleration
    that it gives there. There is a rate on each reading, and on each hidden state of unknown start.
    """
    model, active = system.scene.model, coordinates.active
    dofs, root = active[active < model.nv], np.sqrt(intervals)[:, None]
    count, sources = len(dofs), {}
    if count:
        mobility = _mobility(model, path)[:, dofs][:, :, dofs]
        mobility /= np.diagonal(mobility, axis1=1, axis2=2).mean(axis=0)
        nearest = np.arange(len(path)) * len(mobility) // len(path)
        for i in np.flatnonzero(measured[:count] | measured[count : 2 * count]).tolist():
            change, speed = np.zeros((len(path), len(active))), root * mobility[nearest, :, i]
            change[:, :count], change[:, count : 2 * count] = speed * intervals[:, None] / 2, speed
            sources[source_name(model, dofs[i])] = change
    for i, (part, key, _) in enumerate(coordinates.numbers, len(active) - len(coordinates.numbers)):
        if part == "readings" or key in system.program.unknown_starts:
            sources[key] = root * (np.arange(len(active)) == i)
    return sources


def source_name(model: mujoco.MjModel, dof: int) -> str:
    body = model.body(model.dof_bodyid[dof])
    return f"{body.name}:{dof - body.dofadr[0]}"


def _mobility(model: mujoco.MjModel, path: Array) -> Array:
    """The inverse of the mass matrix, at poses that are spread evenly along a path."""
    count, data = min(len(path), _POSES_FOR_INERTIA), mujoco.MjData(model)
    found, identity = np.zeros((count, model.nv, model.nv)), np.eye(model.nv)
    for state, inverse in zip(path[np.arange(count) * len(path) // count], found, strict=True):
        data.qpos = state[: model.nq]
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM, mujoco.mj_factorM):
            stage(model, data)
        mujoco.mj_solveM(model, data, inverse, identity)
    return found
