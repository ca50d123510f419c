"""The bodies, sites, joints and readings that a mechanism reads and acts on."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from unmodeled._physics import rotations
from unmodeled._physics.faces import Face
from unmodeled._physics.scene import ANYTHING, stem
from unmodeled._types import Array
from unmodeled.vectors import cross, norm, unit, vector

if TYPE_CHECKING:
    from unmodeled._physics.view import Sim

_X, _Y, _Z = vector(1, 0, 0), vector(0, 1, 0), vector(0, 0, 1)
_constant_unit = lru_cache(maxsize=64)(unit)


class Frame:
    """Something with a pose. Vectors are in the world's frame, and units are SI."""

    def __init__(self, sim: "Sim", name: str, kind: str, body: int) -> None:
        self._sim, self._engine, self._body = sim, sim._engine, body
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
        twist = self._engine.derived("cvel")[:, self._body].T
        if not twist[:3].any():
            return twist[3:].copy()
        root = self._engine.scene.model.body_rootid[self._body]
        centre = self._engine.derived("subtree_com")[:, root].T
        return twist[3:] + cross(twist[:3], self.pos - centre)

    @property
    def spin(self) -> Array:
        """The angular velocity."""
        return self._engine.derived("cvel")[:, self._body, :3].T.copy()

    @property
    def speed(self) -> Array:
        return norm(self.vel)

    def _along(self, axis: int) -> Array:
        return self.pos[axis]

    @property
    def x(self) -> Array:
        return self._along(0)

    @property
    def y(self) -> Array:
        return self._along(1)

    @property
    def z(self) -> Array:
        return self._along(2)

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
        scene = sim._engine.scene
        name = scene.model.site(site).name
        super().__init__(sim, name, stem(name), int(scene.model.site_bodyid[site]))
        self._site = site
        self._fixed = not scene.moving[self._body]
        self._first_axis = scene.start.site_xmat[site].reshape(3, 3)[:, 2]

    def _read(self, field: str) -> Array:
        if self._fixed:
            return self._sim._vector(getattr(self._engine.scene.start, field)[self._site][:, None])
        return self._engine.derived(field)[:, self._site].T.copy()

    @property
    def pos(self) -> Array:
        return self._read("site_xpos")

    @property
    def quat(self) -> Array:
        return self._read("site_xquat")

    @property
    def axis(self) -> Array:
        return self._sim._vector(self._first_axis[:, None]) if self._fixed else super().axis


