"""A user's scene: loading it, naming its parts and keeping a copy of it."""

import copy
import io
import re
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from unmodeled._errors import InputError, choices
from unmodeled._logs.log import POSITION, QUATERNION
from unmodeled._logs.names import Control, SceneNames
from unmodeled._physics import rotations
from unmodeled._physics.catalogue import scene_names
from unmodeled._physics.engine_warnings import quiet
from unmodeled._physics.urdf import load_urdf
from unmodeled._types import Array

Pair = tuple[int, int]
ANYTHING = -1
_NO_EQUALITY = int(mujoco.mjtDisableBit.mjDSBL_EQUALITY) | int(
    mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
)
_NO_CONTACT = int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
_URDF = re.compile(rb"<robot\b(?![\s\S]*<worldbody)")
_NOT_KINDS = {"", "main", "visual", "collision"}


def stem(name: str) -> str:
    """A name without its trailing number: `puck_2` is a `puck`."""
    return re.sub(r"[\s_\-.]*\d+$", "", name) or name


class Scene:
    """A compiled scene and its starting state. `Scene.absent()` stands in where there is none."""

    def __init__(self, spec: mujoco.MjSpec | None, keyframe: str = "", text: bytes = b"") -> None:
        self.present = spec is not None
        self.keyframe = keyframe
        self._text = text
        self._spec = spec if spec is not None else mujoco.MjSpec()
        # Fused links lose their names, and a sleeping body has state that a snapshot cannot hold.
        self._spec.compiler.fusestatic = False
        self._spec.option.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
        self._spec.option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
        _name_the_unnamed(self._spec)
        self.model = self._spec.compile()
        _refuse_callbacks(self.model)
        self._variants: dict[tuple[tuple[Pair, ...], ...], mujoco.MjModel] = {((), ()): self.model}
        self._boxes: dict[int, tuple[Array, Array]] = {}
        self._placed: dict[frozenset[str], Scene] = {}
        self.origin = self
        """The scene that it was made from by `with_mocap`, or itself."""
        self.start = mujoco.MjData(self.model)
        if keyframe:
            known = [self.model.key(i).name for i in range(self.model.nkey)]
            if keyframe not in known:
                hint = choices(keyframe, known, "keyframes")
                raise InputError(f"The scene has no keyframe {keyframe!r}. {hint}")
            mujoco.mj_resetDataKeyframe(self.model, self.start, known.index(keyframe))
            self.start.time = 0
        with quiet:
            mujoco.mj_forward(self.model, self.start)

    @classmethod
    def absent(cls) -> "Scene":
        return cls(None)

    @classmethod
    def from_xml(cls, xml: str, keyframe: str = "") -> "Scene":
        return cls(mujoco.MjSpec.from_string(xml), keyframe, xml.encode())

    @classmethod
    def load(cls, path: str | Path, keyframe: str = "") -> "Scene":
        """Read MJCF or URDF."""
        path = Path(path)
        try:
            text = path.read_bytes()
        except OSError as error:
            raise InputError(
                f"{path}: cannot read the scene ({error.strerror}). Give an MJCF or URDF file."
            ) from None
        try:
            with quiet:
                if path.suffix == ".mjz" or re.search(rb"\bfile\w*\s*=", text):
                    return cls(_spec_of(path.resolve(), text), keyframe)
                return _unpacked.__wrapped__(text, keyframe)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except (ValueError, SyntaxError, mujoco.FatalError) as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise InputError(
                f"{path}: MuJoCo cannot load this scene: {cause}. "
                "Mend the file, or give another MJCF or URDF file."
            ) from None

    def save(self, folder: Path) -> str:
        """Write one self-contained file into `folder`, and return its name."""
        if self._text:
            name = "scene.urdf" if _URDF.search(self._text) else "scene.xml"
            (folder / name).write_bytes(self._text)
            return name
        self._spec.encode(str(folder / "scene.mjz"), self.model)
        return "scene.mjz"

    @cached_property
    def packed(self) -> bytes:
        """What `save` writes."""
        with tempfile.TemporaryDirectory() as scratch:
            return Path(scratch, self.save(Path(scratch))).read_bytes()

    def __reduce__(self) -> tuple[Callable[..., "Scene"], tuple[Any, ...]]:
        return (_unpacked, (self.packed, self.keyframe)) if self.present else (Scene, (None,))

    def spec(self) -> mujoco.MjSpec:
        """A copy to edit."""
        return self._spec.copy()

    def with_mocap(self, bodies: frozenset[str]) -> "Scene":
        """With these free bodies placed by inputs. Bodies and geoms keep their numbers."""
        if bodies and bodies not in self._placed:
            spec = self.spec()
            for part in (*spec.keys, *(j for name in bodies for j in spec.body(name).joints)):
                spec.delete(part)
            for name in bodies:
                spec.body(name).mocap = True
            new = self._placed[bodies] = Scene(spec)
            new.origin = self
            kept = ~np.isin(self.model.jnt_bodyid, [self.model.body(name).id for name in bodies])
            widths = np.diff(self.model.jnt_qposadr, append=self.model.nq)
            new.start.qpos, new.start.ctrl = self.start.qpos[kept.repeat(widths)], self.start.ctrl
            with quiet:
                mujoco.mj_forward(new.model, new.start)
        return self._placed[bodies] if bodies else self

    def can_move(self, point: Array, body: int, axis: int) -> bool:
        """Whether any joint moves a body's point along an axis, from the start or near it."""
        model, data = self.model, mujoco.MjData(self.model)
        offset, slopes = (
            self.start.xmat[body].reshape(3, 3).T @ (point - self.start.xpos[body]),
            np.zeros((3, model.nv)),
        )
        data.qpos = self.start.qpos
        mujoco.mj_integratePos(model, data.qpos, np.linspace(0.3, 0.7, model.nv), 1.0)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_jac(
            model,
            data,
            slopes,
            None,
            data.xpos[body] + data.xmat[body].reshape(3, 3) @ offset,
            body,
        )
        return bool(np.abs(slopes[axis]).max(initial=0) > 1e-9)

    @property
    def xml(self) -> str:
        return self._text.decode("utf-8-sig", "backslashreplace") or self._spec.to_xml()

    @cached_property
    def names(self) -> SceneNames | None:
        return scene_names(self.model, self.start.ctrl) if self.present else None

    @property
    def controls(self) -> Mapping[str, Control]:
        """By their channels' keys."""
        return self.names.controls if self.names else {}

    @cached_property
    def mocap_inputs(self) -> dict[str, tuple[str, int]]:
        """By its channel's key, where each part of a mocap body's pose lies in MjData."""
        found = {}
        for body in self.names.mocap if self.names else ():
            mocap = int(self.model.body(body).mocapid[0])
            for field, parts in (("mocap_pos", POSITION), ("mocap_quat", QUATERNION)):
                for at, part in enumerate(parts, len(parts) * mocap):
                    found[f"{body}.{part}".casefold()] = field, at
        return found

    @cached_property
    def _classes(self) -> list[str]:
        """Each body's MJCF class, or else the one that its geoms share."""
        classes = [""] * self.model.nbody
        for body in self._spec.bodies[1:]:
            of_geoms = {geom.classname.name for geom in body.geoms} - _NOT_KINDS
            if body.classname.name not in _NOT_KINDS:
                classes[body.id] = body.classname.name
            elif len(of_geoms) == 1:
                classes[body.id] = of_geoms.pop()
        return classes

    def kind(self, body: int) -> str:
        """A body's class, or its name without a trailing number."""
        return self._classes[body] or stem(self.model.body(body).name)

    def bodies(self, kind: str) -> list[int]:
        """The bodies with this class, this name, or this name before a trailing number."""
        found = []
        for body in range(1, self.model.nbody):
            name = self.model.body(body).name
            if kind.casefold() in {n.casefold() for n in (name, stem(name), self._classes[body])}:
                found.append(body)
        return found

    @cached_property
    def moving(self) -> Array:
        """For each body, whether any joint moves it."""
        return self.model.body_dofnum[self.model.body_weldid] > 0

    @cached_property
    def anchored(self) -> Array:
        """For each body, whether it stays put: no joint moves it, and no mocap body carries it."""
        return ~self.moving & (self.model.body_mocapid[self.model.body_rootid] < 0)

    @cached_property
    def touches(self) -> bool:
        """Whether any two of its bodies can meet."""
        model = self.model
        solid = (model.geom_contype | model.geom_conaffinity) > 0
        apart = len(set(model.body_weldid[model.geom_bodyid[solid]])) > 1
        return (
            bool(model.nv and (apart or model.npair)) and not model.opt.disableflags & _NO_CONTACT
        )

    def box(self, body: int) -> tuple[Array, Array]:
        """The middle and the half sizes of the box around a body's solid geoms, in its frame."""
        if body not in self._boxes:
            model, ends = self.model, []
            own = np.flatnonzero(model.geom_bodyid == body)
            solid = own[(model.geom_contype | model.geom_conaffinity)[own] > 0]
            for geom in solid if len(solid) else own:
                axes = rotations.axes(model.geom_quat[geom])
                middle = model.geom_pos[geom] + model.geom_aabb[geom, :3] @ axes
                half = model.geom_aabb[geom, 3:] @ np.abs(axes)
                ends += [middle - half, middle + half]
            low, high = (end(ends or np.zeros((1, 3)), axis=0) for end in (np.min, np.max))
            self._boxes[body] = (high + low) / 2, (high - low) / 2
        return self._boxes[body]

    def free_joint(self, body: int) -> int | None:
        joint = int(self.model.body_jntadr[body])
        free = joint >= 0 and self.model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE
        return joint if free else None

    def with_extras(self, welds: tuple[Pair, ...], touches: tuple[Pair, ...]) -> mujoco.MjModel:
        """The model with inactive welds and contact sensors for these pairs of bodies appended."""
        if (welds, touches) not in self._variants:
            self._variants[welds, touches] = self.spec_with(welds, touches).compile()
        return self._variants[welds, touches]

    def spec_with(self, welds: tuple[Pair, ...], touches: tuple[Pair, ...]) -> mujoco.MjSpec:
        if welds and self.model.opt.disableflags & _NO_EQUALITY:
            raise InputError(
                "The model welds bodies, and the scene's <flag> disables equality constraints. "
                "Enable them."
            )
        spec = self.spec()
        body = mujoco.mjtObj.mjOBJ_BODY
        for a, b in welds:
            spec.add_equality(
                type=mujoco.mjtEq.mjEQ_WELD,
                objtype=body,
                name1=self.model.body(a).name,
                name2=self.model.body(b).name,
                active=False,
                solref=[max(0.008, 2 * self.model.opt.timestep), 1],
                solimp=[0.999, 0.9999, 0.001, 0.5, 2],
            )
        for a, b in touches:
            sensor = spec.add_sensor(
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=body,
                objname=self.model.body(a).name,
                intprm=np.array([0b11, 3, 1]),  # found and force, as one net contact
            )
            if b != ANYTHING:
                sensor.reftype, sensor.refname = body, self.model.body(b).name
        if welds and touches:  # The engine sums the forces on bodies only for such a sensor.
            kind, name = mujoco.mjtSensor.mjSENS_FRAMELINACC, self.model.body(welds[0][1]).name
            spec.add_sensor(type=kind, objtype=body, objname=name)
        return spec


