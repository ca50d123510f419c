"""What a robot may do in an experiment: its ranges, speeds and efforts, and no collision."""

from collections.abc import Mapping
from functools import cached_property

import mujoco
import numpy as np

from unmodeled._errors import InputError
from unmodeled._logs.log import Channel
from unmodeled._physics.drives import effort_limit, plain_actuator, speed_limit, target_slew
from unmodeled._physics.scene import Scene
from unmodeled._planning.inputs.control_inputs import Range
from unmodeled._types import Array

_USED = 0.85
"""The share of each of the scene's limits that an experiment may take."""
_USUAL_TRAVEL = {"hinge": np.pi / 2, "slide": 0.5}
_LEAST_ROOM, _SLACK, _CLEARANCE = 0.25, 0.02, 0.01
_MOST_POSES, _COLLIDING, _BLOWN_UP = 600, 1.5, 4.0


class Workspace:
    """`inputs` start at `rest`, swing about `centre` by at most `reach`, and obey their `slews`.

    `limits` and `slews` are the user's own, by the key of an input or of one of `channels`.
    """

    def __init__(
        self, scene: Scene, limits: Mapping[str, Range], slews: Mapping[str, float]
    ) -> None:
        names = scene.names
        assert names
        self.scene, self._names = scene, names
        self.inputs = tuple(
            names.control_channel(n) for n, a in names.actuators.items() if a.controls
        )
        self._joints = [name for name, kind in names.joints.items() if kind in _USUAL_TRAVEL]
        self.channels = [
            Channel(f"{joint}.{part}", "joint", "joint", joint, part)
            for part in ("pos", "vel", "effort")
            for joint in self._joints
        ]
        self._bounds = np.reshape(
            [limits.get(c.key) or self._usual(c) for c in self.channels], (-1, 2)
        )
        self.rest = np.array([self._rest(channel) for channel in self.inputs])
        self._ranges = np.array([limits.get(c.key) or self._range(c) for c in self.inputs])
        self.slews = np.array([slews.get(c.key) or self._slew(c) for c in self.inputs])
        low, high = self._ranges.T
        targets = [names.actuators[c.target].takes == "pos" for c in self.inputs]
        least = np.where(targets | (self.rest <= low) | (self.rest >= high), _LEAST_ROOM, 0)
        self.centre = np.clip(self.rest, low + least * (high - low), high - least * (high - low))
        self.reach = np.minimum(high - self.centre, self.centre - low)

    def loads(self, commands: Array, middle: Array, path: Array, still: Array, dt: float) -> Array:
        """(rows, inputs): the largest share of any room that each input's sweep takes.

        `path` is what `channels` show under `commands`, and `still` under the `middle` alone.
        """
        if np.isnan(path).any():
            return np.full(commands.shape, _BLOWN_UP)
        own = _shares(commands, middle, self._ranges.T)
        rates, usual = (np.diff(each, axis=0, prepend=each[:1]) / dt for each in (commands, middle))
        own = np.maximum(own, _shares(rates, usual, np.array([-self.slews, self.slews])))
        of_joints = (
            _shares(path.T, still.T, self._bounds.T).reshape(len(commands), 3, -1).max(axis=1)
        )
        caused = (of_joints[:, :, None] * self._moved_by).max(axis=1, initial=0)
        return np.maximum(np.maximum(own, caused), _COLLIDING * self._collisions(path))

    def holds(self, still: Array) -> bool:
        """Whether a path with no sweep is safe. It may begin outside a joint's range."""
        count = len(self._joints)
        pos, (low, high) = still[:count].T, self._bounds[:count].T
        margin = (1 / _USED - 1 + _SLACK) * (high - low) / 2
        within = (pos > np.minimum(low, pos[0]) - margin) & (
            pos < np.maximum(high, pos[0]) + margin
        )
        return bool(within.all() and not self._collisions(still).any())

    def refusal(self) -> InputError:
        return InputError(
            "No experiment keeps this scene within its joints' ranges and free of collisions, as "
            "it falls or drifts by itself. If a controller holds its joints, give the gains with "
            "--pd '*=KP,KD'. Start it at a pose with room, with --keyframe."
        )

    def _usual(self, channel: Channel) -> Range:
        joint = channel.target
        if channel.part != "pos":
            limit = (speed_limit if channel.part == "vel" else effort_limit)(self.scene, joint)
            return -_USED * limit, _USED * limit
        now, travel = (
            self.scene.start.joint(joint).qpos[0],
            _USUAL_TRAVEL[self._names.joints[joint]],
        )
        low, high = self._names.ranges.get(joint, (now - travel, now + travel))
        return (low + high - _USED * (high - low)) / 2, (low + high + _USED * (high - low)) / 2

    def _slew(self, channel: Channel) -> float:
        joint = self._names.actuators[channel.target].joint
        if np.isinf(target_slew(self.scene, channel)) or joint not in self._joints:
            return np.inf
        return float(np.abs(self._bounds[len(self._joints) + self._joints.index(joint)]).min())

    def _rest(self, channel: Channel) -> float:
        """A target is where its joint stands, and a motor bears its joint's weight."""
        scene, info = self.scene, self._names.actuators[channel.target]
        model, control = scene.model, info.controls[0]
        out = model.actuator_outadr[at := model.actuator(channel.target).id]
        rest = control.start
        if info.takes == "pos":
            rest = scene.start.actuator_length[out]
        elif info.takes == "effort" and not rest and plain_actuator(scene, info.joint) is not None:
            gain = model.actuator_gear[out, 0] * model.actuator_gainprm[at, 0]
            rest = scene.start.qfrc_bias[model.joint(info.joint).dofadr[0]] / gain
        return float(np.clip(rest, control.low, control.high))

    def _range(self, channel: Channel) -> Range:
        info = self._names.actuators[channel.target]
        low, high = info.controls[0].low, info.controls[0].high
        if info.joint in self._joints and info.takes in ("pos", "vel", "effort"):
            place = [(c.target, c.part) for c in self.channels].index((info.joint, info.takes))
            model = self.scene.model
            gear = model.actuator_gear[model.actuator_outadr[model.actuator(channel.target).id], 0]
            least, most = np.sort(
                self._bounds[place] * (1 / gear if info.takes == "effort" else gear)
            )
            low, high = max(low, least), min(high, most)
        if not 0 < high - low < np.inf:
            raise InputError(
                f"The scene does not say how far {channel.target!r} may be driven. Give it a "
                f"ctrlrange, or add --limit '{channel.target}=LO:HI'."
            )
        return low, high

    @cached_property
    def _carries(self) -> Array:
        """(bodies, inputs): whether an input's joint moves a body. One with no joint moves all."""
        model, joints = (
            self.scene.model,
            [self._names.actuators[c.target].joint for c in self.inputs],
        )
        carries = np.zeros((model.nbody, len(joints)), bool)
        for body in range(1, model.nbody):
            here = [not joint or model.joint(joint).bodyid[0] == body for joint in joints]
            carries[body] = carries[model.body_parentid[body]] | here
        return carries

    @cached_property
    def _moved_by(self) -> Array:
        """(joints, inputs): a joint's own actuators, or else those that carry it, or else all."""
        driven, rows = np.array([self._names.actuators[c.target].joint for c in self.inputs]), []
        for joint in self._joints:
            carried = self._carries[self.scene.model.joint(joint).bodyid[0]]
            rows.append(next(m for m in (driven == joint, carried, driven == driven) if m.any()))
        return np.reshape(rows, (-1, len(driven)))

    @cached_property
    def _solid(self) -> tuple[mujoco.MjData, set[tuple[int, ...]]]:
        """A scene whose links can all meet, and the pairs of bodies that do so at first."""
        spec = self.scene.spec()
        spec.option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        for body in spec.bodies:
            solid = [geom for geom in body.geoms if geom.contype or geom.conaffinity]
            for geom in solid or ([] if body.name == "world" else body.geoms):
                geom.contype, geom.conaffinity, geom.margin = 1, 1, _CLEARANCE / 2
        data = mujoco.MjData(spec.compile())
        data.qpos = self.scene.start.qpos
        return data, _touching(data)

    def _collisions(self, path: Array) -> Array:
        """(rows, inputs). Loose objects are there to be touched."""
        (data, allowed), scene = self._solid, self.scene
        found = np.zeros((path.shape[1], len(self.inputs)), bool)
        places = [scene.model.joint(joint).qposadr[0] for joint in self._joints]
        firm, stride = scene.anchored | self._carries.any(axis=1), 1 + len(found) // _MOST_POSES
        for row in range(0, len(found) * (scene.model.ngeom > 1), stride):
            data.qpos[places] = path[: len(places), row]
            for pair in (list(p) for p in _touching(data) - allowed if firm[list(p)].all()):
                found[row : row + stride] |= np.not_equal(*self._carries[pair])
        return found


def _touching(data: mujoco.MjData) -> set[tuple[int, ...]]:
    mujoco.mj_kinematics(data.model, data)
    mujoco.mj_collision(data.model, data)
    return set(map(tuple, np.sort(data.model.geom_bodyid[data.contact.geom], axis=1).tolist()))


def _shares(values: Array, usual: Array, bounds: Array) -> Array:
    """The share taken of the room between what is `usual` and a bound. There is always some."""
    room = np.where(values > usual, bounds[1] - usual, usual - bounds[0])
    least = _SLACK * np.nan_to_num(bounds[1] - bounds[0], posinf=1) / 2
    return np.abs(values - usual) / np.maximum(room, least)
