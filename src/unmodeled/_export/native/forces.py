"""Forces that a joint, a motor's ripple or the medium can give."""

import copy
from collections.abc import Mapping

import mujoco
import numpy as np
from scipy.optimize import least_squares, nnls

from unmodeled._export.native.edit import CLOSE, Edit, Reach, value_of
from unmodeled._physics.tracing import FIELD
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import System
from unmodeled._types import Array

_PROBES, _NO_INPUT = 96, int(mujoco.mjtCtrlInput.mjINPUT_NONE)
_PASSIVE = ("damping", "quadratic damping", "cubic damping", "friction", "stiffness")


def of_forces(system: System, values: Mapping[str, float], reach: Reach) -> list[Edit | None]:
    """For a mechanism with no memory, from its forces at random states."""
    rng, model = np.random.default_rng(0), copy.copy(system.scene.model)
    qpos, qvel, inputs = (
        rng.uniform(r[0], r[1], (_PROBES, r.shape[1]))
        for r in (reach.qpos, reach.qvel, reach.inputs)
    )
    # Dry friction may be written with a slope near rest, so probes keep clear of that.
    qvel += 0.1 * np.sign(qvel) * np.ptp(reach.qvel, axis=0)
    for pose in qpos:
        mujoco.mj_normalizeQuat(model, pose)
    sim, data = Simulator(system, _PROBES, values), mujoco.MjData(model)
    sim.engine.write_into(model)
    sim.place(Start(qpos, qvel))
    sim.step(inputs.T, 1, moving=False)
    forces = sim.engine.state["qfrc_applied"].copy()
    for probe, wrenches in enumerate(sim.engine.state["xfrc_applied"]):
        _place(model, data, qpos[probe], qvel[probe])
        for body in np.flatnonzero(wrenches.any(axis=1)):
            force, torque = np.split(wrenches[body], 2)
            mujoco.mj_applyFT(model, data, force, torque, data.xipos[body], body, forces[probe])
    dofs = np.flatnonzero(np.abs(forces).max(axis=0) > 1e-9 * np.abs(forces).max()).tolist()
    found = [_on_a_joint(system, values, dof, (qpos, qvel, inputs), forces[:, dof]) for dof in dofs]
    return [_of_the_medium(model, qpos, qvel, forces)] if None in found else found


def _place(model: mujoco.MjModel, data: mujoco.MjData, qpos: Array, qvel: Array) -> None:
    data.qpos, data.qvel = qpos, qvel
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel, mujoco.mj_passive):
        stage(model, data)


def _ripples(system: System, values: Mapping[str, float], at: int) -> set[float]:
    """The periods a turn of each sine of one coordinate."""
    assert system.trace
    graph = system.trace.graph
    position = [i for i, node in enumerate(graph.nodes) if node == (FIELD, (), ("qpos", at))]
    angles = (node.arguments[0] for node in graph.nodes if node.kind in ("sin", "cos"))
    ends = (
        [value_of(graph, a, values, dict.fromkeys(position, q)) for q in (0, 1)] for a in angles
    )
    return {abs(end - start) for start, end in ends if abs(end - start) > 0}


