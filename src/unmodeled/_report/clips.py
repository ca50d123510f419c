"""Motion in a scene, as the replay, the filmstrip and the video all take it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import mujoco
import numpy as np

from unmodeled._types import Array


@dataclass(frozen=True)
class Caption:
    """What is going on from `row` until the next caption."""

    row: int
    skill: str
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Clip:
    """One episode. `qpos` is (rows, nq), and `ghosts` is (draws, rows, nq), or NaN for no forecast.

    `shown` has the switches and readings by name, and `step` is the run's step at the first row.
    With no scene there is no `model`.
    """

    title: str
    model: mujoco.MjModel | None
    time: Array
    qpos: Array
    ghosts: Array
    goal: str = ""
    captions: tuple[Caption, ...] = ()
    shown: Mapping[str, Array] = field(default_factory=dict)
    step: int = 0

    def caption(self, row: int) -> Caption:
        return next((c for c in reversed(self.captions) if c.row <= row), Caption(0, ""))

    def state(self, row: int) -> str:
        """The switches and readings that differ from the first row's."""
        found = []
        for name, values in self.shown.items():
            if abs(values[row] - values[0]) > 0.1 * np.ptp(values):
                on = values[row] == 1 and np.isin(values, (0, 1)).all()
                found.append(f"{name} on" if on else f"{name} {values[row]:.3g}")
        return ", ".join(found)


def posed(model: mujoco.MjModel, qpos: Array, data: mujoco.MjData | None = None) -> mujoco.MjData:
    data = data or mujoco.MjData(model)
    data.qpos[:] = qpos
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    return data


def colours(model: mujoco.MjModel) -> Array:
    """Each geom's RGBA, with a texture taken as its mean. Those that viewers hide have no alpha."""
    found = np.array(model.geom_rgba, float)
    for geom, material in enumerate(model.geom_matid):
        if material >= 0 and np.allclose(found[geom], (0.5, 0.5, 0.5, 1)):
            found[geom] = model.mat_rgba[material]
            if (texture := model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]) >= 0:
                first, depth = model.tex_adr[texture], model.tex_nchannel[texture]
                count = model.tex_width[texture] * model.tex_height[texture] * depth
                texels = model.tex_data[first : first + count].reshape(-1, depth)
                found[geom, :3] *= texels[:: 1 + len(texels) // 997, :3].mean(axis=0) / 255
    found[model.geom_group > 2, 3] = 0
    return found


def moving(model: mujoco.MjModel) -> Array:
    """Whether each geom can move."""
    return model.body_weldid[model.geom_bodyid] > 0


def _free(model: mujoco.MjModel) -> Array:
    roots = model.body_rootid[model.geom_bodyid]
    return np.isin(roots, model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE])


def viewpoint(clip: Clip) -> Array:
    """The direction from the action to the viewer, who stands across from any robot."""
    model, heading = clip.model, -np.pi / 2
    assert model
    if (jointed := moving(model) & ~_free(model)).any() and _free(model).any():
        robot = np.median(posed(model, clip.qpos[0]).geom_xpos[jointed], axis=0)
        x, y, _ = np.mean(bounds(clip), axis=0) - robot
        heading = np.pi / 2 * round(np.arctan2(y, x) / (np.pi / 2))
    return np.array([0.8 * np.cos(heading + 0.4), 0.8 * np.sin(heading + 0.4), 0.6])


def bounds(clip: Clip) -> tuple[Array, Array]:
    """A box about the action: where free bodies go, or all that moves if none is free.

    One that falls out of the scene does not take the view with it.
    """
    model = clip.model
    assert model
    geoms = moving(model) & (colours(model)[:, 3] > 0)
    free = _free(model)
    geoms = geoms & free if (geoms & free).any() else geoms
    if not geoms.any():
        return model.stat.center - model.stat.extent / 2, model.stat.center + model.stat.extent / 2
    data, rows = mujoco.MjData(model), clip.qpos[:: 1 + len(clip.qpos) // 40]
    places = np.array([posed(model, qpos, data).geom_xpos[geoms].copy() for qpos in rows])
    radius = model.geom_rbound[geoms, None]
    low, high = np.quantile(places, [0.03, 0.97], axis=0)
    return (low - radius).min(axis=0), (high + radius).max(axis=0)


def framing(clips: list[Clip]) -> tuple[Array, Array]:
    """One box for the clips of one scene, with a margin for what stands about the action."""
    boxes = np.array([bounds(clip) for clip in clips])
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    model = clips[0].model
    assert model
    margin = 0.1 * np.linalg.norm(high - low) + 0.04 * model.stat.extent
    return low - margin, high + margin
