"""A scene with fitted values in its own text, and the files of that."""

import copy
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import mujoco
import numpy as np

from unmodeled._errors import InputError
from unmodeled._physics.scene import Scene
from unmodeled._simulate.engine import Engine
from unmodeled._simulate.system import Stepping

_STATISTICS = ("meaninertia", "meanmass", "meansize", "extent", "center")


def fitted_spec(scene: Scene, values: Mapping[str, float], stepping: Stepping) -> mujoco.MjSpec:
    """It steps as the fit did."""
    spec, model = scene.spec(), copy.copy(scene.model)
    # This scaling comes last in a compilation, and would undo the fitted masses.
    spec.compiler.settotalmass = -1
    spec.compile()
    arrays = {name: np.array([value]) for name, value in values.items()}
    Engine(scene, 1, arrays, no_slip=stepping.no_slip, substeps=stepping.substeps).write_into(model)
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
    for body in spec.bodies[1:]:
        body.explicitinertial = bool(body.explicitinertial or model.body_mass[body.id])
    stated = {name: copy.copy(getattr(spec.stat, name)) for name in _STATISTICS}
    spec.copy_back(model)
    for name, value in stated.items():
        setattr(spec.stat, name, value)
    with _packed(spec) as path:  # Values that were copied back show only in what is saved.
        return mujoco.MjSpec.from_zip(str(path))


def scene_files(spec: mujoco.MjSpec, name: str) -> dict[str, bytes]:
    """The MJCF, and its meshes and textures by the relative paths at which it looks for them."""
    with _packed(spec) as path, zipfile.ZipFile(path) as packed:
        main, *others = packed.namelist()
        return {name: packed.read(main)} | {n: packed.read(n) for n in others if ".." not in n}


@contextmanager
def _packed(spec: mujoco.MjSpec) -> Iterator[Path]:
    spec.compile()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            spec.encode(str(path := Path(scratch, "scene.mjz")))
            zipfile.ZipFile(path).close()  # The encoder says nothing of a file that is cut short.
            yield path
    except (OSError, zipfile.BadZipFile, mujoco.FatalError) as error:
        raise InputError(
            f"Cannot write the scene to the temporary folder ({error}). Free some disk space."
        ) from None
