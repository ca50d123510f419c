"""Giving a scene the actuators that its logs speak of: a controller's servos, or plain motors."""

import math
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product

import mujoco
import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.scene import Scene

_STIFF = 1.0
"""Half of where explicit damping is unstable. Implicit damping looks like KD * step of armature."""
Gains = Mapping[str, Sequence[float]]
"""KP and KD by the name of an actuator or a joint, or by a pattern. The last wins."""


def _by_joint(scene: Scene, gains: Gains) -> dict[str, Sequence[float]]:
    if not (names := scene.names):
        raise InputError("--pd needs a scene. Add --scene FILE.")
    joints = [joint for joint, kind in names.joints.items() if kind in ("hinge", "slide")]
    chosen: dict[str, Sequence[float]] = {}
    for pattern, pair in gains.items():
        if len(pair) != 2 or not (0 < pair[0] < math.inf and 0 <= pair[1] < math.inf):
            raise InputError(f"--pd {pattern}: give KP above 0 and then KD, as in --pd '*=100,5'.")
        found = [j for j in joints if any(fnmatchcase(n, pattern) for n in (j, names.driver(j)))]
        if not found:
            raise InputError(f"--pd {pattern} names no joint. {choices(pattern, joints, 'joints')}")
        chosen |= dict.fromkeys(found, pair)
    return chosen


def servo_gains(scene: Scene, gains: Gains) -> list[str]:
    """The engine's parameters that `gains` have set, in a scene that has its servos."""
    if not (gains and scene.names):
        return []
    pairs = product(map(scene.names.driver, _by_joint(scene, gains)), ("kp", "kv"))
    return [
        name
        for pair in pairs
        if (name := "actuator.{}.{}".format(*pair)) in engine_parameters(scene)
    ]


def driven_actuators(scene: Scene, gains: Gains, efforts: Collection[str]) -> list[str]:
    """Those that `with_servos` and `with_motors` made in this scene."""
    joints = [*(_by_joint(scene, gains) if gains else ()), *efforts]
    return [scene.names.driver(joint) for joint in joints] if scene.names else []


def with_motors(scene: Scene, joints: Collection[str]) -> Scene:
    """Each of these joints gets its control as its effort, in place of what drove it."""
    if not (names := scene.names) or not (own := [j for j in joints if j in names.joints]):
        return scene
    spec = scene.spec()
    for joint in own:
        spec.joint(joint).actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
        if (name := names.driver(joint)) not in names.actuators:
            spec.add_actuator(name=name, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        motor = spec.actuator(name)
        motor.set_to_motor()
        motor.gear[0], motor.delay = 1, 0
        motor.ctrllimited = motor.forcelimited = mujoco.mjtLimited.mjLIMITED_FALSE
    return Scene(spec, scene.keyframe)


def with_servos(scene: Scene, gains: Gains) -> Scene:
    """A hinge or a slide with no actuator, as in a URDF, gets one of its own name."""
    if not gains:
        return scene
    chosen, names = _by_joint(scene, gains), scene.names
    assert names
    spec = scene.spec()
    for joint, (kp, kd) in chosen.items():
        # A real controller damps the speed that it last measured. Only a stiff one cannot be so.
        step, mobility = spec.option.timestep, scene.model.joint(joint).invweight0[0]
        if (kd + kp * step) * step * mobility > _STIFF:
            spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        if (name := names.driver(joint)) not in names.actuators:
            spec.add_actuator(name=name, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        else:
            old, actuator = scene.model.actuator(name), spec.actuator(name)
            if not old.biastype[0] and np.all(old.ctrllimited):
                actuator.forcerange = np.sort(
                    np.ravel(old.ctrlrange) * old.gainprm[0] * old.gear.flat[0]
                )
            else:
                actuator.forcerange = np.sort(np.ravel(old.forcerange) * old.gear.flat[0])
            actuator.forcelimited = mujoco.mjtLimited.mjLIMITED_AUTO
        actuator = spec.actuator(name)
        actuator.gear[0], actuator.ctrlrange = 1, [0, 0]
        actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_FALSE
        actuator.set_to_position(kp, kd)
    return Scene(spec, scene.keyframe)
