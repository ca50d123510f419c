"""A URDF as ROS packages ship it, made into one that MuJoCo loads."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from unmodeled._errors import InputError

_TENSOR = np.array([["ixx", "ixy", "ixz"], ["ixy", "iyy", "iyz"], ["ixz", "iyz", "izz"]])
# A link that the file gives no inertia is taken to weigh next to nothing.
_LEAST_MASS, _LEAST_INERTIA = 1e-4, 1e-8
_MOST_FACES = 200_000


def load_urdf(path: Path, text: bytes) -> mujoco.MjSpec:
    """What is only for show may be missing or of a format that MuJoCo lacks, and is left out."""
    robot = ElementTree.fromstring(re.sub(rb"(?s)<!--.*?-->", b"", text).strip())
    if any("xacro" in element.tag for element in robot.iter()):
        raise InputError("it still has xacro's macros. Expand them: xacro FILE > robot.urdf.")
    compiler = robot.find("mujoco/compiler")
    folder = path.parent / ("" if compiler is None else compiler.get("meshdir", ""))
    names, assets = dict[Path, str](), dict[str, bytes]()
    for link in robot.iterfind("link"):
        for inertia in link.iterfind("inertial/inertia"):
            _make_positive(inertia)
        for part in [*link.iterfind("visual"), *link.iterfind("collision")]:
            if (mesh := part.find("geometry/mesh")) is None:
                continue
            file = _mesh_file(name := mesh.get("filename", ""), path, folder)
            if part.tag == "visual" and not (file and _is_native(file)):
                link.remove(part)
                continue
            if not file:
                raise InputError(
                    f"the link {link.get('name')!r} collides by {name}, which is not there. Put "
                    "its package beside this one, or on ROS_PACKAGE_PATH."
                )
            if file not in names:
                suffix, data = _as_mujoco_reads_it(file)
                names[file] = f"{file.stem}_{len(names)}{suffix}"
                assets[names[file]] = data
            mesh.set("filename", names[file])
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"), assets=assets)
    spec.compiler.meshdir, spec.compiler.balanceinertia = "", True
    jointed = [body for body in spec.bodies if body.joints]
    if any(body.mass <= 0 or not np.nansum(body.fullinertia[:3]) for body in jointed):
        spec.compiler.boundmass, spec.compiler.boundinertia = _LEAST_MASS, _LEAST_INERTIA
    for joint in robot.iterfind("joint"):
        if (limit := joint.find("limit")) is not None and float(limit.get("velocity", 0)) > 0:
            name, fastest = f"{joint.get('name')}.speed_limit", float(limit.get("velocity", 0))
            spec.add_numeric(name=name, size=1, data=[fastest])
    for own in spec.meshes:  # One with no volume will then do.
        own.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    return spec


def _make_positive(inertia: ElementTree.Element) -> None:
    tensor = np.array([[float(inertia.get(name, 0)) for name in row] for row in _TENSOR])
    if tensor.any() and (lacking := _LEAST_INERTIA / 1e3 - np.linalg.eigvalsh(tensor)[0]) > 0:
        for name, moment in zip(np.diag(_TENSOR), np.diag(tensor), strict=True):
            inertia.set(str(name), str(moment + lacking))


def _mesh_file(name: str, urdf: Path, folder: Path) -> Path | None:
    """`package://NAME/...` is in a folder above or beside the URDF, or on ROS's own paths."""
    scheme, _, rest = name.rpartition("://")
    places = [folder / rest, folder / Path(rest).name]
    if scheme in ("package", "model"):
        variables = (os.environ.get(name, "") for name in ("ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH"))
        listed = [Path(own) for text in variables for own in text.split(os.pathsep) if own]
        roots, rest = [*urdf.parents, *listed, *(own / "share" for own in listed)], rest.lstrip("/")
        renamed = (package / rest.partition("/")[2] for package in [*urdf.parents][:3])
        places = [*(root / rest for root in roots), *renamed, *places]
    return next((file for file in places if file.is_file()), None)


def _is_native(file: Path) -> bool:
    """An STL file must be binary, with 50 bytes for each face."""
    faces, rest = divmod(file.stat().st_size - 84, 50)
    if file.suffix.lower() != ".stl" or rest or not 0 < faces <= _MOST_FACES:
        return file.suffix.lower() in (".obj", ".msh")
    return bool(np.fromfile(file, "<u4", 1, offset=80)[0] == faces)


def _as_mujoco_reads_it(file: Path) -> tuple[str, bytes]:
    if _is_native(file):
        return file.suffix.lower(), file.read_bytes()
    from trimesh import load_scene

    try:
        loaded = load_scene(file, skip_materials=True)
        mesh = (loaded.convert_units("meters") if loaded.units else loaded).to_mesh()
        return ".obj", mesh.export(file_type="obj", include_texture=False).encode()
    except Exception as error:  # Each format's loader has its own errors.
        raise InputError(f"the mesh {file} cannot be read ({error}). Save it as STL.") from None
