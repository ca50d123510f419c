"""The bodies, sites, joints and readings that a mechanism reads and acts on."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from unmodeled._physics import drives, rotations
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.faces import Face
from unmodeled._physics.scene import ANYTHING, stem
from unmodeled._types import Array
from unmodeled.vectors import cross, dot, norm, unit, vector

if TYPE_CHECKING:
    from unmodeled._physics.view import Sim

_X, _Y, _Z = vector(1, 0, 0), vector(0, 1, 0), vector(0, 0, 1)
_ABOVE = 0.006
"""In metres, how far clear of a site a body still stands on it."""
_constant_unit = lru_cache(maxsize=64)(unit)


class Frame:
    """Something with a pose. Vectors are in the world's frame, and units are SI."""

    def __init__(self, sim: "Sim", name: str, kind: str, body: int) -> None:
        self._sim, self._scene, self._body = sim, sim._scene, body
        self._read = sim._backend.field
        self.name, self.kind = name, kind

    @property
    def pos(self) -> Array:
        raise NotImplementedError

    @property
    def quat(self) -> Array:
        """The orientation: w, x, y, z."""
        raise NotImplementedError

    @property
    def vel(self) -> Array:
        twist = self._read("cvel", 6 * self._body, 6)
        centre = self._read("subtree_com", 3 * self._scene.model.body_rootid[self._body], 3)
        return twist[3:] + cross(twist[:3], self.pos - centre)

    @property
    def spin(self) -> Array:
        """The angular velocity."""
        return self._read("cvel", 6 * self._body, 3)

    def _placed(self, field: str, index: int, size: int) -> Array:
        """Part of a pose, which needs no pass of kinematics if nothing can move it."""
        if self._scene.anchored[self._body]:
            fixed = getattr(self._scene.start, field)[index]
            return self._sim._backend.array(fixed[:, None], (size,))
        return self._read(field, size * index, size)

    @property
    def speed(self) -> Array:
        return norm(self.vel)

    @property
    def x(self) -> Array:
        return self.pos[0]

    @property
    def y(self) -> Array:
        return self.pos[1]

    @property
    def z(self) -> Array:
        return self.pos[2]

    @property
    def x_axis(self) -> Array:
        return rotations.rotate(self.quat, _X)

    @property
    def y_axis(self) -> Array:
        return rotations.rotate(self.quat, _Y)

    @property
    def axis(self) -> Array:
        """The z axis, along which a site points."""
        return rotations.rotate(self.quat, _Z)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class Site(Frame):
    def __init__(self, sim: "Sim", site: int) -> None:
        name = sim._scene.model.site(site).name
        super().__init__(sim, name, stem(name), int(sim._scene.model.site_bodyid[site]))
        self._site = site

    @property
    def pos(self) -> Array:
        return self._placed("site_xpos", self._site, 3)

    @property
    def quat(self) -> Array:
        return self._placed("site_xquat", self._site, 4)

    def bears(self, body: "Body") -> Array:
        """Whether the middle of a body's underside is on it. It is a box, or else a disc."""
        site = self._sim._scene.model.site(self._site)
        offset, (a, b, c) = body.face("-z").pos - self.pos, site.size.tolist()
        x, y, z = (np.abs(dot(offset, axis)) for axis in (self.x_axis, self.y_axis, self.axis))
        if site.type[0] == mujoco.mjtGeom.mjGEOM_BOX:
            return (x < a) & (y < b) & (z < c + _ABOVE)
        height = b if site.type[0] == mujoco.mjtGeom.mjGEOM_CYLINDER else a
        return (np.hypot(x, y) < a) & (z < height + _ABOVE)