class Body(Frame):
    def __init__(self, sim: "Sim", body: int) -> None:
        scene = sim._engine.scene
        super().__init__(sim, scene.model.body(body).name, scene.kind(body), body)
        # A free body's pose is its state, and reading that saves the engine a pass of kinematics.
        joint = scene.free_joint(body)
        self._free = joint is not None
        self._qpos = int(scene.model.jnt_qposadr[joint]) if self._free else 0
        self._dof = int(scene.model.jnt_dofadr[joint]) if self._free else 0

    @property
    def pos(self) -> Array:
        if self._free:
            return self._engine.state["qpos"][:, self._qpos : self._qpos + 3].T.copy()
        return self._engine.derived("xpos")[:, self._body].T.copy()

    def _along(self, axis: int) -> Array:
        if self._free:
            return self._engine.state["qpos"][:, self._qpos + axis].copy()
        return self.pos[axis]

    @property
    def quat(self) -> Array:
        if self._free:
            return self._engine.state["qpos"][:, self._qpos + 3 : self._qpos + 7].T.copy()
        return self._engine.derived("xquat")[:, self._body].T.copy()

    @property
    def vel(self) -> Array:
        if self._free:
            return self._engine.state["qvel"][:, self._dof : self._dof + 3].T.copy()
        return super().vel

    @property
    def spin(self) -> Array:
        if self._free:
            local = self._engine.state["qvel"][:, self._dof + 3 : self._dof + 6].T
            return rotations.rotate(self.quat, local)
        return super().spin

    @property
    def mass(self) -> Array:
        masses = self._engine.batch.expanded("body_mass")
        if masses is None:
            return np.full(self._engine.size, self._engine.scene.model.body_mass[self._body])
        return masses[:, self._body].copy()

    def face(self, side: str) -> Face:
        """A side of the box around it, by its own axes: "+x", "-x", and so on to "-z"."""
        return self._sim._once("face", (self._body, side), lambda: Face(self, side))

    @property
    def _box(self) -> tuple[Array, Array]:
        return self._engine.scene.box(self._body)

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
        self._sim._wrenches[:, self._body, :3] += force.T
        if at is not None:
            centre = self._engine.derived("xipos")[:, self._body].T
            self.turn(cross(vector(at) - centre, force))

    def turn(self, torque: Any, *, about: Any = None) -> None:
        """Apply a torque vector, or a number of newton metres `about` a direction."""
        self._sim._wrenches[:, self._body, 3:] += self._directed(torque, about, "about").T

    def _directed(self, size: Any, direction: Any, option: str) -> Array:
        if direction is not None:
            constant = type(direction) is tuple and all(type(x) in (int, float) for x in direction)
            way = _constant_unit(direction) if constant else unit(direction)
            return self._sim._number(size, f"with {option}=, the size") * way
        if np.ndim(size) == 0 or (isinstance(size, np.ndarray) and size.ndim == 1 != size.size / 3):
            raise ValueError(f"a single number needs a direction, such as {option}=(0, 0, 1)")
        return self._sim._vector(size)

    def touching(self, other: "Body | None" = None) -> Array:
        """Whether this body is in contact with `other`, or with anything."""
        return self._contact(other)[:, 0] > 0

    def contact_force(self, other: "Body | None" = None) -> Array:
        """The net force that `other`, or everything, puts on this body through contact."""
        return -self._contact(other)[:, 1:].T

    def _contact(self, other: "Body | None") -> Array:
        return self._engine.contact((self._body, ANYTHING if other is None else other._body))

    def reading(self, name: str) -> "Reading":
        """The reading that logs call `BODY.name`."""
        return self._sim.reading(f"{self.name}.{name}")


class Joint:
    """A hinge or a slide."""

    def __init__(self, sim: "Sim", joint: int) -> None:
        model = sim._engine.scene.model
        self._sim, self.name = sim, model.joint(joint).name
        self.kind = stem(self.name)
        self._qpos, self._dof = int(model.jnt_qposadr[joint]), int(model.jnt_dofadr[joint])

    @property
    def pos(self) -> Array:
        return self._sim._engine.state["qpos"][:, self._qpos].copy()

    @property
    def vel(self) -> Array:
        return self._sim._engine.state["qvel"][:, self._dof].copy()

    def drive(self, effort: Any) -> None:
        """Apply a torque to a hinge, or a force to a slide."""
        self._sim._efforts[:, self._dof] += self._sim._number(effort, "a joint's effort")


class Reading:
    """A quantity that the engine lacks. It keeps its value until a mechanism changes it."""

    def __init__(self, sim: "Sim", name: str) -> None:
        self._sim, self.name, self.kind = sim, name, stem(name)
        self._key = name.casefold()

    @property
    def value(self) -> Array:
        return self._sim._readings[self._key].copy()

    @value.setter
    def value(self, _: Any) -> None:
        raise AttributeError("a reading is not assigned to. Use .set(value) or .change(rate)")

    @property
    def start(self) -> Array:
        """Its value when the log began."""
        return self._sim._first_readings[self._key].copy()

    def change(self, rate: Any) -> None:
        """Change it at `rate` a second. Later lines see the new value, and so does the next row."""
        self.set(self._sim._readings[self._key] + self._sim.dt * self._sim._number(rate, "a rate"))

    def set(self, value: Any) -> None:
        self._sim._readings[self._key] = self._sim._number(value, "a reading")

    def report(self, value: Any) -> None:
        """Say what is measured now, for a reading that follows directly from the state."""
        self._sim._reports[self._key] = self._sim._number(value, "a reading")
