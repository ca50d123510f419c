"""A model file: loading it, and reporting its mistakes by line."""

import inspect
import os
import re
import traceback
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from unmodeled._errors import InputError
from unmodeled._logs.log import Channel
from unmodeled._physics import empiric_format
from unmodeled._physics.mechanism import Hidden, Mechanism, Param
from unmodeled._physics.parameter import Parameter
from unmodeled._physics.scene import Scene
from unmodeled._physics.tracing import Trace, trace

FORMAT = 1
_MODULE = "unmodeled_model"
_Kind = TypeVar("_Kind")


class ModelFileError(InputError):
    """A mistake in a model file."""


class HiddenState(NamedTuple):
    """With a `spread`, its `start` is unknown, and is a single number."""

    start: float
    unit: str
    spread: float


@dataclass(frozen=True)
class Declared:
    """What a mechanism's class declares, as data. An `adapted` one is in the paper's format."""

    name: str
    summary: str
    parameters: tuple[Parameter, ...]
    hidden: Mapping[str, HiddenState]
    adapted: bool


class Confinement(Protocol):
    """Another process, which runs a model file that may not run in this one."""

    def program(self, source: str, filename: str) -> "Program": ...

    def trace(
        self, program: "Program", scene: Scene, channels: Sequence[Channel], dt: float, strict: bool
    ) -> Trace | None: ...

    def call(self, method: str, *arguments: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class Program:
    """The text of a model file and its mechanisms, which run in the order of the text.

    `classes` has everything that it defines, unless its code runs only in `confinement`.
    The mechanisms that are `idle` are in the text, and do not run.
    """

    source: str
    filename: str
    mechanisms: tuple[Declared, ...]
    classes: tuple[type, ...] = ()
    confinement: Confinement | None = None
    idle: frozenset[str] = frozenset()
    _traces: dict[Any, Trace | None] = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | Path) -> "Program":
        return cls.from_source(read_source(path), str(path))

    @classmethod
    def from_source(cls, source: str = "", filename: str = "model.py") -> "Program":
        """This runs `source`, with all the rights of this process."""
        namespace: dict[str, Any] = {"__name__": _MODULE}
        namespace |= empiric_format.injected() if empiric_format.is_in_the_format(source) else {}
        file = cls(source, filename, ())
        try:
            exec(compile(source, filename, "exec", dont_inherit=True), namespace)
        except (Exception, SystemExit) as error:
            raise file.blame(error) from None
        if namespace.get("FORMAT", FORMAT) != FORMAT:
            raise ModelFileError(
                f"{filename} has FORMAT = {namespace['FORMAT']!r}, and this version of unmodeled "
                f"reads format {FORMAT}. Upgrade unmodeled."
            )
        classes = [
            value
            for value in namespace.values()
            if isinstance(value, type) and value.__module__ == _MODULE
        ]
        bases = {base for kind in classes for base in kind.__mro__[1:]}
        leaves = [kind for kind in dict.fromkeys(classes) if kind not in bases]
        try:
            leaves = empiric_format.adapted(leaves, namespace)
        except (ValueError, TypeError, AttributeError) as error:
            raise ModelFileError(f"{filename}, AGENT_PARAM_SPECS: {error}.") from None
        for kind in leaves:
            name = kind.__name__
            if not issubclass(kind, Mechanism) and hasattr(kind, "step"):
                raise file.fault(name, f"write `class {name}(Mechanism):`")
            if issubclass(kind, Mechanism) and kind.step is Mechanism.step:
                raise file.fault(name, f"{name} needs a method `def step(self, sim):`")
            if issubclass(kind, Mechanism) and kind.__init__ is not object.__init__:
                raise file.fault(name, "a mechanism has no __init__. Declare Param and Hidden")
        mechanisms = tuple(_declared(kind) for kind in leaves if issubclass(kind, Mechanism))
        return cls(source, filename, mechanisms, tuple(leaves))

    def rewritten(self, source: str) -> "Program":
        """Another text that has grown from this one, and is trusted no further."""
        load = self.confinement.program if self.confinement else Program.from_source
        new = load(source, self.filename)
        return new.only(new.summaries.keys() - self.idle) if self.idle else new

    def only(self, names: Collection[str]) -> "Program":
        """With just these of its mechanisms."""
        kept = tuple(m for m in self.mechanisms if m.name in names)
        return replace(self, mechanisms=kept, idle=self.idle | (self.summaries.keys() - {*names}))

    @property
    def names(self) -> set[str]:
        """Those of its classes."""
        return {*self.summaries, *re.findall(r"^class\s+(\w+)", self.source, re.MULTILINE)}

    @property
    def kinds(self) -> list[type[Mechanism]]:
        """The classes of its mechanisms."""
        own = (kind for kind in self.classes if kind.__name__ in self.summaries)
        return [kind for kind in own if issubclass(kind, Mechanism)]

    def trace(
        self, scene: Scene, channels: Sequence[Channel], dt: float, *, strict: bool = False
    ) -> Trace | None:
        """One step as a graph, or None if the mechanisms can only be run in Python."""
        if not self.mechanisms:
            return trace((), scene, channels, dt)
        key = (tuple(self.summaries), scene, tuple(channels), dt, strict)
        if key not in self._traces:
            if self.confinement:
                self._traces[key] = self.confinement.trace(self, scene, channels, dt, strict)
            else:
                self._traces[key] = trace(self.kinds, scene, channels, dt, strict)
        return self._traces[key]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {p.name: p for mechanism in self.mechanisms for p in mechanism.parameters}

    @cached_property
    def hidden(self) -> dict[str, HiddenState]:
        return {name: state for m in self.mechanisms for name, state in m.hidden.items()}

    @cached_property
    def unknown_starts(self) -> dict[str, HiddenState]:
        """The hidden states whose first value is inferred for each log."""
        return {name: state for name, state in self.hidden.items() if state.spread}

    @property
    def adapted(self) -> bool:
        """Whether it holds a program in the paper's format, which sees readings and sets none."""
        return any(mechanism.adapted for mechanism in self.mechanisms)

    @cached_property
    def summaries(self) -> dict[str, str]:
        """Each mechanism's name, and the first sentence of its docstring."""
        return {mechanism.name: mechanism.summary for mechanism in self.mechanisms}

    def blame(self, error: BaseException, mechanism: str = "") -> ModelFileError:
        """`error`, restated at the last line of this file that it passed through."""
        while type(error) is RuntimeError and error.__cause__:
            error = error.__cause__
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == self.filename]
        message = str(error.args[0]) if isinstance(error, KeyError) and error.args else str(error)
        if isinstance(error, SyntaxError) and error.filename == self.filename:
            lines, message = [error.lineno], error.msg
        if "truth value of an array" in message or "converted to Python scalars" in message:
            message = (
                "each value here holds many simulations at once, so `if`, `and`, `or`, min(), "
                "max() and the math module cannot take it. Use np.where(condition, a, b), & and |, "
                "np.minimum, np.maximum, np.exp and so on"
            )
        elif "broadcast" in message:
            message = (
                "a vector was mixed with a plain array. Build vectors with "
                f"unmodeled.vectors.vector(x, y, z) ({message.strip()})"
            )
        elif not isinstance(error, ValueError | AttributeError | KeyError):
            message = f"{type(error).__name__}: {message}"
        if not lines and mechanism:
            return self.fault(mechanism, message)
        return self._at(lines[-1] if lines else None, message)

    def fault(self, mechanism: str, message: str) -> ModelFileError:
        """An error at the line where a class begins."""
        found = re.search(rf"^class\s+{re.escape(mechanism)}\b", self.source, re.MULTILINE)
        return self._at(self.source[: found.start()].count("\n") + 1 if found else None, message)

    def _at(self, line: int | None, message: str) -> ModelFileError:
        message = message if message.endswith((".", "?")) else f"{message}."
        lines = self.source.splitlines()
        if not line or line > len(lines):
            return ModelFileError(f"{self.filename}: {message}")
        quoted = lines[line - 1].strip()
        return ModelFileError(f"{self.filename}, line {line}: {message}\n    {quoted}")


def read_source(path: str | os.PathLike[str]) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not UTF-8 text"
        raise InputError(
            f"{path}: cannot read the model file ({cause}). Give a Python file of mechanisms."
        ) from None


def _declared(kind: type[Mechanism]) -> Declared:
    return Declared(
        kind.__name__,
        re.split(r"(?<=[.!?])\s", " ".join((kind.__doc__ or "").split()))[0],
        tuple(p for param in _attributes(kind, Param) for p in param.parameters(kind)),
        {
            state.name_in(kind): HiddenState(float(state.start.flat[0]), state.unit, state.spread)
            for state in _attributes(kind, Hidden)
        },
        issubclass(kind, empiric_format.Adapter),
    )


def _attributes(mechanism: type[Mechanism], kind: type[_Kind]) -> list[_Kind]:
    names = dict.fromkeys(name for base in reversed(mechanism.__mro__) for name in vars(base))
    found = (inspect.getattr_static(mechanism, name) for name in names)
    return [value for value in found if isinstance(value, kind)]
