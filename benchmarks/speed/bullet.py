"""The cascade as a Python loop over PyBullet."""

import numpy as np
import pybullet as p

from benchmarks.speed import cascade as c

# Fewer than this lets the fallen dominoes sink into each other.
_TUNED_ITERATIONS = 10


def heights(strength: float, *, tuned: bool) -> np.ndarray:
    """(dominoes, ticks). A plain loop has PyBullet's defaults, and applies forces at each step.

    A `tuned` one has rigid bodies in place of multibodies, fewer solver iterations, and forces
    only as often as ours.
    """
    p.resetSimulation() if p.isConnected() else p.connect(p.DIRECT)
    p.setGravity(0, 0, -9.81)
    steps = 1 if tuned else c.SUBSTEPS
    p.setPhysicsEngineParameter(
        fixedTimeStep=c.TIMESTEP * c.SUBSTEPS / steps,
        numSubSteps=c.SUBSTEPS if tuned else 0,
        numSolverIterations=_TUNED_ITERATIONS if tuned else 50,
    )
    floor, box = (
        p.createCollisionShape(p.GEOM_PLANE),
        p.createCollisionShape(p.GEOM_BOX, halfExtents=c.HALF),
    )
    ground = p.createMultiBody(0, floor, useMaximalCoordinates=tuned)
    dominoes = [
        p.createMultiBody(
            c.MASS, box, basePosition=(i * c.SPACING, 0, c.HALF[2]), useMaximalCoordinates=tuned
        )
        for i in range(c.COUNT)
    ]
    for body in (ground, *dominoes):  # A contact's friction is the product of its two bodies'.
        p.changeDynamics(
            body, -1, lateralFriction=c.FRICTION**0.5, linearDamping=0, angularDamping=0
        )
    seen = []
    for _ in range(c.TICKS * steps):
        places = [p.getBasePositionAndOrientation(domino)[0] for domino in dominoes]
        seen.append([place[2] for place in places])
        pushes = c.wind(strength, np.array([place[0] for place in places]))
        for domino, place, push in zip(dominoes, places, pushes.tolist(), strict=True):
            p.applyExternalForce(domino, -1, (push, 0, 0), place, p.WORLD_FRAME)
        p.stepSimulation()
    return np.array(seen[::steps]).T
