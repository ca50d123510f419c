"""The model folder: writing it safely, and reading it back."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from unmodeled._api.store.record import FORMAT, Record, from_json, migrated, to_json
from unmodeled._api.store.trust import is_trusted, trust
from unmodeled._errors import InputError
from unmodeled._files import check_file, check_folder, same_file, unused_name, write_files
from unmodeled._logs.packing import packed, unpacked
from unmodeled._physics.program import Program, read_source
from unmodeled._physics.scene import Scene
from unmodeled._simulate.untrusted.confined import Confined, digest, stored_graphs

CODE, BELIEF, REPORT, LOGS = "model.py", "belief.json", "report.html", "training.npz"
GRAPH = "graph.json"
_RELEARN = "Restore it, or run `unmodeled learn` again."


def check_destination(folder: Path, *, force: bool, logs: Sequence[Path] = ()) -> None:
    check_folder(folder)
    if not force and folder.is_dir() and any(folder.iterdir()):
        raise InputError(
            f"{folder} already exists. Add --force to replace the model in it, or change --out."
        )
    for name in (CODE, BELIEF, GRAPH, REPORT, LOGS):
        check_file(folder / name, force=force, inputs=logs)


def write_folder(
    folder: Path, record: Record, report: str, inputs: Sequence[Path] = (), transcript: str = ""
) -> None:
    """Of what the folder holds, only an earlier model's own files are lost, and never `inputs`."""
    old_scene, old_source = _earlier_model(folder)
    if old_scene and any(same_file(folder / old_scene, path) for path in inputs):
        old_scene = None
    files = {CODE: record.program.source.encode()}
    if report:
        files[REPORT] = report.encode()
    if record.logs:
        files[LOGS] = packed(record.logs, record.belief.channels)
    if transcript:
        files[unused_name(folder, "transcript", ".jsonl")] = transcript.encode()

    code = folder / CODE
    precious = any(same_file(code, path) for path in inputs)
    expendable = [files[CODE]] if precious else [files[CODE], old_source.encode()]
    if code.is_file() and (before := code.read_bytes()) not in expendable:
        files[unused_name(folder, "model.before", ".py")] = before

    scene_file, content = None, b""
    if record.scene.present:
        scene_file, content = _packed(record.scene)
        there = folder / scene_file
        if scene_file != old_scene and not (there.is_file() and there.read_bytes() == content):
            scene_file = unused_name(folder, there.stem, there.suffix)
        files[scene_file] = content
    stored = to_json(record, scene_file)
    # A user's own scene file may serve as the model's, and must then outlive the model.
    stored["owns_scene"] = bool(scene_file) and (
        scene_file == old_scene or not (folder / str(scene_file)).exists()
    )
    files[BELIEF] = json.dumps(stored, indent=1).encode()
    graphs = {"scene": digest(content), "programs": stored_graphs(record.systems())}
    files[GRAPH] = json.dumps(graphs).encode()
    for hypothesis in record.belief.hypotheses:
        if not hypothesis.program.confinement:
            trust(hypothesis.program.source)
    write_files(folder, files, [old_scene] if old_scene and old_scene != scene_file else [])


def read_folder(folder: Path, *, trusted: bool = False) -> Record:
    """Its code runs here only if it is the user's own, or is now `trusted`."""
    stored = _read_belief(folder)
    if not (folder / CODE).is_file():
        raise InputError(f"{folder / CODE} is missing from the model. {_RELEARN}")
    source = read_source(folder / CODE)
    try:
        scene = _read_scene(folder, stored)
        confined = Confined(_read_graphs(folder, stored), scene)

        def load(source: str, filename: str) -> Program:
            if trusted:
                trust(source)
            own = trusted or is_trusted(source)
            return (Program.from_source if own else confined.program)(source, filename)

        record = from_json(migrated(stored), load(source, str(folder / CODE)), scene, load)
        return replace(
            record, logs=unpacked(folder / LOGS, record.findings.logs, record.belief.channels)
        )
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{folder / BELIEF} is damaged: {cause}. {_RELEARN}") from None


def read_report(folder: Path) -> str:
    report = folder / REPORT
    return report.read_text(encoding="utf-8", errors="replace") if report.is_file() else ""


def own_files(folder: Path) -> list[Path]:
    scene = _read_belief(folder).get("scene")
    return [folder / name for name in (CODE, BELIEF, GRAPH, REPORT, LOGS, scene) if name]


def _read_belief(folder: Path) -> dict[str, Any]:
    path = folder / BELIEF
    if not path.is_file():
        cause = "it is a file" if folder.exists() else "there is no such folder"
        cause = f"it has no {BELIEF}" if folder.is_dir() else cause
        raise InputError(
            f"{folder} is not a model: {cause}. Give the folder that `unmodeled learn` wrote."
        )
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged or unreadable: {error}. {_RELEARN}") from None
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise InputError(f"{path} is damaged: it does not give its format. {_RELEARN}")
    if not 1 <= stored["format"] <= FORMAT:
        raise InputError(
            f"{path} has format {stored['format']}, and this version of unmodeled reads formats "
            f"up to {FORMAT}. Upgrade unmodeled, or run `unmodeled learn` again."
        )
    return stored


def _read_scene(folder: Path, stored: dict[str, Any]) -> Scene:
    if stored["scene"] is None:
        return Scene.absent()
    path = folder / stored["scene"]
    if not path.is_file():
        raise InputError(f"{path} is missing from the model. {_RELEARN}")
    return Scene.load(path, stored["keyframe"])


def _read_graphs(folder: Path, stored: dict[str, Any]) -> Any:
    """None are lost if the file is, since the code can be traced again."""
    try:
        graphs = json.loads((folder / GRAPH).read_bytes())
        scene = (folder / stored["scene"]).read_bytes() if stored["scene"] else b""
        return graphs["programs"] if graphs["scene"] == digest(scene) else {}
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}


def _earlier_model(folder: Path) -> tuple[str | None, str]:
    """The scene file that a model already in the folder wrote, and its code as learned."""
    try:
        stored = _read_belief(folder)
        scene = Path(stored["scene"]).name if stored["owns_scene"] else None
        return scene, str(stored["hypotheses"][0]["source"])
    except (InputError, LookupError, TypeError):
        return None, ""


def _packed(scene: Scene) -> tuple[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        name = scene.save(Path(scratch))
        return name, Path(scratch, name).read_bytes()