def _on_a_joint(
    system: System, values: Mapping[str, float], dof: int, probes: tuple[Array, ...], force: Array
) -> Edit | None:
    """A force on a hinge or a slide that turns only on that joint and its actuator's command."""
    model, names, (qpos, qvel, inputs) = system.scene.model, system.scene.names, probes
    joint = model.joint(model.dof_jntid[dof])
    if not names or joint.type[0] < int(mujoco.mjtJoint.mjJNT_SLIDE):
        return None
    name, v, q = joint.name, qvel[:, dof], qpos[:, joint.qposadr[0]]
    terms: dict[tuple[str, object], Array] = {
        (word, None): -each
        for word, each in zip(_PASSIVE, (v, v * np.abs(v), v**3, np.sign(v), q), strict=True)
    }
    terms["load", None] = np.ones(_PROBES)
    poles = _ripples(system, values, int(joint.qposadr[0]))
    terms |= {("cogging", (k, i)): np.sin(k * q + i * np.pi / 2) for k in poles for i in (0, 1)}
    for i, channel in enumerate(system.inputs):
        if channel.part == "ctrl" and names.actuators[channel.target].joint == name:
            terms["gain", channel.target] = inputs[:, i]
    size = np.linalg.norm(force)
    fitted = np.linalg.lstsq(np.column_stack([*terms.values()]), force)[0]
    pairs = zip(terms.items(), fitted, strict=True)
    if not (terms := {n: t for (n, t), c in pairs if np.linalg.norm(c * t) > CLOSE * size / 4}):
        return None
    fitted = np.linalg.lstsq(design := np.column_stack([*terms.values()]), force)[0]
    if np.linalg.norm(design @ fitted - force) > CLOSE * size:
        return None
    sizes = dict(zip(terms, fitted.tolist(), strict=True))
    *damping, friction, stiffness, load = (sizes.get((w, None), 0.0) for w in (*_PASSIVE, "load"))

    def make(spec: mujoco.MjSpec) -> bool:
        own, hinge = spec.joint(name), joint.type[0] == mujoco.mjtJoint.mjJNT_HINGE
        own.damping += damping
        own.frictionloss += friction
        if stiffness:
            unit = np.pi / 180 if hinge and spec.compiler.degree else 1
            pull = own.stiffness[0] * own.springref * unit + load
            own.stiffness[0] += stiffness
            own.springref = pull / own.stiffness[0] / unit
        ripples = [
            (k, complex(*(sizes.get(("cogging", (k, i)), 0) for i in (0, 1)))) for k in poles
        ]
        # A steady load is a ripple that stands at its crest.
        for k, wave in (each for each in (*ripples, (0, 1j * load * (not stiffness))) if each[1]):
            motor = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            motor.set_to_dcmotor(
                [0, 0], 1, cogging=[abs(wave), k, np.angle(wave)], ctrlspec=_NO_INPUT
            )
        for (word, actuator), gain in sizes.items():
            if word == "gain":
                spec.actuator(actuator).gainprm[0] += gain / spec.actuator(actuator).gear[0]
        return bool(min(*own.damping, own.frictionloss, own.stiffness[0]) >= 0)

    return Edit(f"{' and '.join(dict.fromkeys(word for word, _ in sizes))} on {name}", make)


def _of_the_medium(model: mujoco.MjModel, qpos: Array, qvel: Array, forces: Array) -> Edit | None:
    """Drag in a wind, if it acts on every body as the engine's own would."""
    if model.opt.density or model.opt.viscosity:
        return None
    data = mujoco.MjData(model)

    def fluid(density: float, viscosity: float, wind: Array) -> Array:
        model.opt.density, model.opt.viscosity, model.opt.wind = density, viscosity, wind
        found = np.zeros(forces.shape)
        for own, state in zip(found, zip(qpos, qvel, strict=True), strict=True):
            _place(model, data, *state)
            own[:] = data.qfrc_fluid
        return found.ravel()

    def best(wind: Array) -> tuple[Array, Array]:
        design = np.column_stack([fluid(1, 0, wind), fluid(0, 1, wind)])
        sizes = nnls(design, forces.ravel())[0]
        return sizes, design @ sizes - forces.ravel()

    wind = least_squares(lambda wind: best(wind)[1], np.zeros(3), max_nfev=10).x.round(6)
    sizes, missed = best(wind)

    def make(spec: mujoco.MjSpec) -> bool:
        if spec.option.density or spec.option.viscosity:
            return False
        spec.option.density, spec.option.viscosity, spec.option.wind = *sizes, wind
        return True

    close = np.linalg.norm(missed) < CLOSE * np.linalg.norm(forces)
    return Edit("the medium's density, viscosity and wind", make) if close else None
