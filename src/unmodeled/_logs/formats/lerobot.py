"""LeRobot's data sets: Parquet files, whose vectors `meta/info.json` names."""

import json
from collections.abc import Sequence
from pathlib import Path

from unmodeled._errors import InputError
from unmodeled._logs.formats.arrays import indexed, parquet
from unmodeled._logs.formats.build import reading, table_of
from unmodeled._logs.names import SceneNames
from unmodeled._logs.table import Table

_INFO = Path("meta", "info.json")
_PARTS = {"observation.state": "pos", "observation.velocity": "vel", "observation.effort": "effort"}
_BOOKKEEPING = ("index", "frame_index", "task_index", "next.done", "next.reward", "next.success")


def root_of(path: Path) -> Path | None:
    """The data set that is this folder, or that holds this file."""
    folders = [path] if path.is_dir() else list(path.absolute().parents)[:3]
    return next((folder for folder in folders if (folder / _INFO).is_file()), None)


def tables(path: Path, root: Path, scene: SceneNames | None) -> list[Table]:
    with reading(root / _INFO, "LeRobot's description"):
        features = json.loads((root / _INFO).read_bytes())["features"]
        listed = {name: feature.get("names") for name, feature in features.items()}

    def label(column: str, width: int) -> Sequence[str]:
        names = listed.get(column)
        names = next(iter(names.values()), None) if isinstance(names, dict) else names
        if not names or len(names) != width:
            return indexed(column, width)
        if column == "action":
            joints = (name.removesuffix(".pos") for name in names)
            return [f"{scene.driver(joint) if scene else joint}.ctrl" for joint in joints]
        part = _PARTS.get(column)
        return [name if "." in name or not part else f"{name}.{part}" for name in names]

    files = sorted(path.glob("data/**/*.parquet")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} has no Parquet file under data. Download its episodes first.")
    return [
        table_of(
            path,
            {
                name: values
                for name, values in parquet(file, label).items()
                if name not in _BOOKKEEPING
            },
            f"{file.parent.name}-{file.stem}" * (len(files) > 1),
        )
        for file in files
    ]
