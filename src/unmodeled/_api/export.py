"""`export`: a model as MJCF, as far as that can express it."""

import copy
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from unmodeled._api.edits import current_belief
from unmodeled._api.fitting import Inputs, fit
from unmodeled._api.record import Record
from unmodeled._api.work import check_seed
from unmodeled._discover.learn import Method
from unmodeled._errors import InputError
from unmodeled._estimate.belief import Belief
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.episode import Episode
from unmodeled._files import check_file, write_files
from unmodeled._logs.read import Study
from unmodeled._physics.scene import Scene
from unmodeled._simulate.engine import Engine
from unmodeled._simulate.expressing import Edit, Reach, edits
from unmodeled._simulate.simulator import Simulator
from unmodeled._simulate.system import System

_MOST_DRAWS, _MOST_LOGS_PROBED, _MOST_ROWS_PROBED = 128, 4, 10_000


@dataclass(frozen=True)
class Exported:
    """`expressed` says what each mechanism became. With none, there are no `errors` to compare."""

    files: list[Path]
    expressed: dict[str, str]
    left_out: list[str]
    errors: dict[str, dict[str, float | None]]
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "files": list(map(str, self.files))}


def export(
    record: Record, out: Path, draws: int, seed: int, force: bool, own: Sequence[Path]
) -> Exported:
    check_seed(seed)
    if not record.scene.present:
        raise InputError("This model was learned with no scene, so there is no MJCF to write.")
    if not 0 <= draws <= _MOST_DRAWS:
        raise InputError(f"--draws {draws} is not possible. Give from 0 to {_MOST_DRAWS}.")
    if not record.logs:
        raise InputError("The model's training.npz is missing. Restore it, or learn again.")
    files = [out, *(out.with_stem(f"{out.stem}-{number}") for number in range(1, draws + 1))]
    for file in files:
        check_file(file, force=force, inputs=own)
    belief, warnings = current_belief(record), list[str]()
    reach = _reach(record, belief)
    made = _edits(record.scene, belief, None, reach)
    left_out = [name for name in record.program.summaries if name not in made]
    scenes = [_scene(record.scene, belief, None, made)]
    picks, errors = np.random.default_rng(seed).permutation(_MOST_DRAWS)[:draws].tolist(), {}
    # The engine integrates a force in its own way, so even an expressed one calls for a refit.
    refitted = _refitted(record, scenes[0], seed) if made or left_out else None
    if refitted:
        wanted = (None, *picks) if left_out else (None,)
        scenes = [_scene(scenes[0], refitted.belief, draw, {}) for draw in wanted]
        for name, error in record.findings.errors.items():
            theirs = refitted.findings.errors.get(name)
            errors[name] = {"model": error.model, "exported": theirs.model if theirs else None}
    if left_out:
        warnings.append("The values make up for what is left out, and may be unphysical.")
    for draw in () if left_out else picks:
        drawn = made | _edits(record.scene, belief, draw, reach)
        scenes.append(_scene(record.scene, belief, draw, drawn))
    _write(scenes, files, force)
    expressed = {name: ", ".join(edit.words for edit in found) for name, found in made.items()}
    return Exported(files, expressed, left_out, errors, warnings)


def _reach(record: Record, belief: Belief) -> Reach:
    """From the model's own motion under the logs' inputs."""
    (first, values), scene = belief.one(None), record.scene
    system, seen = System(scene, first.program, belief.channels, first.stepping), list[Any]()
    for log in record.logs[:_MOST_LOGS_PROBED]:
        sim, inputs = Simulator(system, 1, values), Episode(scene, log).inputs(system.inputs)
        for row, seconds in zip(inputs[:_MOST_ROWS_PROBED], np.diff(log.time), strict=False):
            sim.step(row[:, None], system.steps_in(seconds))
            seen.append([*(sim.engine.state[name][0].copy() for name in ("qpos", "qvel")), row])
    qpos, qvel, inputs = (
        np.array([np.min(p, axis=0), np.max(p, axis=0)]) for p in zip(*seen, strict=True)
    )
    fastest = np.maximum(np.abs(qvel).max(axis=0), 0.5)
    return Reach(qpos + np.array([[-0.05], [0.05]]), np.array([-fastest, fastest]), inputs)


def _edits(scene: Scene, belief: Belief, draw: int | None, reach: Reach) -> dict[str, list[Edit]]:
    first, values = belief.one(draw)
    system, made = System(scene, first.program, belief.channels, first.stepping), {}
    for name in first.program.summaries:
        if found := edits(system.only(name), values, reach):
            made[name] = found
    return made


def _scene(scene: Scene, belief: Belief, draw: int | None, made: Mapping[str, list[Edit]]) -> Scene:
    """With the belief's values of the engine's parameters, and then the edits."""
    spec, (first, values) = scene.spec(), belief.one(draw)
    model = copy.copy(spec.compile())
    arrays = {name: np.array([value]) for name, value in values.items()}
    Engine(scene, 1, arrays, no_slip=first.stepping.no_slip).write_into(model)
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
    for body in spec.bodies[1:]:
        body.explicitinertial = bool(body.explicitinertial or model.body_mass[body.id])
    spec.copy_back(model)
    spec = _reloaded(spec)
    for edit in (edit for found in made.values() for edit in found):
        edit.make(spec)
    return Scene(spec, scene.keyframe)


def _reloaded(spec: mujoco.MjSpec) -> mujoco.MjSpec:
    """Values that were copied back show only in what is saved."""
    with tempfile.TemporaryDirectory() as scratch:
        spec.encode(path := str(Path(scratch, "scene.mjz")))
        return mujoco.MjSpec.from_zip(path)


def _refitted(record: Record, scene: Scene, seed: int) -> Record:
    """The exported scene's own values, fitted to the channels that an engine has."""
    channels = tuple(channel for channel in record.belief.channels if channel.role != "reading")
    logs = []
    for log in record.logs:
        own = tuple(channel for channel in log.channels if channel.role != "reading")
        logs.append(replace(log, channels=own, values=log.columns(own)))
    if all(channel.role == "input" for channel in channels):
        bare = replace(record.belief.hypotheses[0], best={}, draws={})
        findings = replace(record.findings, errors={})
        return replace(record, belief=replace(record.belief, hypotheses=(bare,)), findings=findings)
    inputs = Inputs(Study(tuple(logs), channels, {}, (), ()), scene, record.options)
    return fit(inputs, Method(search=False), seed, Budget(), restate=False)[0]


def _write(scenes: Sequence[Scene], files: Sequence[Path], force: bool) -> None:
    """Meshes and textures go beside the files, where their MJCF looks for them."""
    texts, assets = {}, dict[Path, bytes]()
    with tempfile.TemporaryDirectory() as scratch:
        for scene, file in zip(scenes, files, strict=True):
            with zipfile.ZipFile(Path(scratch, scene.save(Path(scratch)))) as packed:
                main, *others = packed.namelist()
                texts[file.name] = packed.read(main)
                assets |= {
                    file.parent / name: packed.read(name) for name in others if ".." not in name
                }
    assets = {
        p: content for p, content in assets.items() if not p.is_file() or p.read_bytes() != content
    }
    for path in assets:
        check_file(path, force=force)
    for path, content in assets.items():
        write_files(path.parent, {path.name: content})
    write_files(files[0].parent, texts)
