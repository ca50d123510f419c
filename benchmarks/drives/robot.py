"""A case's robot in plain MuJoCo, with its servos and any values of its drives."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import mujoco
import numpy as np
from mujoco import rollout

from benchmarks.mystery.folder import Table, read_table
from unmodeled._physics.scene import Scene
from unmodeled._physics.servos import with_servos

LONGEST_DELAY = 0.04


class Robot:
    def __init__(self, case: Path) -> None:
        facts = tomllib.loads((case / "case.toml").read_text())
        options = dict(zip(facts["options"][::2], facts["options"][1::2], strict=True))
        joints, gains = options["--pd"].split("=")
        self.case, self.after, self.scored = case, facts["after"], facts["scored"]
        self.options = {
            "keyframe": options["--keyframe"],
            "pd": {joints: [*map(float, gains.split(","))]},
        }
        scene = Scene.load(case / "scene.xml", options["--keyframe"])
        self.spec = with_servos(scene, self.options["pd"]).spec()
        self.actuators = [actuator.name for actuator in self.spec.actuators]

    @cache  # noqa: B019
    def logs(self, part: str) -> list[Table]:
        return [read_table(path) for path in sorted((self.case / part).glob("*.csv"))]

    def model(self, values: Mapping[str, np.ndarray]) -> mujoco.MjModel:
        model = self.spec.compile()
        model.dof_armature, model.dof_damping = values["armature"], values["damping"]
        model.dof_frictionloss, model.qpos0 = values["friction"], values["offset"]
        mujoco.mj_setConst(model, mujoco.MjData(model))
        return model

    def angles(self, values: Mapping[str, np.ndarray], log: Table, first: np.ndarray) -> np.ndarray:
        """(rows, joints), from rest."""
        model, time = self.model(values), log["time"]
        steps = np.arange(0, time[-1] + 2 * model.opt.timestep, model.opt.timestep)
        edges = np.append(steps, steps[-1] + model.opt.timestep) - values["delay"]
        knots = np.array([-1, *time[1:], time[-1] + 1])
        totals = (np.append(0, np.cumsum(log[name] * np.diff(knots))) for name in self.actuators)
        commands = np.diff([np.interp(edges, knots, own) for own in totals]).T / model.opt.timestep
        start = np.concatenate([[0], first, np.zeros(model.nv)])
        path = np.vstack(
            [start, rollout.rollout(model, mujoco.MjData(model), start, commands)[0][0]]
        )
        return np.column_stack(
            [np.interp(time, steps, own[:-1]) for own in path.T[1 : 1 + model.nq]]
        )

    def errors(self, values: Mapping[str, np.ndarray], part: str) -> np.ndarray:
        found = []
        for log in self.logs(part):
            seen = np.column_stack([log[name] for name in self.scored])
            found.append((self.angles(values, log, seen[0]) - seen)[log["time"] > self.after])
        return np.concatenate(found).ravel()
