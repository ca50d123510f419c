"""A model file: loading it, and reporting its mistakes by line."""

import ast
import inspect
import os
import re
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from unmodeled._errors import InputError
from unmodeled._physics import paper
from unmodeled._physics.mechanism import Hidden, Mechanism, Param
from unmodeled._physics.parameter import Parameter

FORMAT = 1
_MODULE = "unmodeled_model"
_Kind = TypeVar("_Kind")


class ModelFileError(InputError):
    """A mistake in a model file."""


@dataclass(frozen=True, eq=False)
class Program:
    """The text of a model file and its mechanisms, which run in the order of the text.

    `classes` has everything that it defines.
    """

    source: str
    filename: str
    mechanisms: tuple[type[Mechanism], ...]
    classes: tuple[type, ...] = ()
    is_sealed: bool = False

    @classmethod
    def load(cls, path: str | Path) -> "Program":
        return cls.from_source(read_source(path), str(path))

    @classmethod
    def sealed(
        cls, source: str, summaries: Mapping[str, str], guesses: Mapping[str, float]
    ) -> "Program":
        """What another process has said of a file. It can be shown and saved, and has not run."""
        program = cls(source, "model.py", (), is_sealed=True)
        vars(program)["summaries"] = {str(name): str(text) for name, text in summaries.items()}
        vars(program)["parameters"] = {n: Parameter(n, float(v), "") for n, v in guesses.items()}
        return program

    @classmethod
    def from_source(cls, source: str = "", filename: str = "model.py") -> "Program":
        namespace: dict[str, Any] = {"__name__": _MODULE}
        namespace |= paper.injected() if paper.is_in_the_format(source) else {}
        try:
            exec(compile(source, filename, "exec", dont_inherit=True), namespace)
        except (Exception, SystemExit) as error:
            raise cls(source, filename, ()).blame(error) from None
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
            leaves = paper.adapted(leaves, namespace)
        except (ValueError, TypeError, AttributeError) as error:
            raise ModelFileError(f"{filename}, AGENT_PARAM_SPECS: {error}.") from None
        mechanisms = tuple(kind for kind in leaves if issubclass(kind, Mechanism))
        program = cls(source, filename, mechanisms, tuple(leaves))
        for kind in leaves:
            if not issubclass(kind, Mechanism) and hasattr(kind, "step"):
                raise program.fault(kind, f"write `class {kind.__name__}(Mechanism):`")
            if issubclass(kind, Mechanism) and kind.step is Mechanism.step:
                raise program.fault(kind, f"{kind.__name__} needs a method `def step(self, sim):`")
            if issubclass(kind, Mechanism) and kind.__init__ is not object.__init__:
                raise program.fault(kind, "a mechanism has no __init__. Declare Param and Hidden")
        return program

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {
            parameter.name: parameter
            for mechanism in self.mechanisms
            for param in _declared(mechanism, Param)
            for parameter in param.parameters(mechanism)
        }

    @cached_property
    def hidden(self) -> dict[str, Hidden]:
        return {
            state.name_in(mechanism): state
            for mechanism in self.mechanisms
            for state in _declared(mechanism, Hidden)
        }

    @cached_property
    def unknown_starts(self) -> dict[str, Hidden]:
        """The hidden states whose first value is inferred for each log."""
        return {name: state for name, state in self.hidden.items() if state.spread}

    @cached_property
    def thresholds(self) -> list[str]:
        """The parameters that something is compared with. The loss may be flat in them."""
        found = []
        for kind in (
            node for node in ast.parse(self.source).body if isinstance(node, ast.ClassDef)
        ):
            tests = (node for node in ast.walk(kind) if isinstance(node, ast.Compare))
            used = (node for test in tests for node in ast.walk(test))
            found += [
                f"{kind.name}.{node.attr}" for node in used if isinstance(node, ast.Attribute)
            ]
        return [n for n in self.parameters if self.adapted or n.partition("[")[0] in found]

    @cached_property
    def texts(self) -> dict[str, str]:
        """Each mechanism's code, with that of the classes that it inherits from."""
        nodes = (node for node in ast.parse(self.source).body if isinstance(node, ast.ClassDef))
        own = {node.name: ast.unparse(node) for node in nodes}
        return {
            kind.__name__: "\n".join(own.get(base.__name__, "") for base in kind.__mro__)
            for kind in self.mechanisms
        }

    @cached_property
    def adapted(self) -> bool:
        """Whether it holds a program in the paper's format, which sees readings and sets none."""
        return any(issubclass(mechanism, paper.Adapter) for mechanism in self.mechanisms)

    @property
    def uses_readings(self) -> bool:
        return self.adapted or ".reading" in self.source

    @cached_property
    def remembers(self) -> bool:
        """Whether what it does may turn on more than the present poses, inputs and readings."""
        lasting = re.search(r"Delay\(|\.weld\(|\.start\b", self.source)
        return bool(self.hidden or lasting or self.adapted)

    @cached_property
    def reports(self) -> bool:
        """Whether it may change what a channel shows, or what an input is."""
        return ".report(" in self.source or ".set_input(" in self.source

    @cached_property
    def summaries(self) -> dict[str, str]:
        """Each mechanism's name, and the first sentence of its docstring."""
        texts = {m.__name__: " ".join((m.__doc__ or "").split()) for m in self.mechanisms}
        return {name: re.split(r"(?<=[.!?])\s", text)[0] for name, text in texts.items()}

    def blame(self, error: BaseException, mechanism: type | None = None) -> ModelFileError:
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
        if not lines and mechanism is not None:
            return self.fault(mechanism, message)
        return self._at(lines[-1] if lines else None, message)

    def fault(self, mechanism: type, message: str) -> ModelFileError:
        """An error at the line where a class begins."""
        found = re.search(rf"^class\s+{re.escape(mechanism.__name__)}\b", self.source, re.MULTILINE)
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


def _declared(mechanism: type[Mechanism], kind: type[_Kind]) -> list[_Kind]:
    names = dict.fromkeys(name for base in reversed(mechanism.__mro__) for name in vars(base))
    found = (inspect.getattr_static(mechanism, name) for name in names)
    return [value for value in found if isinstance(value, kind)]
