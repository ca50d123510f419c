"""A URDF as ROS packages ship it, made into one that MuJoCo loads."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import mujoco

from unmodeled._errors import InputError

_TENSOR = ("xx", "yy", "zz", "xy", "xz", "yz")
_MESHES = (".stl", ".obj", ".msh")
# A link that the file gives no inertia is taken to weigh next to nothing.
_LEAST_MASS, _LEAST_INERTIA = 1e-4, 1e-8


def load_urdf(path: Path) -> mujoco.MjSpec:
    """What is only for show may be missing. What collides must be there, in some format."""
    robot = ElementTree.fromstring(re.sub(rb"(?s)<!--.*?-->", b"", path.read_bytes()).strip())
    if any("xacro" in element.tag for element in robot.iter()):
        raise InputError("it still has xacro's macros. Expand them: xacro FILE > robot.urdf.")
    compiler = robot.find("mujoco/compiler")
    folder = path.parent / ("" if compiler is None else compiler.get("meshdir", ""))
    moved = {child.get("link") for child in robot.iterfind("joint/child")}
    files: dict[Path, str] = {}
    for link in robot.iterfind("link"):
        for part in [*link.iterfind("visual"), *link.iterfind("collision")]:
            if (mesh := part.find("geometry/mesh")) is None:
                continue
            if file := _mesh_file(name := mesh.get("filename", ""), path, folder):
                mesh.set("filename", files.setdefault(file, f"{len(files)}_{file.name}"))
            elif part.tag == "visual":
                link.remove(part)
            else:
                raise InputError(
                    f"the link {link.get('name')!r} collides by {name}, which is not there as STL "
                    "or OBJ. Put its package beside this one, or convert the mesh."
                )
        if link.get("name") in moved and link.find("inertial") is None:
            inertial = ElementTree.SubElement(link, "inertial")
            ElementTree.SubElement(inertial, "mass", value="0")
            ElementTree.SubElement(inertial, "inertia", {f"i{a}": "0" for a in _TENSOR})
    text = ElementTree.tostring(robot, encoding="unicode")
    spec = mujoco.MjSpec.from_string(text, assets={n: f.read_bytes() for f, n in files.items()})
    spec.compiler.meshdir, spec.compiler.balanceinertia = "", True
    for body in spec.bodies:
        if body.joints and body.mass <= 0:
            spec.compiler.boundmass, spec.compiler.boundinertia = _LEAST_MASS, _LEAST_INERTIA
    return spec


def _mesh_file(name: str, urdf: Path, folder: Path) -> Path | None:
    """`package://NAME/...` is in a folder above or beside the URDF, or on ROS's own paths."""
    scheme, _, rest = name.rpartition("://")
    places = [folder / rest, folder / Path(rest).name]
    if scheme in ("package", "model"):
        variables = (os.environ.get(name, "") for name in ("ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH"))
        listed = [Path(own) for text in variables for own in text.split(os.pathsep) if own]
        roots = [*urdf.parents, *listed, *(own / "share" for own in listed)]
        within = rest.partition("/")[2]
        places = [
            *(root / rest for root in roots),
            *(p / within for p in urdf.parents[:3]),
            *places,
        ]
    own = (place for place in places if place.suffix.lower() in _MESHES)
    others = (p.with_suffix(s) for p in places if p.name for s in (".stl", ".STL", ".obj"))
    return next((file for file in (*own, *others) if file.is_file()), None)
