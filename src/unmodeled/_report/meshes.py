"""Geoms as triangles, in their own frames."""

import mujoco
import numpy as np
from scipy.spatial import ConvexHull, QhullError

from unmodeled._types import Array

_KINDS = mujoco.mjtGeom
_AROUND, _MOST_FACES = 16, 600
_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)


def triangles(model: mujoco.MjModel, geom: int, reach: float) -> tuple[Array, Array]:
    """Vertices and faces. A plane extends at most `reach`, and a large mesh becomes its hull."""
    kind, size = _KINDS(int(model.geom_type[geom])), model.geom_size[geom]
    if kind == _KINDS.mjGEOM_PLANE:
        half = np.minimum(np.where(size[:2] > 0, size[:2], reach), reach)
        return _CORNERS[::2] * (*half, 0), np.array([[0, 2, 1], [1, 2, 3]])
    if kind == _KINDS.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        if (count := model.mesh_facenum[mesh]) <= _MOST_FACES:
            return np.array(points, float), model.mesh_face[model.mesh_faceadr[mesh] :][:count]
        return _hull(points[np.unique(np.argmax(points @ _ball().T, axis=0))])
    if kind in (_KINDS.mjGEOM_SPHERE, _KINDS.mjGEOM_ELLIPSOID):
        return _hull(_ball() * (size[0] if kind == _KINDS.mjGEOM_SPHERE else size))
    if kind == _KINDS.mjGEOM_CAPSULE:
        return _hull(np.concatenate([_ball() * size[0] + (0, 0, z * size[1]) for z in (-1, 1)]))
    if kind == _KINDS.mjGEOM_CYLINDER:
        return _hull(np.concatenate([_ring(size[0], z * size[1]) for z in (-1, 1)]))
    centre, half = model.geom_aabb[geom].reshape(2, 3)
    return _hull(centre + _CORNERS * (size if kind == _KINDS.mjGEOM_BOX else half))


def _ring(radius: float, height: float) -> Array:
    turn = np.arange(_AROUND) * 2 * np.pi / _AROUND
    return np.column_stack([radius * np.cos(turn), radius * np.sin(turn), np.full(_AROUND, height)])


def _ball() -> Array:
    rings = (_ring(np.cos(angle), np.sin(angle)) for angle in np.radians([-60, -30, 0, 30, 60]))
    return np.concatenate([*rings, [[0, 0, -1], [0, 0, 1]]])


def _hull(points: Array) -> tuple[Array, Array]:
    """With every face turned outwards."""
    try:
        hull = ConvexHull(points)
    except QhullError:
        return np.zeros((0, 3)), np.zeros((0, 3), int)
    a, b, c = points[hull.simplices].transpose(1, 0, 2)
    inwards = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) < 0
    faces = np.where(inwards[:, None], hull.simplices[:, ::-1], hull.simplices)
    used, faces = np.unique(faces, return_inverse=True)
    return np.array(points[used], float), faces.reshape(-1, 3)
