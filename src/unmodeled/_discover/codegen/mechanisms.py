"""A structure as the text of a model file."""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from unmodeled import vectors
from unmodeled._discover.codegen.identifiers import (
    identifier,
    listed,
    literal,
    number,
    product_of_units,
    prose,
)
from unmodeled._discover.codegen.naming import (
    causes,
    coefficient_name,
    left_side,
    maths,
    mechanism_name,
    name_of,
    title_of,
)
from unmodeled._discover.codegen.source import bracketed, class_text, filled, is_name
from unmodeled._discover.grammar.expression import Constant, Expression, Form, Signal, Subject
from unmodeled._discover.grammar.structure import Effect, Structure, Term
from unmodeled._discover.scoring.samples import Samples

_DIGITS = 6
_VAST = 1e30
_LONGEST_DELAY = 3.0
"""As a multiple of the delay that was found."""
_ORDER = {"report": 1, "command": 2, "effort": 3}
"""So that mechanisms read inputs and channels as they were given, and efforts as they come out."""


Group = tuple[list[Term], list[Effect]]


@dataclass
class Generated:
    """`coefficients` has each term's parameter and sign, and `constants` each part's parameters.

    `rates` has the hidden state that is the rate of each reading of the second order.
    """

    structure: Structure = field(default_factory=Structure)
    classes: list[str] = field(default_factory=list)
    coefficients: dict[Term, tuple[str, float]] = field(default_factory=dict)
    constants: dict[Expression, list[str]] = field(default_factory=dict)
    rates: dict[str, str] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)

    def read(self, values: Mapping[str, float]) -> Structure:
        """What it was written from, with a fit's values and no corrections."""
        structure = self.structure
        tuned = {
            part: tuple(values[name] for name in names) for part, names in self.constants.items()
        }
        coefficients = {}
        for term in structure.written:
            name, sign = self.coefficients.get(term, ("", 1.0))
            coefficients[term.retuned(tuned)] = sign * values.get(name, 1.0)
        return replace(structure, coefficients=coefficients)


def draft(
    structure: Structure,
    samples: Samples,
    taken: Iterable[str],
    second_order: Sequence[Effect],
    evidence: Mapping[str, str] = {},
) -> Generated:
    """`taken` has the names of the classes that the file has already."""
    result, used = Generated(structure), set(taken)
    for (terms, effects), *others in _families(_groups(structure, second_order), structure):
        name = mechanism_name(terms, effects, structure, used)
        used.add(name)
        result.names.append(name)
        written = _Class(name, samples, result, structure)
        if others:
            members = [terms, *(own for own, _ in others)]
            terms, effects = written.for_each_of(members)
        result.classes.append(written.text(terms, effects, evidence.get(name, "")))
    return result


def _families(groups: Sequence[Group], structure: Structure) -> list[list[Group]]:
    """Groups that are one law on like joints become one mechanism, with values for each."""
    found: dict[object, list[Group]] = {}
    for terms, effects in groups:
        subject = effects[0].subject
        apart = effects[0].family and len(effects) == 1 and subject and not subject.loops
        terms = sorted(terms, key=lambda term: term.pattern) if apart else terms
        parts = [part for term in terms for part in term.parts]
        apart = apart and all(
            subject in p.subjects and p.head.name != "table" for p in parts if p.values
        )
        shapes = tuple(getattr(part.head, "quantity", part.head.name) for part in parts)
        given = frozenset(p for p in parts if not p.arguments and subject not in p.subjects)
        key = tuple((t.pattern, structure.coefficients[t] < 0) for t in terms), shapes, given
        found.setdefault(key if apart else id(terms), []).append((terms, effects))
    return list(found.values())


def _groups(structure: Structure, second_order: Sequence[Effect]) -> list[Group]:
    """One mechanism has the terms that share constants or a memory, or add to one signal."""
    groups: list[tuple[list[Term], set[object]]] = [([], {effect}) for effect in second_order]
    for term in structure.written:
        ties: set[object] = {
            p for p in term.parts if p.values or (isinstance(p.head, Form) and p.head.remembers)
        }
        ties |= (
            {term.effect} if term.effect.kind in ("command", "report", "acceleration") else set()
        )
        ties |= {term.effect.subject} if term.effect.kind == "weld" else set()
        ties |= {(term.effect, name_of(term, structure.coefficients[term]), *causes([term]))}
        if any(isinstance(p.head, Signal) and p.head.code.startswith("self.") for p in term.parts):
            ties |= {*second_order}
        joined = [group for group in groups if group[1] & ties]
        merged = (
            [t for group in joined for t in group[0]] + [term],
            ties.union(*(group[1] for group in joined)),
        )
        groups = [*(group for group in groups if group not in joined), merged]
    found = [
        (
            terms,
            list(
                dict.fromkeys([*(e for e in second_order if e in ties), *(t.effect for t in terms)])
            ),
        )
        for terms, ties in groups
    ]

    def lateness(group: Group) -> tuple[int, bool]:
        signals = [s for term in group[0] for each in term.expressions for s in each.signals]
        kinds = [*(effect.kind for effect in group[1]), *(signal.quantity for signal in signals)]
        return max(_ORDER.get(kind, 0) for kind in kinds), any(s.arrived for s in signals)

    return sorted(found, key=lateness)


