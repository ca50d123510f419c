"""A 7-joint arm whose drives follow a law that its scene lacks. Is that law named?

Every joint also has its own armature, viscous friction and dry friction. The truth is plain MuJoCo.
"""

import runpy
import time
from pathlib import Path

import mujoco
import numpy as np

import unmodeled
from benchmarks.mystery.folder import write_table

ARM = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "03_arm_from_mcap.py"))
LAWS = {
    "Stribeck": ("stribeck",),
    "load-dependent": ("load-dependent",),
    "cogging": ("cogging",),
    "efficiency": ("efficiency", "load-dependent"),
    "coupled": ("difference of", "sum of"),
    "heating": ("heating",),
    "backlash": ("backlash", "dead zone"),
    "elastic": ("elastic", "hidden mass", "resonance", "maxwell"),
    "quantised": ("quantis",),
}
"""Each law, and the words that name it in a summary."""
SECONDS, STEPS_IN_A_ROW, NOISE = 10, 5, 1e-4
SIZES = np.array([1.2, 1.5, 1.0, 1.1, 0.5, 0.4, 0.25])


def record(law: str, seed: int, number: int) -> dict[str, np.ndarray]:
    rng, model = np.random.default_rng(seed), mujoco.MjModel.from_xml_string(ARM["scene_xml"]())
    dry, size = SIZES * rng.uniform(0.4, 1, (2, 7))
    share, one, poles = (
        rng.uniform(0.6, 1.2),
        np.arange(7) == rng.integers(1, 4),
        rng.integers(8, 20),
    )
    model.dof_armature, model.dof_damping = rng.uniform(0.05, 0.2, 7), rng.uniform(0.3, 1, 7)
    model.dof_frictionloss = dry
    data, rng = mujoco.MjData(model), np.random.default_rng([seed, number])
    mujoco.mj_setConst(model, data)
    kp, kd, dt = -model.actuator_biasprm[:, 1], -model.actuator_biasprm[:, 2], model.opt.timestep
    t = np.arange(round(SECONDS / dt / STEPS_IN_A_ROW))[:, None] * dt * STEPS_IN_A_ROW
    waves = (
        a * np.sin(2 * np.pi * hz * rng.uniform(0.6, 1.4, 7) * t)
        for a, hz in ((0.5, 0.12), (0.2, 0.4), (0.05, 1.5))
    )
    targets = ARM["HOME"] + np.clip(t - 0.3, 0, 1) * sum(waves)
    data.qpos, heat, rotor, spin, rows = (
        ARM["HOME"],
        np.zeros(7),
        ARM["HOME"].copy(),
        np.zeros(7),
        [],
    )
    for step in range(-500, len(t) * STEPS_IN_A_ROW):
        data.ctrl, q, v = targets[max(step, 0) // STEPS_IN_A_ROW], data.qpos, data.qvel
        if step >= 0 and step % STEPS_IN_A_ROW == 0:
            rows.append(q.copy())
        effort = kp * (data.ctrl - q) - kd * v
        match law:
            case "Stribeck":
                model.dof_frictionloss = dry + size * np.exp(-((v / (0.2 * share)) ** 2))
            case "load-dependent":
                model.dof_frictionloss = dry + 0.1 * share * np.abs(effort)
            case "cogging":
                data.qfrc_applied = size * np.sin(poles * q + share) * one
            case "efficiency":
                data.qfrc_applied = -0.2 * share * effort * (effort * v > 0)
            case "coupled":
                data.qfrc_applied[4:6] = -share * (v[4] + v[5])
            case "heating":
                heat += dt * (step > 0) * ((effort / 40) ** 2 - heat) / 5
                data.qfrc_applied = (
                    -np.minimum(0.3 * share * heat, 0.4) * effort * (np.arange(7) == 1)
                )
            case "backlash":
                data.qfrc_applied = -kp * np.clip(data.ctrl - q, -0.01 * share, 0.01 * share) * one
            case "elastic":
                twist = 600 * share * (rotor - q) + 1.0 * (spin - v)
                spin += dt * (kp * (data.ctrl - rotor) - kd * spin - twist) / 0.15 * one
                rotor += dt * spin
                data.qfrc_applied = twist * one
                model.actuator_gainprm[one] = model.actuator_biasprm[one] = 0
        mujoco.mj_step(model, data)
    count = 2 * np.pi / 4096 if law == "quantised" else 1e-9
    angles = np.round(rng.normal(rows, NOISE) / count) * count
    table = {"time": t[:, 0]} | {f"servo{i + 1}": own for i, own in enumerate(targets.T)}
    return table | {f"joint{i + 1}.pos": own for i, own in enumerate(angles.T)}


def trial(folder: Path, seed: int) -> str:
    law, logs = [*LAWS][seed % len(LAWS)], [folder / f"{number}.csv" for number in range(3)]
    (scene := folder / "arm.xml").write_text(ARM["scene_xml"]())
    for number, log in enumerate(logs):
        write_table(log, record(law, seed, number))
    began = time.monotonic()
    model = unmodeled.learn(logs[:2], scene=scene)
    seconds, said = time.monotonic() - began, " ".join(model.mechanisms.values()).casefold()
    error = np.sqrt(
        np.mean([e.model**2 for e in model.predict(logs[2], after=0.3).errors.values()])
    )
    named = "named" if any(word in said for word in LAWS[law]) else "NOT named"
    figures = f"error {error / NOISE:.1f} of the noise, {seconds:.0f} s"
    return f"{seed} {law}: {named}, {figures}: {[*model.mechanisms]}"