@lru_cache(maxsize=4)
def _unpacked(packed: bytes, keyframe: str) -> Scene:
    if zipfile.is_zipfile(io.BytesIO(packed)):
        return Scene(mujoco.MjSpec.from_zip(io.BytesIO(packed)), keyframe)
    is_urdf = _URDF.search(packed)  # A confined process can write no file to load.
    spec = load_urdf(Path(), packed) if is_urdf else mujoco.MjSpec.from_string(packed)
    return Scene(spec, keyframe, packed)


def _spec_of(file: Path, text: bytes) -> mujoco.MjSpec:
    is_urdf = file.suffix != ".mjz" and _URDF.search(text)
    return load_urdf(file, text) if is_urdf else mujoco.MjSpec.from_file(str(file))


def _refuse_callbacks(model: mujoco.MjModel) -> None:
    """An actuator of the type "user" does what a callback in the user's own program says."""
    for attribute, user in (
        ("dyntype", mujoco.mjtDyn.mjDYN_USER),
        ("gaintype", mujoco.mjtGain.mjGAIN_USER),
        ("biastype", mujoco.mjtBias.mjBIAS_USER),
    ):
        for at in np.flatnonzero(getattr(model, f"actuator_{attribute}") == int(user)):
            raise InputError(
                f"The actuator {model.actuator(at).name or int(at)!r} has "
                f'{attribute}="user", which '
                "needs a callback that no scene file holds. Give it a built-in type, and write "
                "what the callback does as a mechanism."
            )


