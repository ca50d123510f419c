"""A user's Python file of worlds and agents: loading it, blaming it, and telling if it changed."""

import ast
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unmodeled._errors import InputError, choices

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def names_a_file(name: str) -> bool:
    return name.endswith(".py") or ".py:" in name


def taken(name: str) -> Any:
    """What `FILE.py:NAME` names. The file may import those beside it."""
    file, _, wanted = name.rpartition(":")
    if not file.endswith(".py") or not wanted:
        raise InputError(f"{name} does not say what to take from the file. Write FILE.py:NAME.")
    if not Path(file).is_file():
        raise InputError(f"{file}: there is no such file. Check the path in {name}.")
    if (beside := str(Path(file).absolute().parent)) not in sys.path:
        sys.path.append(beside)
    try:
        defined = runpy.run_path(file)
    except (Exception, SystemExit) as error:
        raise InputError(f"{_place(file, error) or file}: {_cause(error)}") from None
    if wanted not in defined:
        public = (known for known in defined if not known.startswith("_"))
        raise InputError(f"{file} does not define {wanted!r}. {choices(wanted, public, 'names')}")
    return defined[wanted]


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Restate an error at the last line of the named file that it passed through, if any."""
    try:
        yield
    except Exception as error:
        if place := _place(name.rpartition(":")[0], error):
            raise InputError(f"{place}: {_cause(error)}") from error
        raise


def code_of(name: str) -> str:
    """The file without its layout, its imports, and the functions and classes that go unused."""
    file, _, wanted = name.rpartition(":")
    body = ast.parse(Path(file).read_bytes()).body
    body = [node for node in body if not isinstance(node, ast.Import | ast.ImportFrom)]
    used = {wanted}
    while True:
        kept = [node for node in body if not isinstance(node, _DEFINITIONS) or node.name in used]
        named = {n.id for node in kept for n in ast.walk(node) if isinstance(n, ast.Name)}
        if named <= used:
            return "\n".join(map(ast.unparse, kept))
        used |= named


def _place(file: str, error: BaseException) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    return f"{file}, line {lines[-1]}" if lines else ""


def _cause(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    return f"{type(error).__name__}: {str(error).rstrip('.')}. Correct the file."
