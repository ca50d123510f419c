"""Mechanisms as MJCF. The graph says what each acts on, and its values are matched numerically."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.optimize import least_squares

from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.state import Start
from unmodeled._simulate.system import System
from unmodeled._types import Array

_PROBES, _TICKS, _CLOSE = 96, 200, 0.02


@dataclass(frozen=True)
class Edit:
    """`words` say what it makes of a scene whose other values are already in place."""

    words: str
    make: Callable[[mujoco.MjSpec], None]


@dataclass(frozen=True)
class Reach:
    """The least and greatest of each coordinate, velocity and input that training showed."""

    qpos: Array
    qvel: Array
    inputs: Array


def edits(system: System, values: Mapping[str, float], reach: Reach) -> list[Edit] | None:
    """For a system with one mechanism. None if MJCF cannot express it."""
    trace = system.trace
    if not trace or trace.uses_time or trace.effects.reports or system.uses_readings:
        return None
    if trace.keeps("welds", "changes") or (trace.effects.inputs and trace.effects.forces):
        return None
    if trace.effects.inputs:
        found = list(_of_commands(system, values, reach))
    else:
        found = [None] if system.remembers else list(_of_forces(system, values, reach))
    return None if None in found or not found else [edit for edit in found if edit]


def _of_forces(system: System, values: Mapping[str, float], reach: Reach) -> Iterator[Edit | None]:
    """A force on a hinge or a slide that turns only on that joint and its actuator's command."""
    rng, model = np.random.default_rng(0), system.scene.model
    qpos, qvel, inputs = (
        rng.uniform(r[0], r[1], (_PROBES, r.shape[1]))
        for r in (reach.qpos, reach.qvel, reach.inputs)
    )
    # Dry friction may be written with a slope near rest, so probes keep clear of that.
    qvel += 0.1 * np.sign(qvel) * np.ptp(reach.qvel, axis=0)
    sim, data = Simulator(system, _PROBES, values), mujoco.MjData(model)
    sim.place(Start(qpos, qvel))
    sim.step(inputs.T, 1, moving=False)
    forces = sim.engine.state["qfrc_applied"].copy()
    for probe, wrenches in enumerate(sim.engine.state["xfrc_applied"]):
        data.qpos = qpos[probe]
        mujoco.mj_forward(model, data)
        for body in np.flatnonzero(wrenches.any(axis=1)):
            mujoco.mj_applyFT(
                model, data, *np.split(wrenches[body], 2), data.xipos[body], body, forces[probe]
            )
    for dof in np.flatnonzero(np.abs(forces).max(axis=0) > 1e-9 * np.abs(forces).max()):
        joint = model.joint(model.dof_jntid[dof])
        if joint.type[0] < int(mujoco.mjtJoint.mjJNT_SLIDE):
            yield None
            continue
        v, q = qvel[:, dof], qpos[:, joint.qposadr[0]]
        terms = {"damping": -v, "quadratic damping": -v * np.abs(v), "cubic damping": -(v**3)}
        terms |= {"friction": -np.sign(v), "stiffness": -q, "load": np.ones(_PROBES)}
        names = system.scene.names
        for i, channel in enumerate(system.inputs):
            if (
                names
                and channel.part == "ctrl"
                and names.actuators[channel.target].joint == joint.name
            ):
                terms[f"gain of {channel.target}"] = inputs[:, i]
        yield _on_a_joint(model, joint.name, terms, forces[:, dof])


