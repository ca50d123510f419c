"""A tool's call, from the words of a command line."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unmodeled._api.tool_use import daemon
from unmodeled._errors import InputError
from unmodeled._files import unused_name, write_files
from unmodeled._tools import catalogue
from unmodeled._tools.definition import Field, Tool, find


def manual(tools: Sequence[Tool], folder: Path) -> str:
    lines = [f"Each tool is a command: unmodeled tool {shlex.quote(str(folder))} NAME [ARGUMENTS]"]
    for tool in tools:
        lines += ["", " ".join([tool.name, *map(_usage, tool.fields)]), f"    {tool.about}"]
        lines += [f"    {_usage(f).strip('[]')}: {_about(f)}" for f in tool.fields]
    return "\n".join([*lines, "", daemon.CLOSE, "    Pause. The next tool takes the run up again."])


def use(folder: Path, words: Sequence[str]) -> tuple[str, Path | None]:
    """The result's text, and the file that holds its picture."""
    if not words:
        return manual(catalogue.PLAY, folder), None
    if words[0] == daemon.CLOSE:
        daemon.dismiss(folder)
        return "The run is saved, and the next tool takes it up again.", None
    tool = find(catalogue.PLAY, words[0].replace("-", "_"))
    result = daemon.call(folder, tool.name, _arguments(tool, list(words[1:])))
    if result.failed:
        raise InputError(result.text)
    if not result.picture:
        return result.text, None
    write_files(folder, {(name := unused_name(folder, "plot", ".png")): result.picture})
    return result.text, folder / name


def _usage(field: Field) -> str:
    if field.default is None:
        return "FILE" if field.file else field.name.upper()
    return f"[--{field.name}{'' if field.kind is bool else ' ' + field.name.upper()}]"


def _about(field: Field) -> str:
    return f"{field.about} Give its path, or - for standard input." if field.file else field.about


def _arguments(tool: Tool, words: list[str]) -> dict[str, Any]:
    """Words with no flag go to the fields in order."""
    fields, given = {f"--{field.name}": field for field in tool.fields}, dict[str, Any]()
    usage = f"Write: {' '.join([tool.name, *map(_usage, tool.fields)])}"
    while words:
        flag, equals, value = (word := words.pop(0)).partition("=")
        if field := fields.get(flag):
            if not (equals or field.kind is bool or words):
                raise InputError(f"{flag} needs a value. {usage}")
            word = value if equals else "true" if field.kind is bool else words.pop(0)
        else:
            field = next(
                (f for f in tool.fields if f.name not in given and f.kind is not bool), None
            )
            if not field or word.startswith("--"):
                raise InputError(
                    f"{tool.name} does not take {word!r}. Put calls in quotes. {usage}"
                )
        given[field.name] = _read(word) if field.file else word
    return given


def _read(path: str) -> str:
    try:
        return sys.stdin.read() if path == "-" else Path(path).read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(f"{path[:80]}: cannot read the file ({error}).") from None
