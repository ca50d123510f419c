"""Writes one mechanism's class, as the parts of the grammar dictate it."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field

from unmodeled import vectors
from unmodeled._discovery.grammar.part import Evaluation, Part
from unmodeled._discovery.grammar.subjects import Bodies
from unmodeled._discovery.layout import WIDTH, wrapped
from unmodeled._discovery.words import literal, prose

_RESERVED = ("self", "sim", "np", "step", "combinations", *vectors.__all__)


def number(value: float, digits: int = 4) -> str:
    return repr(float(f"{value:.{digits}g}"))


@dataclass
class _Scope:
    heading: str = ""
    variables: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


class Scribe:
    """Calling it with a part gives that part's expression, and writes the lines that it needs.

    A line goes into the loop over the bodies that it speaks of, or else before every loop.
    `knob_names` remembers the attribute that each knob was given.
    """

    def __init__(self, at: Evaluation, digits: int) -> None:
        self._at, self.settings, self._digits = at, at.settings, digits
        self._declarations: list[str] = []
        self._scopes: dict[Part | None, _Scope] = {None: _Scope()}
        self._scope: Part | None = None
        self._written: dict[Part, str] = {}
        self._taken = {"local": set(_RESERVED), "attribute": set(_RESERVED)}
        self.knob_names: dict[Part, list[str]] = {}

    def __call__(self, part: Part) -> str:
        if part not in self._written:
            outer = self._scope
            self.enter(part)
            self._written[part] = part.code(self)
            self._scope = outer
        return self._written[part]

    def enter(self, part: Part) -> None:
        """Write the following lines where `part` can be used."""
        self._scope = next((inner for inner in part.parts if isinstance(inner, Bodies)), None)
        self._scopes.setdefault(self._scope, _Scope())

    def line(self, text: str) -> None:
        self._scopes[self._scope].lines += text.splitlines()

    def fresh(self, name: str, kind: str = "local") -> str:
        free, count = name, 1
        while free in self._taken[kind]:
            count += 1
            free = f"{name}_{count}"
        self._taken[kind].add(free)
        return free

    def let(self, name: str, expression: str) -> str:
        name = self.fresh(name)
        self.line(f"{name} = {expression}")
        return name

    def loop(self, bodies: Bodies) -> str:
        scope = self._scopes[bodies]
        scope.variables = [self.fresh(name) for name in bodies.variables]
        scope.heading = f"for {', '.join(scope.variables)} in {bodies.source}:"
        return scope.variables[0]

    def partner(self, pairs: Bodies) -> str:
        self(pairs)
        return self._scopes[pairs].variables[1]

    def owner(self, part: Part) -> str:
        """The variable for the body that a part's value belongs to, if it belongs to one."""
        bodies = next((inner for inner in part.parts if isinstance(inner, Bodies)), None)
        if bodies is None:
            return ""
        self(bodies)
        variables = self._scopes[bodies].variables
        return f"({', '.join(variables)})" if len(variables) > 1 else variables[0]

    def declare(self, name: str, declaration: str) -> str:
        name = self.fresh(name, "attribute")
        self._declarations.append(f"{name} = {declaration}")
        return f"self.{name}"

    def param(
        self, name: str, value: float | Mapping[str, float], unit: str, spread: float = 0
    ) -> str:
        """Declare a parameter, which is positive unless it has a `spread`."""
        if isinstance(value, Mapping):
            items = (f"{literal(key)}: {number(v, self._digits)}" for key, v in value.items())
            guess = f"{{{', '.join(items)}}}"
        else:
            guess = number(value, self._digits)
        prior = f"spread={number(spread, 1)}" if spread else "low=0"
        arguments = f"{guess}, {prior}, unit={literal(unit or '1')}"
        return self.declare(name, f"Param({arguments})")

    def knobs(self, part: Part) -> list[str]:
        if part not in self.knob_names:
            pairs = zip(part.knobs(self._at), self.settings.get(part, ()), strict=True)
            self.knob_names[part] = [self.param(k.name, v, k.unit, 2 * k.spread) for k, v in pairs]
        return self.knob_names[part]

    def hidden(self, part: Part, name: str, unit: str, start: str = "0.0") -> str:
        owner = self.owner(part)
        options = (f", unit={literal(unit)}" if unit else "") + (
            ", per_object=True" if owner else ""
        )
        return self.declare(name, f"Hidden({start}{options})") + (f"[{owner}]" if owner else "")

    def delay(self, name: str, seconds: float) -> str:
        """Declare a memory with room for a delay of about this long."""
        return self.declare(name, f"Delay(longest={number(4 * seconds, 1)})")

    def text(self, name: str, summary: str, evidence: str) -> str:
        paragraphs = [textwrap.fill(prose(text), WIDTH - 7) for text in (summary, evidence) if text]
        doc = "\n\n".join(paragraphs)
        body = list(self._scopes[None].lines)
        for scope in list(self._scopes.values())[1:]:
            body += [scope.heading, *(f"    {line}" for line in scope.lines)]
        declarations = sorted(self._declarations, key=lambda line: " = Param(" not in line)
        sections = [
            "\n".join(declarations),
            "def step(self, sim):\n" + textwrap.indent("\n".join(body), "    "),
        ]
        code = textwrap.indent("\n\n".join(filter(None, sections)), "    ").split("\n")
        doc = textwrap.indent(f'"""{doc}\n"""' if "\n" in doc else f'"""{doc}"""', "    ")
        lines = [piece for line in code for piece in wrapped(line)]
        return "\n".join([f"class {name}(Mechanism):", doc, "", *lines])
