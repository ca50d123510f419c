"""Welds that form at a touch, and perhaps part again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from unmodeled._discovery.grammar.effects import Whole
from unmodeled._discovery.grammar.part import Evaluation, Knob
from unmodeled._discovery.grammar.signals import Signal
from unmodeled._discovery.grammar.subjects import Bodies

if TYPE_CHECKING:
    from unmodeled._discovery.scribe import Scribe


class Stick(Whole):
    """There is no weld while the gate `unless` is on. One that it ends may be over `for_good`."""

    cost, title = 1.0, "Adhesion"
    on: Bodies
    to: Bodies
    unless: Signal | None = None
    for_good: bool = False

    def _parting(self, scribe: "Scribe", a: str, b: str) -> str:
        return f"{scribe(self.unless)} > 0" if self.unless else ""

    def write(self, scribe: "Scribe", amount: str, along: str) -> None:
        a, b = (
            scribe(self.on),
            scribe.fresh("other" if self.to == self.on else self.to.variables[0]),
        )
        lines = [f"if {a}.name >= {b}.name:", "    continue"] if self.to == self.on else []
        joins = f"{a}.touching({b})"
        if parting := self._parting(scribe, a, b):
            if self.for_good:
                broken = scribe.declare("broken", "Hidden(0.0, per_object=True)") + f"[{a}, {b}]"
                lines.append(f"{broken} += sim.welded({a}, {b}) & ({parting})")
                parting = f"{broken} > 0"
            parted = scribe.fresh("parted")
            lines += [f"{parted} = {parting}", f"sim.release({a}, {b}, where={parted})"]
            joins += f" & ~{parted}"
        lines.append(f"sim.weld({a}, {b}, where={joins})")
        scribe.line("\n    ".join([f"for {b} in {self.to.source}:", *lines]))

    @property
    def sentence(self) -> str:
        when = "from their first touch"
        if self.unless:
            ends = "until the first moment" if self.for_good else "but never"
            clause = self.unless.clause.replace("while", "that", self.for_good)
            when = f"when they touch, {ends} {clause}"
        return f"Welds {self.on.noun} to {self.to.noun} {when}."


class Brittle(Stick):
    cost = 1.4

    @property
    def count(self) -> int:
        return 1

    def knobs(self, at: Evaluation) -> Sequence[Knob]:
        return [Knob("strength", "N")]

    def guesses(self, at: Evaluation) -> Sequence[tuple[float, ...]]:
        weight = 9.81 * float(self.to.read(at, "mass").mean())
        return [(weight * 2.0**power,) for power in range(-6, 4)]

    def _parting(self, scribe: "Scribe", a: str, b: str) -> str:
        return f"sim.tension({a}, {b}) > {scribe.knobs(self)[0]}"

    @property
    def sentence(self) -> str:
        return f"Welds {self.on.noun} to {self.to.noun} at a touch, until they are pulled apart."
