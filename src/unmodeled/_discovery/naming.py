"""Names and sentences for what the search found."""

from collections.abc import Sequence

from unmodeled._discovery.grammar import effects
from unmodeled._discovery.grammar.directions import Away
from unmodeled._discovery.grammar.memory import Delayed, Lag
from unmodeled._discovery.grammar.shapes import DeadZone, Sign
from unmodeled._discovery.grammar.signals import Difference, Input, State
from unmodeled._discovery.grammar.subjects import Bodies, Readings
from unmodeled._discovery.grammar.term import Term
from unmodeled._discovery.words import class_name, listed

Signed = tuple[Term, bool]
"""A term, and whether its coefficient is positive."""


def _inputs(term: Term) -> list[Input]:
    return [part for factor in term.factors for part in factor.parts if isinstance(part, Input)]


def _feedback(term: Term) -> str:
    """The attribute of the effect's own subject that the term is first made of, if any."""
    subject = getattr(term.effect, "on", None)
    own = (p for f in term.factors for p in f.parts if isinstance(p, State) and p.of == subject)
    return next((part.attribute for part in own), "")


def _subject_name(term: Term) -> str:
    subject = getattr(term.effect, "on", None)
    if isinstance(subject, Bodies):
        return subject.kinds[0] if len(subject.kinds) == 1 else ""
    if isinstance(subject, Readings):
        return f"{subject.of.kinds[0]} {subject.name}"
    return str(getattr(subject, "name", ""))


def mechanism_name(terms: Sequence[Signed]) -> str:
    term, forward = max(terms, key=lambda signed: len(signed[0].parts))
    effect = term.effect
    if isinstance(effect, effects.Command):
        kinds = ((Delayed, "delay"), (Lag, "lag"), (DeadZone, "dead zone"))
        fault = next((word for kind, word in kinds if isinstance(term.factors[0], kind)), "limit")
        return class_name(effect.input.name, fault)
    if isinstance(effect, effects.Stick):
        return "Adhesion"
    if isinstance(effect, effects.Rate):
        return class_name(_subject_name(term), "motion" if isinstance(effect, effects.Move) else "")
    causes = list(dict.fromkeys(part.name for each, _ in terms for part in _inputs(each)))
    cause = causes[0] if len(causes) == 1 else _subject_name(term)
    if term.direction:
        title = term.direction.title(forward)
        if isinstance(effect, effects.Turn):
            title = f"spin {title}" if term.direction.follows_motion else "torque"
        return class_name(cause, title)
    title = {"vel": "friction", "pos": "spring"}.get(_feedback(term), "drive" if causes else "load")
    return class_name(_subject_name(term), title)


def coefficient_name(term: Term, forward: bool, unit: str, *, alone: bool) -> str:
    """`alone` says that it is the only coefficient of its mechanism."""
    inputs, feedback = _inputs(term), _feedback(term)
    if unit in ("N", "N*m"):
        dry = any(isinstance(factor, Sign) for factor in term.factors)
        name = "friction" if dry else "force" if unit == "N" else "torque"
    elif term.direction and term.direction.follows_motion:
        name = "drag"
    elif isinstance(term.direction, Away):
        name = "stiffness"
    elif inputs or not isinstance(term.effect, effects.Rate | effects.Drive):
        name = "gain"
    elif any(
        isinstance(f, Difference) and getattr(f.b, "attribute", "") != "start" for f in term.factors
    ):
        name = "coupling"
    elif feedback and not forward:
        name = {"vel": "damping", "pos": "stiffness"}.get(feedback, "loss")
    else:
        name = "gain" if term.factors else "base"
    return f"{inputs[0].label}_{name}" if inputs and not alone else name


def summary(terms: Sequence[Signed]) -> str:
    """One sentence that says what a mechanism does."""
    effect = terms[0][0].effect
    if isinstance(effect, effects.Stick):
        return f"Welds {effect.on.noun} to {effect.to.noun} from their first touch."
    if isinstance(effect, effects.Command):
        return f"Gives {effect.noun} not its command but {terms[0][0].factors[0].noun}."
    phrases = []
    for i, (term, forward) in enumerate(terms):
        clauses = [factor.clause for factor in term.factors]
        opening = (
            f"{term.effect.verb} {term.effect.noun} " if not i or term.effect != effect else ""
        )
        if term.direction:
            way = term.direction.words(forward)
        elif isinstance(effect, effects.Rate):
            way = "up" if forward else "down"
        else:
            way = "forward" if forward else "back"
        rest = f", {listed(clauses)}" if clauses else "" if term.direction else " steadily"
        phrases.append(f"{opening}{way}{rest}" + ", by an amount for each" * bool(term.separate))
    sentence = "; ".join(phrases)
    return f"{sentence[0].upper()}{sentence[1:]}."
