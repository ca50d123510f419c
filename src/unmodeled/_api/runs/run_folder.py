"""A run's folder: its logs and their scenes, each version of its model, and its report."""

import json
import re
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

from unmodeled._agent.experience import Experience
from unmodeled._agent.toolbox import EFFORT
from unmodeled._api.common import PathLike
from unmodeled._api.runs.clips import Truth
from unmodeled._api.runs.result import Run
from unmodeled._errors import InputError
from unmodeled._files import check_folder, same_file, write_files
from unmodeled._logs.write import csv_text

FORMAT = 1
RECORD, CODE, REPORT, SCENE = "run.json", "model.py", "report.html", "scene.xml"
_NOTHING = '"""No mechanism is added to the scene."""\n'


def check_destination(folder: Path, *, force: bool, start_from: PathLike | None) -> None:
    """All that can be refused is refused before the run, which takes minutes."""
    check_folder(folder)
    if not folder.is_dir() or not any(folder.iterdir()):
        return
    if not force:
        raise InputError(
            f"{folder} already exists. Add --force to replace the run in it, or change --out."
        )
    earlier = _earlier_files(folder)
    for path in folder.iterdir():
        named_like_ours = re.fullmatch(r"run\.json|report\.html|model(-\d+)?\.py", path.name)
        if not (named_like_ours or path.name in earlier):
            continue
        if path.is_dir():
            raise InputError(f"{path} is a folder, and the run needs that name. Change --out.")
        if start_from is not None and same_file(path, Path(start_from)):
            raise InputError(f"{path} is one of the inputs, and would be lost. Change --out.")


def write_folder(folder: Path, result: Run, experience: Experience, truth: Truth) -> None:
    """An earlier run's files go. Others that the folder holds stay, unless their name is needed."""
    from unmodeled._api.runs.report import run_report  # Plotting takes a while to load.

    files, logs = _logs(experience)
    models = []
    for version in result.models:
        files[name := f"model-{version.number}.py"] = version.source or _NOTHING
        models.append({"file": name, **asdict(version)})
        del models[-1]["source"]
    files[CODE] = result.model.source or _NOTHING
    record = {
        "format": FORMAT,
        **result.to_json(),
        "logs": logs,
        "learn": _learn_command(logs),
        "model": result.model.number,
        "models": models,
        "journal": [asdict(entry) for entry in result.journal],
    }
    files[REPORT] = run_report(result, record, experience, truth)
    files[RECORD] = json.dumps({**record, "files": sorted(files)}, indent=1)
    stale = _earlier_files(folder) - files.keys()
    write_files(folder, {name: text.encode() for name, text in files.items()}, stale)


def _logs(experience: Experience) -> tuple[dict[str, str], list[dict[str, Any]]]:
    """The text of each log and scene by its file's name, and what is to be said of each log."""
    files: dict[str, str] = {}
    scenes: dict[str, str] = {}
    described = []
    for name, (level, episode) in experience.logs.items():
        log, scene = episode.log, level.model_mjcf
        if scene and scene not in scenes:
            scenes[scene] = f"scene-{_safe(level.name)}.xml" if scenes else SCENE
        columns = {c.name: values for c, values in zip(log.channels, log.values.T, strict=True)}
        files[file := f"{_safe(name)}.csv"] = csv_text(log.time, columns)
        described.append(
            {
                "file": file,
                "level": level.name,
                "scene": scenes.get(scene or ""),
                "inputs": [channel.name for channel in log.inputs],
                "set_aside": name in experience.aside,
            }
        )
    return files | {file: text for text, file in scenes.items()}, described


def _learn_command(logs: list[dict[str, Any]]) -> str | None:
    """`learn` takes one scene, so this names the trusted logs that share the first one's."""
    if not (trusted := [log for log in logs if not log["set_aside"]]):
        return None
    scene = trusted[0]["scene"]
    chosen = [log for log in trusted if log["scene"] == scene]
    words = ["unmodeled", "learn", *(log["file"] for log in chosen)]
    words += ["--scene", scene] if scene else ["--substeps", "1"]
    for name in dict.fromkeys(name for log in chosen for name in log["inputs"]):
        words += ["--input", name]
    return shlex.join([*words, "--effort", str(EFFORT), "--out", "learned"])


def _safe(name: str) -> str:
    """A user's world may call its levels anything."""
    return re.sub(r"[^\w-]+", "_", name).lstrip("-")


def _earlier_files(folder: Path) -> set[str]:
    """The files that a run already in the folder wrote there."""
    try:
        listed = set(json.loads((folder / RECORD).read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return set()
    return listed & {path.name for path in folder.iterdir() if not path.is_dir()}