class Body(Frame):
    def __init__(self, sim: "Sim", body: int) -> None:
        scene = sim._scene
        super().__init__(sim, scene.model.body(body).name, scene.kind(body), body)
        # A free body's pose is its state, and reading that saves the engine a pass of kinematics.
        joint = scene.free_joint(body)
        self._free = joint is not None
        self._qpos = int(scene.model.jnt_qposadr[joint]) if self._free else 0
        self._dof = int(scene.model.jnt_dofadr[joint]) if self._free else 0

    @property
    def pos(self) -> Array:
        if self._free:
            return self._read("qpos", self._qpos, 3)
        return self._placed("xpos", self._body, 3)

    @property
    def quat(self) -> Array:
        if self._free:
            return self._read("qpos", self._qpos + 3, 4)
        return self._placed("xquat", self._body, 4)

    @property
    def vel(self) -> Array:
        """The engine has a mocap body at rest, so inputs such as `BODY.vx` may say otherwise."""
        if self._free:
            return self._read("qvel", self._dof, 3)
        names, given = [f"{self.name}.v{axis}" for axis in "xyz"], self._sim._channels
        told = {*names} <= {channel.name for channel in given if channel.role == "input"}
        placed = self._scene.model.body_mocapid[self._body] >= 0
        return vector(*map(self._sim.input, names)) if told and placed else super().vel

    @property
    def spin(self) -> Array:
        if self._free:
            return rotations.rotate(self.quat, self._read("qvel", self._dof + 3, 3))
        return super().spin

    @property
    def mass(self) -> Array:
        if (name := f"body.{self.name}.mass") in engine_parameters(self._scene):
            return self._sim.parameter(name)
        return self._sim._backend.array(self._scene.model.body_mass[self._body])

    def face(self, side: str) -> Face:
        """A side of the box around it, by its own axes: "+x", "-x", and so on to "-z"."""
        return self._sim._once("face", (self._body, side), lambda: Face(self, side))

    @property
    def _box(self) -> tuple[Array, Array]:
        return self._scene.box(self._body)

    @property
    def _frame(self) -> tuple[Array, Array]:
        """Its position, and its three axes: (3, 3, n)."""
        if self._body not in (frames := self._sim._frames):
            frames[self._body] = self.pos, rotations.axes(self.quat)
        return frames[self._body]

    def push(self, force: Any, *, along: Any = None, at: Any = None) -> None:
        """Apply a force vector, or a number of newtons `along` a direction.

        It acts at the centre of mass, unless `at` gives another point.
        """
        force = self._directed(force, along, "along")
        self._sim._apply("xfrc_applied", 6 * self._body, force)
        if at is not None:
            centre = self._placed("xipos", self._body, 3)
            self.turn(cross(vector(at) - centre, force))

    def resist(self, force: Any) -> None:
        """Dry friction of so many newtons. At rest it holds against pushes up to that size."""
        sizes = self._sim._resistances
        sizes[self] = sizes.get(self, 0) + self._sim._number(force, "a resistance")

    def _slow_down(self, most: Array) -> None:
        forces, first = self._sim._effects.forces, 6 * self._body
        pushed = vector(*(forces.get(("xfrc_applied", first + i), 0.0) for i in range(3)))
        to_stop = -pushed - self.mass / self._sim.dt * self.vel
        self.push(to_stop * np.minimum(1, most / np.maximum(norm(to_stop), 1e-12)))

    def turn(self, torque: Any, *, about: Any = None) -> None:
        """Apply a torque vector, or a number of newton metres `about` a direction."""
        self._sim._apply("xfrc_applied", 6 * self._body + 3, self._directed(torque, about, "about"))

    def _directed(self, size: Any, direction: Any, option: str) -> Array:
        if direction is not None:
            constant = type(direction) is tuple and all(type(x) in (int, float) for x in direction)
            way = _constant_unit(direction) if constant else unit(direction)
            return self._sim._number(size, f"with {option}=, the size") * way
        if not isinstance(size, tuple | list) and np.ndim(size) < 2 and np.shape(size) != (3,):
            raise ValueError(f"a single number needs a direction, such as {option}=(0, 0, 1)")
        return self._sim._vector(size)

    def touching(self, other: "Body | None" = None) -> Array:
        """Whether this body is in contact with `other`, or with anything."""
        return self._contact(other)[0] > 0

    def contact_force(self, other: "Body | None" = None) -> Array:
        """The net force that `other`, or everything, puts on this body through contact."""
        return -self._contact(other)[1:]

    def _contact(self, other: "Body | None") -> Array:
        return self._sim._backend.contact((self._body, ANYTHING if other is None else other._body))

    def reading(self, name: str) -> "Reading":
        """The reading that logs call `BODY.name`."""
        return self._sim.reading(f"{self.name}.{name}")


class Joint:
    """A hinge or a slide."""

    def __init__(self, sim: "Sim", joint: int) -> None:
        model = sim._scene.model
        self._sim, self.name = sim, model.joint(joint).name
        self.kind = stem(self.name)
        self._qpos, self._dof = int(model.jnt_qposadr[joint]), int(model.jnt_dofadr[joint])

    @property
    def pos(self) -> Array:
        return self._sim._backend.field("qpos", self._qpos, 1)[0]

    @property
    def vel(self) -> Array:
        return self._sim._backend.field("qvel", self._dof, 1)[0]

    @property
    def effort(self) -> Array:
        """What its motor or servo gives, under the command that earlier mechanisms left."""
        return drives.effort(self._sim, self)

    @property
    def effort_limit(self) -> Array:
        return self._sim._backend.array(drives.effort_limit(self._sim._scene, self.name))

    def drive(self, effort: Any) -> None:
        """Apply a torque to a hinge, or a force to a slide."""
        self._sim._apply("qfrc_applied", self._dof, [self._sim._number(effort, "a joint's effort")])


class Reading:
    """A quantity that the engine lacks. It keeps its value until a mechanism changes it.

    One that no log measured starts as the measured reading `like` does.
    """

    def __init__(self, sim: "Sim", name: str, like: str) -> None:
        self._sim, self.name, self.kind = sim, name, stem(name)
        self._key, self._like = name.casefold(), like

    @property
    def value(self) -> Array:
        backend = self._sim._backend
        own = backend.load("readings", self._key, 0.0)
        if self._key != self._like and self._key not in self._sim._earlier_readings:
            backend.store(
                "readings", self._key, own := np.where(backend.ticks() > 0, own, self.start)
            )
        return own

    @value.setter
    def value(self, _: Any) -> None:
        raise AttributeError("a reading is not assigned to. Use .set(value) or .change(rate)")

    @property
    def start(self) -> Array:
        """Its value when the log began."""
        return self._sim._backend.load("first_readings", self._like, 0.0)

    def change(self, rate: Any) -> None:
        """Change it at `rate` a second. Later lines see the new value, and so does the next row."""
        self.set(self.value + self._sim.dt * self._sim._number(rate, "a rate"))

    def set(self, value: Any) -> None:
        self._sim._earlier_readings.setdefault(self._key, self.value)
        self._sim._backend.store("readings", self._key, self._sim._number(value, "a reading"))

    def report(self, value: Any) -> None:
        """Say what is measured now, for a reading that follows directly from the state."""
        self._sim._effects.reports[self._key] = self._sim._number(value, "a reading")
