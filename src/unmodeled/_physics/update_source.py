"""A model file brought up to date with a fit: its first guesses, and the engine's values."""

import ast
import re
from collections.abc import Iterator, Mapping

_ENGINE = (
    "# The engine's values that were corrected. They are applied from belief.json, not from here."
)
_LISTING = re.compile(rf"\n*^{re.escape(_ENGINE)}\r?\n(#   .*\n?)*", re.MULTILINE)


def without_engine_values(source: str) -> str:
    return _LISTING.sub(lambda found: "\n" * bool(found.start()), source)


def with_engine_values(source: str, values: Mapping[str, tuple[float, float, str]]) -> str:
    """A closing comment has each parameter's value, the scene's own, and their unit."""
    source = without_engine_values(source)
    if not values:
        return source
    lines = (
        " ".join(filter(None, (f"{name} = {new:.4g}", unit.strip(), f"(the scene has {old:.4g})")))
        for name, (new, old, unit) in values.items()
    )
    listing = "".join(f"#   {''.join(filter(str.isprintable, line))}\n" for line in lines)
    return f"{source.rstrip()}\n\n\n" * bool(source) + f"{_ENGINE}\n{listing}"


def restated(source: str, values: Mapping[str, float]) -> str:
    """Only a plain number is replaced. One that the author computed stays as it was written."""
    lines = source.encode().splitlines(keepends=True)
    found = [
        (number, values[name])
        for kind in ast.parse(source).body
        if isinstance(kind, ast.ClassDef)
        for attribute, number in (
            guess for statement in kind.body for guess in _first_guesses(statement)
        )
        if (name := f"{kind.name}.{attribute}") in values
    ]
    for number, value in reversed(found):
        line, text = lines[number.lineno - 1], repr(float(f"{value:.5g}")).encode()
        lines[number.lineno - 1] = line[: number.col_offset] + text + line[number.end_col_offset :]
    return b"".join(lines).decode()


def _first_guesses(statement: ast.stmt) -> Iterator[tuple[str, ast.expr]]:
    match statement:
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name("Param"), [ast.List(numbers), *_])):
            guesses = {f"{name}[{i}]": number for i, number in enumerate(numbers)}
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name("Param"), [number, *_])):
            guesses = {name: number}
        case _:
            guesses = {}
    for name, number in guesses.items():
        plain = number.operand if isinstance(number, ast.UnaryOp) else number
        if isinstance(plain, ast.Constant) and number.lineno == number.end_lineno:
            yield name, number
