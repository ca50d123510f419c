"""A study in TOML: the options of `learn`, written once."""

import tomllib
from collections.abc import Mapping, Sequence
from glob import escape, glob
from pathlib import Path
from typing import Any

from unmodeled._errors import InputError, choices

FORMAT = 1
_NUMBER = int | float
# Each key's type, and that of what it holds.
_KEYS: dict[str, tuple[Any, Any]] = {
    **dict.fromkeys(("scene", "keyframe", "start_from", "up"), (str, None)),
    **dict.fromkeys(("quaternions", "delay"), (str, None)),
    **dict.fromkeys(("logs", "inputs", "ignore", "free", "interpolate", "hold"), (list, str)),
    **dict.fromkeys(("columns", "units"), (dict, str)),
    **dict.fromkeys(("noise", "known"), (dict, _NUMBER)),
    **dict.fromkeys(("priors", "pd"), (dict, list)),
    **dict.fromkeys(("fps", "scale", "substeps", "format"), (_NUMBER, None)),
    "origin": (list, _NUMBER),
}
_WORDS = {str: "text", list: "a list", dict: "a table", _NUMBER: "a number"}


def with_study(logs: Sequence[Path], given: Mapping[str, Any]) -> tuple[list[Path], dict[str, Any]]:
    """The logs and options, with those of each `.toml` among the logs. Given ones prevail."""
    files, options = list[Path](), dict(given)
    for path in logs:
        if path.suffix != ".toml":
            files.append(path)
            continue
        stored = _read(path)
        for pattern in stored.pop("logs", ()):
            if not (found := sorted(glob(str(Path(escape(str(path.parent)), pattern))))):
                raise InputError(
                    f"{path}: no log matches {pattern!r}. Paths start from its folder."
                )
            files += map(Path, found)
        for key, value in stored.items():
            name, value = (
                {"known": "fix"}.get(key, key),
                path.parent / value if key in ("scene", "start_from") else value,
            )
            own = options.get(name)
            if isinstance(value, dict):
                options[name] = {**value, **(own or {})}
            elif isinstance(value, list) and key != "origin":
                options[name] = (*value, *(own or ()))
            else:
                options[name] = own or value
    return files, options


def _read(path: Path) -> dict[str, Any]:
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a study: {error}.") from None
    if stored.pop("format", FORMAT) != FORMAT:
        raise InputError(f"{path} is not of format {FORMAT}. Upgrade unmodeled.")
    for key, value in stored.items():
        if key not in _KEYS:
            raise InputError(f"{path}: a study has no {key!r}. {choices(key, _KEYS, 'keys')}")
        kind, inner = _KEYS[key]
        if not isinstance(value, kind):
            raise InputError(f"{path}: {key} must be {_WORDS[kind]}.")
        stored[key] = value = _dotted(value) if kind is dict else value
        if inner and not all(
            isinstance(v, inner) for v in (value.values() if kind is dict else value)
        ):
            raise InputError(f"{path}: each entry of {key} must be {_WORDS[inner]}.")
    return stored


def _dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML nests a name with dots unless it is quoted. Either way is meant as one name."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        inner = _dotted(value) if isinstance(value, dict) else {}
        flat |= {f"{name}.{rest}": each for rest, each in inner.items()} or {name: value}
    return flat
