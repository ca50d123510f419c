"""Train a controller in the bare scene, in the learned model and in the truth, and run each on the
arm: python train.py [SEED...]

The arm must follow a quick path. The controller is linear in the path and in its own error, and is
trained by the cross-entropy method, with one candidate in each of a vector of environments.
"""

import sys
import tempfile
from pathlib import Path

import hardware
import numpy as np

import unmodeled

RATE, SECONDS, CANDIDATES, ELITE = 50, 3.0, 48, 10
SWING, PACE = np.array([0.6, 0.8]), np.array([4.2, 5.5])
PD = {"*": (hardware.KP, hardware.KD)}


def path(time):
    """The angles, with their first and second derivatives."""
    cos, sin = np.cos(PACE * time), np.sin(PACE * time)
    return SWING * (1 - cos) / 2, SWING * PACE * sin / 2, SWING * PACE**2 * cos / 2


def policy(weights, time, angles):
    """`weights` are (..., 5, joints)."""
    wanted, speed, acceleration = path(time)
    features = (
        0.2 * wanted,
        0.1 * speed,
        0.01 * acceleration,
        0.03 * np.sign(speed),
        wanted - angles,
    )
    return wanted + sum(weights[..., i, :] * feature for i, feature in enumerate(features))


def train(model, seed, generations=25):
    limits = {"shoulder.ctrl": (-1.5, 1.5), "elbow.ctrl": (-2, 2)}
    start, clock = {"shoulder.pos": 0, "elbow.pos": 0}, [0.0]

    def reward(now):
        angles = np.column_stack([now["shoulder.pos"], now["elbow.pos"]])
        return -np.square(angles - path(clock[0])[0]).sum(axis=1)

    envs = model.env(
        reward, horizon=SECONDS, rate=RATE, limits=limits, start=start, num_envs=CANDIDATES
    )
    rng, mean, spread = np.random.default_rng(seed), np.zeros((5, 2)), np.ones((5, 2))
    for generation in range(generations):
        weights = rng.normal(mean, spread, (CANDIDATES, 5, 2))
        (angles, _), returns = envs.reset(seed=generations * seed + generation), 0.0
        for step in range(round(RATE * SECONDS)):
            clock[0] = (step + 1) / RATE
            angles, earned, *_ = envs.step(policy(weights, step / RATE, angles))
            returns += earned
        elite = weights[np.argsort(returns)[-ELITE:]]
        # The spread is about the old mean, so that it stays wide while the mean is on its way.
        mean, spread = elite.mean(axis=0), np.sqrt(np.square(elite - mean).mean(axis=0))
    return mean


def error_on_the_arm(weights, seed):
    arm, errors = hardware.Arm(seed), []
    for step in range(round(RATE * SECONDS)):
        errors.append((angles := arm.read()) - path(step / RATE)[0])
        arm.command(policy(weights, step / RATE, angles), 1 / RATE)
    return float(np.sqrt(np.mean(np.square(errors))))


def compare(folder, seed):
    """The RMS error on the arm of the controller from each model."""
    commands, log, truth = (folder / name for name in ("commands.csv", "log.csv", "truth.xml"))
    unmodeled.first_experiment(hardware.URDF, pd=PD, rate=125, horizon=8, seed=seed, out=commands)
    hardware.play(commands, log, seed)
    truth.write_text(hardware.true_scene().to_xml())
    models = {
        "bare": unmodeled.learn(log, scene=hardware.URDF, pd=PD, search=False, fix=["*"]),
        "learned": unmodeled.learn(log, scene=hardware.URDF, pd=PD, seed=seed),
        "truth": unmodeled.learn(log, scene=truth, search=False, fix=["*"]),
    }
    return {name: error_on_the_arm(train(model, seed), seed) for name, model in models.items()}


if __name__ == "__main__":
    for seed in map(int, sys.argv[1:] or ["0"]):
        with tempfile.TemporaryDirectory() as scratch:
            errors = compare(Path(scratch), seed)
        closed = (errors["bare"] - errors["learned"]) / (errors["bare"] - errors["truth"])
        told = ", ".join(f"{name} {1e3 * error:.1f}" for name, error in errors.items())
        print(
            f"Seed {seed}: error in mrad: {told}. The learned model closes {closed:.0%} of the gap."
        )
