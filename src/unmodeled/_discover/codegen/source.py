"""The text of a model file: its classes, its imports, and the brackets in its formulas."""

import ast
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from unmodeled import vectors
from unmodeled._discover.codegen.identifiers import (
    prose,
)
from unmodeled._discover.codegen.line_breaks import WIDTH, depths, wrapped
from unmodeled._physics.program import Program

_HEADING = '"""The physics that was learned from the logs."""'
_MODULES = "itertools", "unmodeled", "unmodeled.vectors"


def class_text(
    name: str, paragraphs: Iterable[str], declarations: Sequence[str], step: Sequence[str]
) -> str:
    wrapped_up = (
        textwrap.fill(prose(text), WIDTH - 7, break_long_words=False, break_on_hyphens=False)
        for text in paragraphs
        if text
    )
    doc = "\n\n".join(wrapped_up)
    lines = [
        f'"""{doc}{chr(10) * (chr(10) in doc)}"""',
        "",
        *declarations,
        *[""] * bool(declarations),
        "def step(self, sim):",
    ]
    body = [*lines[0].split("\n"), *lines[1:], *(f"    {line}" for line in step)]
    code = (
        wrapped(f"    {line}") if at > lines[0].count("\n") else [f"    {line}"]
        for at, line in enumerate(body)
    )
    return "\n".join(
        [f"class {name}(Mechanism):", *(each.rstrip() for lines in code for each in lines)]
    )


def with_classes(base: Program, classes: Sequence[str]) -> Program:
    """The user's text stays as it is, and the new classes follow it."""
    if not classes:
        return base
    text = "\n\n\n".join(classes)
    code = ast.parse(text)
    used = {node.id for node in ast.walk(code) if isinstance(node, ast.Name)}
    ours = (n for n in ast.parse(base.source).body if isinstance(n, ast.ImportFrom))
    used -= {a.name for n in ours if n.module in _MODULES for a in n.names if not a.asname}
    groups = (
        [
            f"from itertools import {', '.join(names)}"
            for names in [sorted(used & {"combinations", "permutations", "product"})]
            if names
        ],
        ["import numpy as np"] * ("np" in used),
        [
            f"from {module} import {', '.join(sorted(names))}"
            for module, names in (
                ("unmodeled", used & {"Delay", "Hidden", "Mechanism", "Param"}),
                ("unmodeled.vectors", used & {*vectors.__all__}),
            )
            if names
        ],
    )
    present = base.source.splitlines()
    imports = "\n\n".join(
        filter(None, ("\n".join(line for line in group if line not in present) for group in groups))
    )
    top = (
        [base.source.rstrip() + "\n", imports] if base.source else [_HEADING, imports, "FORMAT = 1"]
    )
    return base.rewritten(
        "\n\n".join(filter(None, top)).rstrip() + f"\n\n\n{text}" * bool(text) + "\n"
    )


def is_name(code: str) -> bool:
    return isinstance(ast.parse(code, mode="eval").body, ast.Name | ast.Attribute | ast.Subscript)


def bracketed(code: str) -> str:
    """As a factor in a product."""
    return f"({code})" if re.search(r"[-+<>]", _outermost(code)) else code


def filled(template: str, parts: Mapping[str, str]) -> str:
    """An argument gets brackets unless it is plain, or stands alone between brackets or commas."""

    def fill(found: re.Match[str]) -> str:
        code, before, after = (
            parts[found[1]],
            template[: found.start()].rstrip(),
            template[found.end() :],
        )
        alone = before[-1:] in ("", "(", ",") and after[:1] in ("", ")", ",")
        return f"({code})" if re.search(r"[-+<>*/^]", _outermost(code)) and not alone else code

    return re.sub(r"\{(\w+)\}", fill, template)


def _outermost(code: str) -> str:
    """What is in no brackets and in no string."""
    return "".join(code[at] for at, depth in depths(code) if depth == 0)