def _name_the_unnamed(spec: mujoco.MjSpec) -> None:
    """Parameters and mechanisms speak of bodies and joints by name, so each needs one."""
    taken = {part.name for part in (*spec.bodies, *spec.joints)}

    def fresh(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    for number, body in enumerate(spec.bodies):
        body.name = body.name or fresh(f"unnamed{number}_body")
        for joint in body.joints:
            if not joint.name and joint.type != mujoco.mjtJoint.mjJNT_FREE:
                joint.name = fresh(f"{body.name}_joint")


class CompiledScene(Scene):
    """A user's `MjModel`. It has no text, so nothing can be added, and classes come from `like`."""

    def __init__(self, model: mujoco.MjModel, like: Scene) -> None:
        self.present, self.keyframe, self.model = True, "", copy.copy(model)
        self._variants, self._boxes, self._like = {((), ()): self.model}, {}, like
        self.origin = self
        self.start = mujoco.MjData(self.model)
        mujoco.mj_fwdPosition(self.model, self.start)
        known = {like.model.body(i).name: kind for i, kind in enumerate(like._classes)}
        self._classes = [known.get(model.body(i).name, "") for i in range(model.nbody)]

    def __reduce__(self) -> tuple[Callable[..., "Scene"], tuple[Any, ...]]:
        return CompiledScene, (self.model, self._like)

    @property
    def xml(self) -> str:
        return ""

    def spec(self) -> mujoco.MjSpec:
        raise InputError(
            "This model welds bodies or senses their contacts, for which it needs the text of your "
            "scene. Give apply that file, as scene=FILE."
        )
