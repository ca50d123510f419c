"""Names and sentences for what the search found."""

from collections.abc import Sequence

from unmodeled._discovery.grammar import effects
from unmodeled._discovery.grammar.directions import Away
from unmodeled._discovery.grammar.memory import Backlash, Delayed, Lag, Ringing, Slew
from unmodeled._discovery.grammar.shapes import DeadZone, Deficit, Offset, Sign, Wave
from unmodeled._discovery.grammar.signals import Difference, Input, State
from unmodeled._discovery.grammar.subjects import Bodies, Readings
from unmodeled._discovery.grammar.term import Term
from unmodeled._discovery.words import class_name, listed
from unmodeled._physics.scene import stem

Signed = tuple[Term, bool]
"""A term, and whether its coefficient is positive."""


def _inputs(term: Term) -> list[Input]:
    return [part for factor in term.factors for part in factor.parts if isinstance(part, Input)]


def _feedback(term: Term) -> str:
    """The attribute of the effect's own subject that the term is made of, and velocity first."""
    subject = getattr(term.effect, "on", None)
    own = (p for f in term.factors for p in f.parts if isinstance(p, State) and p.of == subject)
    return min((part.attribute for part in own), key=lambda name: name != "vel", default="")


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
        kinds = (
            (Delayed, "delay"),
            (Lag, "lag"),
            (DeadZone, "dead zone"),
            (Backlash, "backlash"),
            (Slew, "slew limit"),
            (Offset, "bias"),
        )
        fault = next((word for kind, word in kinds if isinstance(term.factors[0], kind)), "limit")
        return class_name(effect.input.name, fault)
    if isinstance(effect, effects.Whole):
        return class_name(effect.title)
    if isinstance(effect, effects.Leak):
        return class_name(effect.channel, "pickup" if _inputs(term) else "drift")
    if isinstance(effect, effects.Boost):
        return class_name(effect.input.name, "boost" if forward else "derating")
    if isinstance(effect, effects.Alter):
        return class_name(_subject_name(term), effect.attribute.removesuffix("loss"))
    if isinstance(effect, effects.Transfer):
        return class_name(stem(_subject_name(term)), "exchange")
    if isinstance(effect, effects.Rate):
        return class_name(_subject_name(term), "motion" if isinstance(effect, effects.Move) else "")
    if any(isinstance(factor, Ringing) for factor in term.factors):
        return class_name(_subject_name(term), "resonance")
    causes = list(dict.fromkeys(part.name for each, _ in terms for part in _inputs(each)))
    cause = causes[0] if len(causes) == 1 else _subject_name(term)
    if term.direction:
        title = "quadratic " * _is_quadratic(term) + term.direction.title(forward)
        if isinstance(effect, effects.Turn):
            title = f"spin {title}" if term.direction.follows_motion else "torque"
        return class_name(cause, title)
    title = {"vel": "friction", "pos": "spring"}.get(_feedback(term), "drive" if causes else "load")
    if any(isinstance(factor, Wave) for factor in term.factors):
        title = "ripple"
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
    if isinstance(effect, effects.Whole):
        return effect.sentence
    if isinstance(effect, effects.Command):
        got = terms[0][0].factors[0].noun.replace(effect.input.noun, "its command")
        return f"What reaches {effect.noun} is {got}."
    if isinstance(effect, effects.Rate) and not isinstance(effect, effects.Move):
        sentence = f"{effect.noun} {listed([_of_a_reading(*signed) for signed in terms])}"
        if isinstance(effect, effects.Transfer):
            sentence += f", and {effect.giver.noun} loses what it gains"
    elif isinstance(effect, effects.Alter) and len(terms) == 1:
        verb = "raises" if terms[0][1] else "lowers"
        sentence = f"{verb} {effect.noun} {_conditions(terms[0][0])}"
    else:
        subjects = [None, *(term.effect for term, _ in terms)]
        sentence = "; ".join(
            (f"{term.effect.verb} {term.effect.noun} " if term.effect != before else "")
            + _of_a_force(term, forward)
            for (term, forward), before in zip(terms, subjects, strict=False)
        )
    return f"{sentence[0].upper()}{sentence[1:]}."


def _conditions(term: Term) -> str:
    """What drives it, and then what limits it."""
    factors = sorted(term.factors, key=lambda f: not any(isinstance(p, Input) for p in f.parts))
    clauses, prefix = [factor.clause for factor in factors], "in proportion to "
    if len(clauses) == 2 and all(clause.startswith(prefix) for clause in clauses):
        return f"{clauses[0]} and to {clauses[1].removeprefix(prefix)}"
    return ", ".join(clauses)


def _of_a_force(term: Term, forward: bool) -> str:
    ways = (
        ("down", "up")
        if isinstance(term.effect, effects.Alter | effects.Leak | effects.Boost)
        else ("back", "forward")
    )
    way = term.direction.words(forward) if term.direction else ways[forward]
    if _is_quadratic(term):
        way = way.replace("in proportion to it", "with the square of its speed")
        term = term.with_factors(f for f in term.factors if getattr(f, "attribute", "") != "speed")
    if isinstance(term.effect, effects.Drive) and not term.factors:
        way += " at all times"
    each = "with a strength for each" if term.separate else ""
    return ", ".join(filter(None, (way, _conditions(term), each)))


def _is_quadratic(term: Term) -> bool:
    own = getattr(term.direction, "attribute", "") == "vel"
    return own and any(getattr(factor, "attribute", "") == "speed" for factor in term.factors)


def _of_a_reading(term: Term, forward: bool) -> str:
    if isinstance(term.effect, effects.Level):
        part = f"a part {_conditions(term)}" if term.factors else "a constant part"
        return f"has {part}" if forward else f"lacks {part}"
    if len(term.factors) == 1 and _feedback(term):
        (factor,) = term.factors
        if isinstance(factor, Offset) and forward == isinstance(factor, Deficit):
            return "relaxes toward a constant"
        if isinstance(factor, Difference) and getattr(factor.b, "attribute", "") == "start":
            return "relaxes toward its first value" if not forward else "runs from its first value"
        if isinstance(factor, Difference) and forward:
            return f"is drawn toward {factor.a.noun}"
    return f"{'rises' if forward else 'falls'} {_conditions(term) or 'steadily'}"
