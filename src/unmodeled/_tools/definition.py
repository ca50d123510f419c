"""One definition of a tool, for a model's API, for MCP and for the shell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from unmodeled._errors import InputError, choices

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer"}
_TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Field:
    """One with no `default` must be given. In the shell, a `file` is given by its path."""

    name: str
    kind: type
    about: str
    default: Any = None
    file: bool = False

    def read(self, value: Any) -> Any:
        """Small models quote their numbers and truths, which is harmless."""
        if isinstance(value, str) and self.kind is bool:
            value = _TRUTHS.get(value.casefold(), value)
        elif isinstance(value, str) and self.kind is int and value.removeprefix("-").isdecimal():
            value = int(value)
        if type(value) is not self.kind:
            raise InputError(f"{self.name} must be of the type {_JSON_TYPES[self.kind]}.")
        return value.encode(errors="replace").decode() if isinstance(value, str) else value


@dataclass(frozen=True)
class Tool:
    name: str
    about: str
    fields: tuple[Field, ...] = ()

    @property
    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {
                f.name: {"type": _JSON_TYPES[f.kind], "description": f.about} for f in self.fields
            },
            "required": [field.name for field in self.fields if field.default is None],
            "additionalProperties": False,
        }

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        known = [field.name for field in self.fields]
        for name in given:
            if name not in known:
                hint = choices(name, known, "arguments")
                raise InputError(f"{self.name} has no argument {name!r}. {hint}")
        values = {}
        for field in self.fields:
            if (value := given.get(field.name)) is None and field.default is None:
                raise InputError(f"{self.name} needs {field.name}: {field.about}")
            values[field.name] = field.default if value is None else field.read(value)
        return values


@dataclass(frozen=True)
class Result:
    """`picture` is a PNG."""

    text: str
    failed: bool = False
    picture: bytes = b""


class ToolRegistry(Protocol):
    """A task and its tools."""

    prompt: str
    tools: tuple[Tool, ...]

    @property
    def finished(self) -> bool: ...

    def briefing(self) -> str:
        """All that one who has forgotten everything needs in order to go on."""
        ...

    def call(self, name: str, arguments: Mapping[str, Any]) -> Result:
        """A mistake is a failed result, and never an exception."""
        ...

    def record(self, **entry: Any) -> None:
        """Add to the transcript."""
        ...


def find(tools: Sequence[Tool], name: str) -> Tool:
    for tool in tools:
        if tool.name == name:
            return tool
    raise InputError(
        f"There is no tool {name!r}. {choices(name, (t.name for t in tools), 'tools')}"
    )


def use(registry: ToolRegistry, name: str, arguments: Mapping[str, Any]) -> Result:
    """Check a call, pass it to the registry's method of that name, and put it in the transcript."""
    try:
        if registry.finished:
            raise InputError("The work is over, and nothing more can be done.")
        tool = find(registry.tools, name)
        result = getattr(registry, tool.name)(**tool.read(arguments))
    except InputError as error:
        result = Result(str(error), failed=True)
    result = result if isinstance(result, Result) else Result(result)
    registry.record(tool=name, arguments=dict(arguments), result=result.text, failed=result.failed)
    return result
