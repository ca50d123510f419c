"""A model file with its parameters' first guesses replaced by fitted values."""

import ast
from collections.abc import Mapping


def restated(source: str, values: Mapping[str, float]) -> str:
    """Only a plain number is replaced. One that the author computed stays as it was written."""
    lines = source.encode().splitlines(keepends=True)
    found = [
        (number, values[name])
        for kind in ast.parse(source).body
        if isinstance(kind, ast.ClassDef)
        for attribute, number in filter(None, map(_first_guess, kind.body))
        if (name := f"{kind.name}.{attribute}") in values
    ]
    for number, value in reversed(found):
        line, text = lines[number.lineno - 1], repr(float(f"{value:.5g}")).encode()
        lines[number.lineno - 1] = line[: number.col_offset] + text + line[number.end_col_offset :]
    return b"".join(lines).decode()


def _first_guess(statement: ast.stmt) -> tuple[str, ast.expr] | None:
    match statement:
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name("Param"), [number, *_])):
            plain = number.operand if isinstance(number, ast.UnaryOp) else number
            if isinstance(plain, ast.Constant) and number.lineno == number.end_lineno:
                return name, number
    return None