class _Class:
    """The declarations and the lines of one mechanism."""

    def __init__(
        self, name: str, samples: Samples, result: Generated, structure: Structure
    ) -> None:
        self._name, self._samples, self._result, self._structure = name, samples, result, structure
        self._declarations: list[str] = []
        self._states: list[str] = []
        self._lines: dict[Subject | None, list[str]] = {None: []}
        self._code: dict[Expression, str] = {}
        self._maths: dict[Expression, str] = {}
        self._attributes, self._locals = {"step"}, {"sim", "self", "np", *vectors.__all__}
        self._notes: list[str] = []
        self._members: dict[Term | Expression, dict[str, Any]] = {}

    def for_each_of(self, members: Sequence[Sequence[Term]]) -> Group:
        """The terms of several joints as those of a loop, whose parts stand for each one's own."""
        names = [terms[0].effect.name for terms in members]
        code = f"sim.joints({', '.join(map(literal, names))})"
        loop, first = Subject(("joint",), code, listed(names), True), members[0][0].effect
        assert first.subject
        variable = rf"\b{first.subject.names[0]}\."

        def looped(part: Expression) -> Expression:
            head = part.head
            if isinstance(head, Signal) and first.subject in head.subjects:
                code, name = (re.sub(variable, "joint.", text) for text in (head.code, head.name))
                head = replace(head, code=code, name=name, subjects=(loop,))
            return Expression(head, tuple(map(looped, part.arguments)), part.values)

        lines = tuple(re.sub(variable, "joint.", line) for line in first.code)
        effect, terms = replace(first, subject=loop, code=lines, words=f"on {loop.words}"), []
        for alike in zip(*members, strict=True):
            terms.append(
                term := replace(
                    alike[0], effect=effect, factors=tuple(map(looped, alike[0].factors))
                )
            )
            self._members[term] = dict(zip(names, alike, strict=True))
            for part, *own in zip(term.parts, *(each.parts for each in alike), strict=True):
                self._members[part] = dict(zip(names, own, strict=True))
        coefficients = {t: self._structure.coefficients[self._members[t][names[0]]] for t in terms}
        self._structure = replace(
            self._structure, coefficients={**self._structure.coefficients, **coefficients}
        )
        return terms, [effect]

    def _own(self, one: Any) -> dict[str, Any]:
        """What a term or a part stands for, by the suffix of its parameters' names."""
        return {f"[{name}]": own for name, own in self._members.get(one, {}).items()} or {"": one}

    def _guess(self, values: Mapping[str, float]) -> str:
        pairs = (f"{literal(key[1:-1])}: {number(x, _DIGITS)}" for key, x in values.items())
        return f"{{{', '.join(pairs)}}}" if self._members else number(values[""], _DIGITS)

    @property
    def _whose(self) -> str:
        return "[joint]" * bool(self._members)

    @staticmethod
    def _fresh(taken: set[str], *options: str) -> str:
        numbered = (f"{options[0]}{i}" for i in range(2, len(taken) + 3))
        taken.add(name := next(n for n in (*options, *numbered) if n not in taken))
        return name

    def _param(self, names: Sequence[str], value: str, unit: str, options: str) -> str:
        name = self._fresh(self._attributes, *names)
        self._declarations.append(
            f"{name} = Param({value}{options}{f', unit={_quoted(unit)}' * bool(unit)})"
        )
        return name

    def _constant(self, part: Expression, constant: Constant, at: int) -> str:
        values = {key: own.values[at] for key, own in self._own(part).items()}
        value = max(values.values(), key=abs)
        source = next(
            (s.name for s in part.signals if s.quantity == "input"),
            part.arguments[0].head.name if part.arguments else "",
        )
        names = constant.name, identifier(f"{source} {constant.name}")
        options, unit = ", low=0", part.unit_of(constant.unit) if constant.unit else ""
        if constant.role == "level":
            unit = part.arguments[0].unit  # A level of degrees Celsius is not one of kelvin.
            half = self._samples.range(part.arguments[0]).span / 2
            # A stiff memory may blow up in the samples' few steps, and not in the model's own.
            options = f", spread={number(half if 0 < half < _VAST else abs(value) or 1, 2)}"
        elif constant.role == "number":
            least = 1e-12 if part.head.name == "sum" else constant.size
            options = f", spread={number(max(least, abs(value)), 2)}"
        elif constant.name == "delay":
            options += f", high={self._longest(value)}"
        return self._param(
            names,
            self._guess(values),
            unit,
            options,
        )

    def _longest(self, delay: float) -> str:
        return number(max(_LONGEST_DELAY * delay, self._samples.observer.data.interval), 2)

    def _write(self, part: Expression) -> None:
        """Give a part its code and its equation, and write the lines that those need."""
        head = part.head
        if isinstance(head, Signal):
            self._code[part], self._maths[part] = head.code, head.name
            return
        loop = next((subject for subject in part.subjects if subject.loops), None)
        if head.knots:
            values = ", ".join(number(value, _DIGITS) for value in part.values)
            name = self._param(["table"], f"[{values}]", "", "")
            self._result.constants[part] = [
                f"{self._name}.{name}[{i}]" for i in range(len(part.values))
            ]
            names = {"values": name}
            x = part.arguments[0]
            self._notes.append(
                f"`{name}` is empirical. {self._maths[x]} was seen from {head.knots[0]:g} to "
                + f"{head.knots[-1]:g} {x.unit}".rstrip()
                + ", and beyond that the table holds its last value."
            )
        else:
            names = {c.name: self._constant(part, c, at) for at, c in enumerate(head.constants)}
            for key, own in self._own(part).items() if names else ():
                self._result.constants[own] = [f"{self._name}.{n}{key}" for n in names.values()]
        code = {name: f"self.{attribute}{self._whose}" for name, attribute in names.items()} | {
            "dt": "sim.dt",
            "knots": str(head.knots),
        }
        arguments, said = (
            {k: table[a] for k, a in zip("xy", part.arguments, strict=False)}
            for table in (self._code, self._maths)
        )
        if head.remembers:
            code |= self._remember(part, loop, code, arguments)
            self._maths[part] = (
                f"{identifier(head.name)}({', '.join([*said.values(), *names.values()])})"
            )
        else:
            self._maths[part] = (
                f"{names['values']}({said['x']})"
                if head.knots
                else maths(filled(head.code, names | said))
            )
        self._code[part] = filled(head.code, code | arguments)
        if head.variable and not is_name(self._code[part]):
            local = self._fresh(self._locals, head.variable)
            self._lines.setdefault(loop, []).append(f"{local} = {self._code[part]}")
            self._code[part] = local

    def _remember(
        self,
        part: Expression,
        loop: Subject | None,
        code: dict[str, str],
        arguments: dict[str, str],
    ) -> dict[str, str]:
        form, (x,) = part.head, part.arguments
        assert isinstance(form, Form)
        of = ", ".join(loop.names) if loop else ""
        if not form.states:
            name = self._fresh(self._attributes, "past")
            self._states.append(f"{name} = Delay(longest={self._longest(part.values[0])})")
            owner = (f", of=({of})" if "," in of else f", of={of}") * bool(of)
            return {"past": f"self.{name}({arguments['x']}, {code['delay']}{owner})"}
        start = "(0.0, 0.0, 0.0)" if self._samples.of(part).ndim == 3 else "0.0"
        source = next((signal.name for signal in x.signals if signal.quantity == "input"), "")
        base = self._fresh(self._attributes, identifier(f"{source} {form.variable}"))
        names = {
            state: base if state == "last" else self._fresh(self._attributes, f"{base}_{state}")
            for state in form.states
        }
        self._states += [
            f"{name} = Hidden({start}{', per_object=True' * bool(loop)})" for name in names.values()
        ]
        states = {state: f"self.{name}" + f"[{of}]" * bool(of) for state, name in names.items()}
        for state, update in form.states.items():
            self._lines.setdefault(loop, []).append(
                f"{states[state]} = {filled(update, code | arguments | states)}"
            )
        return states

    def _is_dry(self, term: Term) -> bool:
        along = term.direction is not None and term.direction == term.effect.heading
        return along and self._structure.coefficients[term] < 0

    def _product(self, term: Term, alone: bool) -> tuple[str, str, str]:
        """Its sign, its code and its equation."""
        value = self._structure.coefficients[term]
        written = term.factors if self._is_dry(term) else term.expressions
        for part in (part for each in written for part in each.parts if part not in self._code):
            self._write(part)
        tables = [
            [bracketed(table[each]) for each in written] for table in (self._code, self._maths)
        ]
        if term.direction and term.direction not in written:
            tables[1].append(f"unit({term.direction.arguments[0].head.name})")
        if not term.held:
            unit = product_of_units([term.effect.unit], [each.unit for each in term.expressions])
            word = coefficient_name(term, value, unit)
            inputs = causes([term])
            names = [identifier(f"{name} {word}") for name in inputs[: not alone]] + [
                word,
                identifier(f"{term.effect.name} {word}"),
            ]
            sizes = {
                k: abs(self._structure.coefficients[t]) or 1e-12 for k, t in self._own(term).items()
            }
            name = self._param(names, self._guess(sizes), unit, ", low=0")
            for key, own in self._own(term).items():
                self._result.coefficients[own] = (
                    f"{self._name}.{name}{key}",
                    -1.0 if value < 0 else 1.0,
                )
            tables = [[f"self.{name}{self._whose}", *tables[0]], [name, *tables[1]]]
        return "-" if value < 0 else "+", " * ".join(tables[0]), " * ".join(tables[1])

    def text(self, terms: Sequence[Term], effects: Sequence[Effect], evidence: str) -> str:
        subjects = [s for e in effects for s in (e.subject, *e.subjects) if s]
        subjects += [
            s
            for term in terms
            for part in term.parts
            if isinstance(part.head, Signal)
            for s in part.head.subjects
        ]
        self._locals |= {name for subject in subjects for name in subject.names}
        # In the equation, a parameter must not read as a signal.
        self._attributes |= {effect.name for effect in effects}
        self._attributes |= {s.name for t in terms for x in t.expressions for s in x.signals}
        equations, applied = [], dict[Subject | None, list[str]]()
        for effect in effects:
            own = sorted(
                (t for t in terms if t.effect == effect), key=lambda term: not term.replaces
            )
            products = [self._product(term, len(terms) == 1) for term in own]
            if effect.changes and not any(term.replaces for term in own):
                self._write(effect.changes)
                products.insert(0, ("+", self._code[effect.changes], self._maths[effect.changes]))
            loop = effect.subject if effect.subject and effect.subject.loops else None
            lines, many = applied.setdefault(loop, []), len(effects) > 1 or len(effect.code) > 1
            said = _sum([(sign, words) for sign, _, words in products])
            dry = [each for each, term in zip(products, own, strict=False) if self._is_dry(term)]
            if effect.subject and dry:
                sizes = " + ".join(code for _, code, _ in dry)
                lines.append(f"{effect.subject.names[0]}.resist({sizes})")
            if (rest := [each[:2] for each in products if each not in dry]) or not dry:
                value = _sum(rest)
                if many:
                    names = identifier(effect.noun), identifier(f"{effect.name} {effect.noun}")
                    local = self._fresh(self._locals, *names)
                    self._lines.setdefault(loop, []).append(f"{local} = {value}")
                    value = local
                lines += [line.format(value=value) for line in effect.code]
            if effect.kind == "acceleration":
                lines.append(self._second_order(effect))
            equations.append(f"{left_side(effect, alone=len(effects) == 1)} = {said}")
        step = [f"{', '.join(s.names)} = {s.code}" for s in dict.fromkeys(subjects) if not s.loops]
        step += self._lines[None]
        for loop in (s for s in dict.fromkeys([*self._lines, *applied]) if s):
            step += [f"for {', '.join(loop.names)} in {loop.code}:"]
            step += [f"    {line}" for line in (*self._lines.get(loop, ()), *applied.get(loop, ()))]
        step += applied.get(None, [])
        title = title_of(terms, effects, self._structure)
        where = f" {effects[0].words}" if len(effects) == 1 else ""
        summary = f"{title[0].upper()}{title[1:]}{where}: {'; '.join(equations)}."
        return class_text(
            self._name,
            [summary, *self._notes, evidence],
            [*self._declarations, *self._states],
            step,
        )

    def _second_order(self, effect: Effect) -> str:
        assert effect.subject
        rate, key = effect.code[0].split()[0], ast.literal_eval(effect.ports[0][0].name)
        value = self._samples.of(
            Signal(f"{effect.subject.names[0]}.value", "", subjects=(effect.subject,))(), True
        )[0]
        intervals = self._samples.observer.intervals
        speeds = abs(value[1:] - value[:-1])[intervals[1:] > 0] / intervals[1:][intervals[1:] > 0]
        usual = float((speeds**2).mean() ** 0.5) + 1e-12
        self._states.append(
            f"{rate.removeprefix('self.')} = Hidden(0.0, spread={number(usual, 2)})"
        )
        self._result.rates[key] = f"{self._name}.{rate.removeprefix('self.')}"
        return f"{effect.subject.names[0]}.change({rate})"


def _sum(signed: Sequence[tuple[str, str]]) -> str:
    text = " ".join(f"{sign} {product}" for sign, product in signed).removeprefix("+ ")
    return text.replace("- ", "-", text.startswith("-")) or "0"


def _quoted(text: str) -> str:
    return f'"{prose(text)}"'
