"""Sketches as a model file, and fitted values read back into them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unmodeled._discovery import naming
from unmodeled._discovery.grammar.effects import Boost, Command, Effect, Leak, Rate
from unmodeled._discovery.grammar.faults import Fault, Late
from unmodeled._discovery.grammar.memory import Memory
from unmodeled._discovery.grammar.part import Evaluation, Part
from unmodeled._discovery.grammar.subjects import Point
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.scribe import Scribe
from unmodeled._discovery.trace import Trace
from unmodeled._discovery.words import product_of_units
from unmodeled._physics.program import FORMAT, Program

_HEADING = '''"""The physics that the scene was missing.

Each number is a best fit. The intervals are in report.html, with any of the engine's own
parameters that were corrected. After editing this file, fit it again with `--start-from`.
"""
'''
_IMPORTS = (
    ("unmodeled", ("Delay", "Hidden", "Mechanism", "Param")),
    ("unmodeled.vectors", ("cross", "distance", "dot", "norm", "unit", "vector")),
)


@dataclass(frozen=True)
class Draft:
    """A program, and for each of its sketches the names of the parameters that stand for it."""

    program: Program
    sketches: tuple[Sketch, ...]
    names: tuple[Mapping[Part, Sequence[str]], ...]

    def read(self, values: Mapping[str, float]) -> tuple[Sketch, ...]:
        """The sketches, with these values for their knobs, coefficients and corrections."""
        found = []
        for sketch, names in zip(self.sketches, self.names, strict=True):
            coefficients = dict(sketch.coefficients)
            for term in sketch.terms:
                if term.corrects in values:
                    coefficients[term] = np.array([values[term.corrects]])
                elif term in names:
                    sign = 1 if coefficients[term].mean() >= 0 else -1
                    coefficients[term] = sign * np.array([values[name] for name in names[term]])
            settings = {
                part: tuple(values[name] for name in names[part]) for part in sketch.settings
            }
            found.append(replace(sketch, settings=settings, coefficients=coefficients))
        return tuple(found)


def write(
    base: Program,
    sketches: Sequence[Sketch],
    trace: Any,
    evidence: Mapping[str, str] = {},
    digits: int = 8,
) -> Draft:
    """The user's own text as it stands, then a class for each group of related terms.

    `trace` may be None where there are only faults of sensors, which need none.
    """
    taken = set(re.findall(r"\w+", base.source)) | set(_IMPORTS[0][1])
    names: list[dict[Part, list[str]]] = [{} for _ in sketches]
    classes = []
    groups = [(i, group) for i, sketch in enumerate(sketches) for group in _groups(sketch.laws)]
    for i, group in sorted(groups, key=lambda pair: max(_turn([term]) for term in pair[1])):
        sketch = sketches[i]
        signed = [(term, bool(sketch.coefficients[term].mean() >= 0)) for term in group]
        signed.sort(key=lambda pair: (_turn([pair[0]]), not pair[1]))
        name = stem = naming.mechanism_name(signed)
        while name in taken:
            name = f"{stem}{'_' * stem[-1].isdigit()}{sum(n.startswith(stem) for n in taken) + 1}"
            stem = name
        taken.add(name)
        scribe = Scribe(Evaluation(trace, sketch.settings), digits)
        attributes = _write_terms(scribe, sketch, signed, trace) | scribe.knob_names
        for part, own in attributes.items():
            names[i][part] = [name + attribute.removeprefix("self") for attribute in own]
        classes.append(scribe.text(name, naming.summary(signed), evidence.get(name, "")))
    program = base.rewritten(_assemble(base.source, classes))
    return Draft(program, tuple(sketches), tuple(names))


def _groups(terms: Sequence[Term]) -> list[list[Term]]:
    """Terms belong together if they share a parameter, a memory, their factors or their reading."""

    def ties(term: Term) -> set[object]:
        shared = {part for part in term.parts if part.count or isinstance(part, Memory)}
        whole = (
            term.effect
            if term.effect.gathers or not term.effect.scaled
            else (term.effect, term.factors or type(term.direction))
        )
        return {*shared, whole}

    groups: list[list[Term]] = []
    for term in terms:
        joined = [g for g in groups if any(ties(term) & ties(other) for other in g)]
        groups = [g for g in groups if g not in joined] + [[t for g in joined for t in g] + [term]]
    return groups


def _turn(group: Sequence[Term]) -> int:
    """What follows a moved point runs after that, changes to inputs later, and sensors last."""
    points = [
        p
        for term in group
        for p in term.parts
        if isinstance(p, Point) and p != getattr(term.effect, "on", None)
    ]
    if isinstance(group[0].effect, Leak | Fault):
        return 5 if isinstance(group[0].effect, Late) else 4
    if isinstance(group[0].effect, Boost | Command):
        return 3 if isinstance(group[0].effect, Boost) else 2
    return 0 if not points else 1 if any(point.moved for point in points) else -1


def _write_terms(
    scribe: Scribe, sketch: Sketch, signed: Sequence[naming.Signed], trace: Trace
) -> dict[Part, list[str]]:
    names: dict[Part, list[str]] = {}
    sums: dict[Effect, list[str]] = {}
    for term, forward in signed:
        effect, product = term.effect, []
        if effect.scaled:
            units = [part.unit for part in (*term.factors, term.direction) if part]
            unit = product_of_units([effect.unit], units)
            name = naming.coefficient_name(term, forward, unit, alone=len(signed) == 1)
            sizes = sketch.coefficients[term] * (1 if forward else -1)
            sizes = np.maximum(sizes, np.where(sizes > 0, 0, 0.02 * np.abs(sizes).mean() + 1e-30))
            if term.separate:
                subject = effect.on  # type: ignore[attr-defined]
                owners = getattr(subject, "of", subject).handles(Evaluation(trace, {}))
                each = {body.name: float(size) for body, size in zip(owners, sizes, strict=True)}
                attribute = scribe.param(name, each, unit)
                names[term] = [f"{attribute}[{body}]" for body in each]
                product.append(f"{attribute}[{scribe.owner(effect)}]")
            else:
                names[term] = [scribe.param(name, float(sizes[0]), unit)]
                product.append(names[term][0])
        product += map(scribe, term.factors)
        along = scribe(term.direction) if term.direction else ""
        if term.direction and (effect.gathers or not term.direction.has_unit_length):
            product, along = [*product, along], ""
        amount = ("" if forward or not effect.scaled else "-") + " * ".join(product)
        scribe.enter(effect)
        if isinstance(effect, Rate):
            sums.setdefault(effect, []).append(amount)
        else:
            effect.write(scribe, amount, _bare(along))
    for effect, (first, *others) in sums.items():
        rest = [f"- {text[1:]}" if text.startswith("-") else f"+ {text}" for text in others]
        scribe.enter(effect)
        effect.write(scribe, "\n    ".join(["", first, *rest]) + "\n" if rest else first, "")
    return names


def _bare(direction: str) -> str:
    """`along=` takes any length, and plain triples."""
    if direction.startswith("unit("):
        return direction[5:-1]
    return direction.removeprefix("vector")


def _assemble(own: str, classes: Sequence[str]) -> str:
    if own.strip() and not classes:
        return own
    code = "\n\n\n".join(classes)
    imports = ["from itertools import combinations\n"] if " in combinations(" in code else []
    imports += ["import numpy as np\n"] if "np." in code else []
    for module, names in _IMPORTS:
        if used := [name for name in names if re.search(rf"(?<![\w.]){name}[()]", code)]:
            imports.append(f"from {module} import {', '.join(used)}")
    preamble = "\n".join(imports)
    if own.strip():
        return f"{own.rstrip()}\n\n\n# Found by the search.\n\n{preamble}\n\n\n{code}\n"
    if not classes:
        return f'"""No mechanism was added to the scene. See report.html."""\n\nFORMAT = {FORMAT}\n'
    return f"{_HEADING}\n{preamble}\n\nFORMAT = {FORMAT}\n\n\n{code}\n"
