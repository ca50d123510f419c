"""One place where terms may act, and what they may be made of there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from unmodeled._discover.grammar.expression import Expression, Form, Signal, Subject
from unmodeled._discover.grammar.geometry import AROUND, DIFFERENCE, TOWARD
from unmodeled._discover.grammar.memories import DELAY, LATENESS, TOTAL
from unmodeled._discover.grammar.shapes import (
    CUBE,
    OFFSET,
    POLES,
    PRODUCT,
    RIPPLES,
    SHAPES,
    SIGN,
    SQUARE,
)
from unmodeled._discover.grammar.structure import Effect, Term

_QUIRKS = {"resonance", "backlash", "slew limit", "nonlinear lag", "uneven lag"}
_QUIRKS |= {"cube", "signed square", "peak"}
_STOPS_A_RISE = ("offset", "below", "shortfall", "ramp", "decay")
_STOPS_A_FALL = ("offset", "above", "excess", "root", "square", "saturation")


@dataclass
class Slot:
    """What terms of one effect may use.

    A direction's own `lengths` go only with it. `places` are signals of a guessed place, and the
    effect's `own` signals are those that it moves. `elements` has forms, each with its argument,
    and `compounds` factors of several signals, each with a part and the constants to try in that.
    A new term may begin with one of the `carriers`. What is known to be `prompt` is not delayed.
    The signals in `gates` act through some shape, so no plain product of them is tried.
    What is `still_at_first` mostly stays at one value. A curve of that value alone would hold it
    there better than no law does, and so pass for one. From there it mostly `rises`, or falls.
    Where a term must be `about` some subject, one that is not belongs to another slot. So does one
    that reads nothing but `commands`. No move adds to a slot of `only_onsets`, or edits its laws.
    """

    effect: Effect
    signals: list[Expression]
    own: list[Expression] = field(default_factory=list)
    directions: list[Expression] = field(default_factory=list)
    lengths: dict[Expression, Expression] = field(default_factory=dict)
    places: list[Expression] = field(default_factory=list)
    elements: list[tuple[Form, Expression]] = field(default_factory=list)
    only_replaces: bool = False
    only_onsets: bool = False
    alone: list[Expression] = field(default_factory=list)
    engine_has: list[Expression] = field(default_factory=list)
    compounds: list[tuple[Expression, Expression, Sequence[Sequence[float]]]] = field(
        default_factory=list
    )
    carriers: list[Expression] = field(default_factory=list)
    prompt: bool = False
    gates: list[Expression] = field(default_factory=list)
    still_at_first: bool = False
    rises: bool = True
    about: Subject | None = None
    commands: list[Expression] = field(default_factory=list)

    @cached_property
    def readable(self) -> set[Expression]:
        given = (
            *self.signals,
            *self.directions,
            *self.lengths,
            *self.places,
            *self.alone,
            *(x for x, _, _ in self.compounds),
            *self.carriers,
            *(x for _, x in self.elements),
        )
        changed = [self.effect.changes] * bool(self.effect.changes)
        return {part for each in (*given, *changed) if each for part in each.parts}

    @cached_property
    def points(self) -> list[Expression]:
        """Those from which its distances are measured, whether marked or guessed."""
        given = (part for x in (*self.signals, *self.lengths, *self.places) for part in x.parts)
        ends = (end for x in given if x.head in (TOWARD, AROUND) for end in x.arguments)
        return [x for x in dict.fromkeys(ends) if x.unit == "m" and not x.arguments]

    def suits(self, form: Form | Signal, x: Expression) -> bool:
        """Things are put in few places, and stay there. Many a curve or a swing would fit those.

        A reading's own value may end its change, but not begin it. Else "it has begun to change"
        would pass for the cause, since the filter lets a law see that. And a curve of a body's mass
        would only pick out one body, by a value that the fit is free to move.
        """
        if isinstance(form, Form) and isinstance(x.head, Signal) and x.head.quantity == "mass":
            return False
        if form in SHAPES and isinstance(x.head, Form) and x.head.edge:
            return False  # A gate has two values, and so every curve of it is a straight line.
        if form is SIGN and x.head in SHAPES and x.head is not OFFSET:
            return False
        if not (self.still_at_first and isinstance(form, Form)):
            return True
        shaped = x.head in SHAPES and x.head is not OFFSET
        reshaped = shaped and (form.jumps or not form.remembers)
        if form in (*RIPPLES, *POLES) or form.name in _QUIRKS or reshaped:
            return False
        if self.own[0] in x.parts:
            return form.name in (_STOPS_A_RISE if self.rises else _STOPS_A_FALL)
        if form.remembers:
            given = all(signal.quantity in ("input", "reading") for signal in x.signals)
            return given or not self._is_a_pose(x)
        return True

    def _is_a_pose(self, x: Expression) -> bool:
        return x in self.gates or (x.unit == "m" and x.head is not PRODUCT)

    def admits(self, term: Term) -> bool:
        factors, changes = term.factors, self.effect.changes
        if self.effect.vector == (term.direction is None):
            return False
        if not all(
            part in self.readable for part in term.parts if not part.arguments and not part.values
        ):
            return False
        if not all(x in self.readable or _is_a_gap(x) for x in term.parts if x.head is DIFFERENCE):
            return False
        if any(x.head is PRODUCT and len({*x.arguments}) == 1 for x in term.parts):
            return False
        if self.effect.kind == "report" and not changes and any(x.head is TOTAL for x in factors):
            return False  # What adds up is a state, and may begin anywhere in the next log.
        if self.about and not any(self.about in x.subjects for x in factors):
            return False
        if factors and {x for x in term.parts if not x.arguments} <= {*self.commands}:
            return False
        if self.prompt and any(part.head is DELAY for part in term.parts):
            return False
        own = [x for x in factors if self.own[0] in x.parts] if self.still_at_first else []
        if len(own) > 1 or (own and len(factors) == 1 and {*own[0].forms} - {OFFSET, DIFFERENCE}):
            return False
        if not all(self.suits(x.head, x.arguments[0]) for x in term.parts if len(x.arguments) == 1):
            return False
        inner = (form for part in term.parts for x in part.arguments for form in x.forms)
        if any(form.passive for form in inner) or not all(any(x.signals) for x in factors):
            return False
        bases = {
            factor.arguments[0] if factor.head in (SQUARE, CUBE) else factor for factor in factors
        }
        if len(bases) < len(factors) or (len(factors) == 1 and factors[0] in self.engine_has):
            return False
        if term.held and not term.replaces and [x.unit for x in factors] != [self.effect.unit]:
            return False
        if self.effect.kind == "command":
            return changes in term.parts
        if term.replaces:
            return term.held and len(term.parts) == 2 and term.parts[1].head in LATENESS
        if changes in term.parts and changes not in self.alone:
            return False
        if not {*self.alone}.intersection(term.parts):
            return True
        return (
            len(factors) == 1
            and len(term.parts) <= 2
            and all(form in RIPPLES for form in factors[0].forms)
        )


def _is_a_gap(difference: Expression) -> bool:
    """Between two things of one known unit. Any other is only two terms, written obscurely."""
    a, b = difference.arguments
    return a != b and a.unit == b.unit != "" and DIFFERENCE not in (a.head, b.head)
