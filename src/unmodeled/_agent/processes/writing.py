"""Laws of readings as the classes of a model file, with draws of their parameters."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from unmodeled._agent.processes.bonds import Bond
from unmodeled._agent.processes.choose import Law
from unmodeled._agent.processes.gates import Dabbed, Switched
from unmodeled._discover.layout import WIDTH, wrapped
from unmodeled._discover.words import class_name, identifier, listed, literal, number, prose
from unmodeled._types import Array

IMPORTS = "import numpy as np\n\nfrom unmodeled import Hidden, Mechanism, Param"


@dataclass(frozen=True)
class Processes:
    """Some classes, and the inputs that they use."""

    classes: tuple[str, ...] = ()
    draws: Mapping[str, Array] = field(default_factory=dict)
    inputs: frozenset[str] = frozenset()


@dataclass
class _Class:
    name: str
    doc: str
    declarations: list[str] = field(default_factory=list)
    draws: dict[str, Array] = field(default_factory=dict)

    def param(self, name: str, draws: Array, unit: str, *, signed: bool = False) -> None:
        prior = "spread=0.1" if signed else "low=0"
        self.declarations.append(
            f"{name} = Param({number(np.median(draws))}, {prior}, unit={literal(unit or '1')})"
        )
        self.draws[f"{self.name}.{name}"] = draws

    def text(self, body: Sequence[str]) -> str:
        doc = textwrap.fill(f'"""{prose(self.doc)}"""', WIDTH - 4)
        lines = [*doc.split("\n"), "", *self.declarations, "", "def step(self, sim):", *_in(body)]
        pieces = (piece.rstrip() for line in _in(lines) for piece in wrapped(line))
        return "\n".join([f"class {self.name}(Mechanism):", *pieces])


def written(laws: Sequence[Law], taken: str, rng: np.random.Generator) -> Processes:
    """`taken` is the text of the rest of the file, whose names are not used again."""
    classes, draws = list[str](), dict[str, Array]()

    def begin(doc: str, *words: str) -> _Class:
        name = class_name(*words)
        while f"class {name}(" in taken + "".join(classes):
            name += "Too"
        return _Class(name, doc)

    for law in laws:
        words = (law.growth.kind * law.growth.owned, _subject(law))
        classes.append(_growth(own := begin(_summary(law), *words), law))
        draws |= own.draws
        if law.bond:
            own = begin(_bonding(law, law.bond), *words, "bond")
            classes.append(_bond(own, law, law.bond, rng))
            draws |= own.draws
    inputs = (g.name for law in laws for g in law.growth.gates if isinstance(g, Switched))
    return Processes(tuple(classes), draws, frozenset(inputs))


def _subject(law: Law) -> str:
    """What the names of its readings have in common."""
    words = zip(*(part.split("_") for part in law.parts), strict=False)
    return " ".join(each[0] for each in words if len(set(each)) == 1) or "coating"


def _summary(law: Law) -> str:
    growth, clauses = law.growth, [gate.clause for gate in law.growth.all_gates]
    subject = f"The {_subject(law)}"
    if isinstance(growth.place, Dabbed):
        subject += f" on a face of each {growth.kind}"
    elif growth.owned:
        subject += f" of each {growth.kind}"
    elif growth.place:
        rest = clauses[-1].replace("its ", "it's ", 1).removeprefix("it")
        clauses[-1] = f"{'no' if growth.absent else 'a'} {growth.kind}{rest}"
    when = f"while {listed(clauses)}" if clauses else "steadily"
    wait = ", but only once that has lasted for a while in all" * growth.waits
    return f"{subject} rises {when}{wait}{', up to a ceiling' * bool(np.isfinite(law.ceiling))}."


def _loops(law: Law, body: Sequence[str]) -> list[str]:
    """`body` for each body, and for each face with `part` and `side`."""
    if isinstance(law.growth.place, Dabbed):
        faces = ", ".join(f"{literal(part)}: {literal(side)}" for part, side in law.parts.items())
        body = [f"for part, side in {{{faces}}}.items():", *_in(body)]
    kind = law.growth.kind
    return [f"for {identifier(kind)} in sim.bodies({literal(kind)}):", *_in(body)]


def _growth(own: _Class, law: Law) -> str:
    growth, it = law.growth, identifier(law.growth.kind or "body")
    for knob, draws in zip(growth.knobs, law.draws, strict=True):
        own.param(knob.name, draws, knob.unit, signed=knob.name.startswith("centre"))
    faced = isinstance(growth.place, Dabbed) and growth.owned
    side = "side" if faced else literal(getattr(growth.place, "side", ""))
    terms = [gate.code().replace("{it}", it).replace("{side}", side) for gate in growth.all_gates]
    lines = [line for gate in growth.all_gates for line in gate.setup()]
    part = "part" if faced else literal(next(iter(law.parts)))
    if growth.place and not growth.owned:
        loop = f"for {it} in sim.bodies({literal(growth.kind)}):"
        lines += ["any_there = False", loop, f"    any_there = any_there | {terms[-1]}"]
        terms[-1] = "(1 - any_there)" if growth.absent else "any_there"
    name = identifier(_subject(law))
    body = [f"{name} = {it if growth.owned else 'sim'}.reading({part})"]
    body += [f"seconds = sim.dt * {terms[0]}" if terms else "seconds = sim.dt"]
    body += [f"seconds = seconds * {term}" for term in terms[1:]]
    if growth.waits:
        own.declarations.append(f'dose = Hidden(0.0, unit="s"{", per_object=True" * growth.owned})')
        dose = "self.dose" + (f"[{it}{', part' * faced}]" if growth.owned else "")
        body += [f"{dose} += seconds", f"seconds = np.clip({dose} - self.wait, 0, seconds)"]
    grown = f"{name}.value + self.rate * seconds"
    if np.isfinite(law.ceiling):
        grown = f"np.minimum({grown}, {number(law.ceiling)})"
    body.append(f"{name}.set({grown})")
    return own.text([*lines, *(_loops(law, body) if growth.owned else body)])


def _bonding(law: Law, bond: Bond) -> str:
    kind, subject = law.growth.kind, _subject(law)
    ending = "welds the two, which uses it up" if bond.welds else "is used up"
    return f"The {subject} on a face that has lain against another {kind} for a while {ending}."


def _bond(own: _Class, law: Law, bond: Bond, rng: np.random.Generator) -> str:
    count, it, name = (
        int(law.draws.shape[1]),
        identifier(law.growth.kind),
        identifier(_subject(law)),
    )
    own.param("widest", rng.uniform(bond.widest[0], bond.widest[1], (count,)), "m")
    own.param("seconds", bond.seconds * rng.uniform(0.95, 1.05, (count,)), "s")
    own.declarations.append('held = Hidden(0.0, unit="s", per_object=True)')
    each = [
        "joined = wet & (face.gap(other) < self.widest)",
        "self.held[face, other] = joined * (self.held[face, other] + sim.dt)",
        "cured = self.held[face, other] > self.seconds",
        *[f"sim.weld({it}, other, where=cured)"] * bond.welds,
        f"{name}.set({name}.value * ~cured)",
    ]
    body = [
        f"{name}, face = {it}.reading(part), {it}.face(side)",
        f"wet = {name}.value > {number(bond.level, 2)}",
        f"for other in sim.bodies({literal(law.growth.kind)}):",
        f"    if other is {it}:",
        "        continue",
        *_in(each),
    ]
    return own.text(_loops(law, body))


def _in(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]