def _on_a_joint(
    model: mujoco.MjModel, name: str, terms: dict[str, Array], force: Array
) -> Edit | None:
    size = np.linalg.norm(force)
    fitted = np.linalg.lstsq(np.column_stack(list(terms.values())), force)[0]
    terms = {
        n: t
        for (n, t), c in zip(terms.items(), fitted, strict=True)
        if np.linalg.norm(c * t) > _CLOSE * size
    }
    if not terms:
        return None
    fitted = np.linalg.lstsq(design := np.column_stack(list(terms.values())), force)[0]
    sizes, load = (
        dict(zip(terms, fitted.tolist(), strict=True)),
        "load" in terms and "stiffness" not in terms,
    )
    passive = (value for term, value in sizes.items() if term != "load" and "gain" not in term)
    if (
        np.linalg.norm(design @ fitted - force) > _CLOSE * size
        or load
        or min(passive, default=0) < 0
    ):
        return None
    hinge = model.joint(name).type[0] == mujoco.mjtJoint.mjJNT_HINGE

    def make(spec: mujoco.MjSpec) -> None:
        joint, unit = spec.joint(name), np.pi / 180 if hinge and spec.compiler.degree else 1
        joint.damping += [sizes.get(f"{order}damping", 0) for order in ("", "quadratic ", "cubic ")]
        joint.frictionloss += sizes.get("friction", 0)
        if "stiffness" in sizes:
            pull = joint.stiffness[0] * joint.springref * unit + sizes.get("load", 0)
            joint.stiffness[0] += sizes["stiffness"]
            joint.springref = pull / joint.stiffness[0] / unit
        for term in (term for term in sizes if term.startswith("gain of ")):
            actuator = spec.actuator(term.removeprefix("gain of "))
            actuator.gainprm[0] += sizes[term] / actuator.gear[0]

    return Edit(f"{' and '.join(term for term in sizes if term != 'load')} on {name}", make)


def _of_commands(
    system: System, values: Mapping[str, float], reach: Reach
) -> Iterator[Edit | None]:
    """An actuator that gets its command late, or through a lag, or only within some limits."""
    sim, dt = Simulator(system, 1, values), system.dt
    steps = np.random.default_rng(0).uniform(
        reach.inputs[0], reach.inputs[1], (12, reach.inputs.shape[1])
    )
    steps[0], steps[1:3] = 0, reach.inputs
    given, got = np.repeat(steps, _TICKS, axis=0), []
    for row in given:
        got.append(sim.observe(row[:, None], system.inputs)[:, 0])
        sim.step(row[:, None], 1, moving=False)
    for channel, before, after in zip(system.inputs, given.T, np.transpose(got), strict=True):
        if (before != after).any():
            yield (
                _on_an_actuator(channel.target, before, after, dt)
                if channel.part == "ctrl"
                else None
            )


def _on_an_actuator(name: str, before: Array, after: Array, dt: float) -> Edit | None:
    from scipy.signal import lfilter

    time, low, high = dt * np.arange(len(before)), float(after.min()), float(after.max())

    def late(seconds: float) -> Array:
        return np.interp(time - seconds, time, before)

    def lagging(seconds: float) -> Array:
        share = -np.expm1(-dt / seconds)
        return lfilter([share], [1, share - 1], before)

    def delay(spec: mujoco.MjSpec) -> None:
        actuator = spec.actuator(name)
        actuator.delay, actuator.nsample, actuator.interp = seconds, math.ceil(seconds / dt) + 2, 1

    def lag(spec: mujoco.MjSpec) -> None:
        actuator = spec.actuator(name)
        actuator.dyntype, actuator.dynprm[0], actuator.actearly = (
            mujoco.mjtDyn.mjDYN_FILTEREXACT,
            seconds,
            True,
        )

    def limit(spec: mujoco.MjSpec) -> None:
        actuator = spec.actuator(name)
        actuator.ctrlrange, actuator.ctrllimited = [low, high], mujoco.mjtLimited.mjLIMITED_TRUE

    allowed = _CLOSE * np.linalg.norm(after - before)
    if np.linalg.norm(before.clip(low, high) - after) < allowed:
        return Edit(f"a range on {name}", limit)
    guess = max(dt * np.abs(after - before).sum() / np.abs(np.diff(before)).sum(), dt / 10)
    for shape, edit in (
        (late, Edit(f"a delay on {name}", delay)),
        (lagging, Edit(f"a filter on {name}", lag)),
    ):
        fit = least_squares(
            lambda x, shape=shape: shape(x[0]) - after, [guess], bounds=(1e-9, np.inf)
        )
        if np.linalg.norm(fit.fun) < allowed:
            seconds = float(fit.x[0])
            return edit
    return None
