"""Pictures of a scene by casting rays, which needs no OpenGL, GPU or display."""

import copy

import mujoco
import numpy as np

from unmodeled._report.clips import Clip, colours, framing, moving, posed, viewpoint
from unmodeled._types import Array

_SKY, _GHOST = np.array([0.93, 0.95, 0.97]), np.array([0.12, 0.44, 0.92])
_DISTANCE, _FAINTEST = 2.2, 0.3
_STILL, _MOVING, _HIDDEN = 0, 1, 5


class Camera:
    """Frames the clips of one scene. What never moves is drawn once."""

    def __init__(self, clips: list[Clip], size: tuple[int, int]) -> None:
        model, (low, high), self._back = clips[0].model, framing(clips), viewpoint(clips[0])
        assert model
        back = self._back
        self._colours, self._size = colours(model), size
        self._model = model = copy.copy(model)
        model.geom_group[:] = np.where(moving(model), _MOVING, _STILL)
        model.geom_group[self._colours[:, 3] < _FAINTEST] = _HIDDEN
        self._data = mujoco.MjData(model)
        self._eye = (low + high) / 2 + back * _DISTANCE * np.linalg.norm(high - low)
        right = np.cross([0, 0, 1], back) / np.linalg.norm(back[:2])
        up, (width, height) = np.cross(back, right), size
        self._light = 0.35 * back - 0.3 * right + (0, 0, 0.7)
        corners = np.stack(np.meshgrid(*zip(low, high, strict=True)), -1).reshape(-1, 3) - self._eye
        seen = (
            np.abs(corners @ np.array([right / width, up / height]).T) / -(corners @ back)[:, None]
        )
        x, y = np.meshgrid(np.arange(width) - width / 2, height / 2 - np.arange(height))
        rays = 1.65 * seen.max() * (np.outer(x, right) + np.outer(y, up)) - back
        self._rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
        self._backdrop = self._cast(model.qpos0, _STILL)

    def picture(self, qpos: Array, ghosts: Array | None = None) -> Array:
        """RGB bytes, (height, width, 3). Each of `ghosts` tints where it shows anything else."""
        (behind, far, _), (front, near, geoms) = self._backdrop, self._cast(qpos, _MOVING)
        pixels = np.where((near < far)[:, None], front, behind)
        for ghost in () if ghosts is None else ghosts:
            _, depth, others = self._cast(ghost, _MOVING)
            apart = (depth < np.minimum(far, near)) & (others != geoms)
            pixels[apart] += 0.3 * (_GHOST - pixels[apart])
        return (255 * pixels.clip(0, 1)).astype(np.uint8).reshape(*self._size[::-1], 3)

    def _cast(self, qpos: Array, group: int) -> tuple[Array, Array, Array]:
        """Each ray's colour, distance and geom."""
        count, model = len(self._rays), self._model
        geoms, depth, normals = np.empty(count, np.int32), np.empty(count), np.zeros((count, 3))
        data, groups = posed(model, qpos, self._data), (np.arange(6) == group).astype(np.uint8)
        rays, found = self._rays.ravel(), (geoms, depth, normals.reshape(-1))
        mujoco.mj_multiRay(model, data, self._eye, rays, groups, True, -1, *found, count, 1e9)
        hit, pixels = geoms >= 0, np.tile(_SKY, (count, 1))
        light = (
            0.5
            + 0.42 * np.maximum(normals[hit] @ self._light, 0)
            + 0.15 * np.abs(normals[hit] @ self._back)
        )
        pixels[hit] = self._colours[geoms[hit], :3] * light[:, None]
        return pixels, np.where(hit, depth, np.inf), geoms
