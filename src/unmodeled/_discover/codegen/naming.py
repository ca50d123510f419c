"""The field's names for terms, and terms as equations."""

import re
from collections.abc import Sequence

from unmodeled._discover.codegen.identifiers import class_name, identifier, listed
from unmodeled._discover.grammar.expression import Signal
from unmodeled._discover.grammar.structure import Effect, Structure, Term, pumps

# The forms that a term is made of, with the quantity that they are of, and what the field calls it.
_MECHANICS: Sequence[tuple[set[str], str, str]] = (
    ({"speed limit"}, "", "torque-speed limit"),
    ({"motor limit"}, "", "torque-speed limit"),
    ({"lag", "square"}, "effort", "heating"),
    ({"integral", "square"}, "effort", "heating"),
    ({"sign"}, "effort", "load-dependent friction"),
    ({"saturation", "size"}, "effort", "load-dependent friction"),
    ({"dead zone"}, "effort", "torque limit"),
    ({"Dahl"}, "", "Dahl friction"),
    ({"Bouc-Wen"}, "", "Bouc-Wen hysteresis"),
    ({"Jenkins"}, "", "Jenkins friction"),
    ({"Maxwell"}, "", "Maxwell element"),
    ({"hidden mass"}, "", "hidden mass"),
    ({"dragged mass"}, "", "dragged mass"),
    ({"sign", "Gaussian"}, "velocity", "Stribeck friction"),
    ({"sign", "peak"}, "velocity", "Stribeck friction"),
    ({"saturation", "Gaussian"}, "velocity", "Stribeck friction"),
    ({"saturation", "peak"}, "velocity", "Stribeck friction"),
    ({"stream"}, "", "drag in a stream"),
    ({"around"}, "", "swirl"),
    ({"cross"}, "velocity", "gyroscopic {noun}"),
    ({"sign"}, "velocity", "Coulomb friction"),
    ({"heading"}, "velocity", "Coulomb friction"),
    ({"saturation"}, "velocity", "Coulomb friction"),
    ({"signed square"}, "velocity", "quadratic drag"),
    ({"positive part"}, "velocity", "directional drag"),
    ({"negative part"}, "velocity", "directional drag"),
    (set(), "velocity", "drag"),
    ({"toward"}, "", "central {noun}"),
    ({"cube"}, "position", "Duffing spring"),
    ({"wave"}, "position", "cogging"),
    ({"dead zone"}, "position", "spring with backlash"),
    ({"excess"}, "position", "end stop"),
    ({"shortfall"}, "position", "end stop"),
    (set(), "position", "spring"),
    (set(), "effort", "gear efficiency"),
)
_SIGNAL_PATHS = {
    "delay": "delay",
    "lag": "lag",
    "settled lag": "lag",
    "uneven lag": "lag",
    "backlash": "backlash",
    "slew limit": "slew limit",
    "dead zone": "dead zone",
    "clip": "saturation",
    "saturation": "saturation",
    "resonance": "resonance",
}


_ONSETS = ["step"], ["above"], ["either"]
_OF_MOTION = "position", "angle", "velocity"


def quantities(term: Term) -> set[str]:
    found = {signal.quantity for each in term.expressions for signal in each.signals}
    second_order = term.effect.kind == "acceleration"
    return {"position" if q == "angle" or (q == "reading" and second_order) else q for q in found}


def causes(terms: Sequence[Term]) -> list[str]:
    """The names of the inputs that they read, other than one that they change."""
    parts = (p for term in terms for p in term.parts if p != term.effect.changes)
    return list(
        dict.fromkeys(
            p.head.name for p in parts if isinstance(p.head, Signal) and p.head.quantity == "input"
        )
    )


def name_of(term: Term, coefficient: float) -> str:
    effect, forms = term.effect, {form.name for each in term.expressions for form in each.forms}
    read, inputs = quantities(term), causes([term])
    if effect.kind in ("command", "report"):
        if term.replaces or effect.changes in term.parts:
            return next(
                (word for form, word in _SIGNAL_PATHS.items() if form in forms),
                "gain" if effect.kind == "command" else "distortion",
            )
        if "integral" in forms and [x.head.name for x in term.factors] in _ONSETS:
            return "onset"
        return (
            "offset"
            if not term.factors
            else "drift"
            if read == {"time"}
            else "pickup"
            if effect.changes and not effect.subject
            else "response"
        )
    if effect.kind in ("parameter", "weld", "limit"):
        return effect.noun
    if effect.kind == "rate":
        if "hidden store" in forms:
            return "hidden store"
        if effect.noun == "flow":
            return "flow"
        if "reading" not in read:
            return "source" if inputs else "drift"
        if coefficient > 0:
            return "source" if inputs else "growth"
        return "relaxation" if inputs and "offset" in forms else "loss"
    moving = (s for x in term.expressions for s in x.signals if s.quantity in _OF_MOTION)
    if (
        effect.kind == "drive"
        and effect.subject
        and any(s.subjects != (effect.subject,) for s in moving)
    ):
        return "coupling"
    if forms in ({"saturation"}, {"clip"}) and read == {"velocity"} and coefficient > 0:
        return "Stribeck friction"  # It is what motion takes away from dry friction.
    if forms == {"clip"} and read == {"effort"} and coefficient < 0:
        return "backlash"  # Within it, the drive gives nothing.
    if not read - {""} and not forms:
        return "offset" if not effect.vector else f"steady {effect.noun}"
    # A distance among the factors says nothing of the way in which it acts.
    forms -= {"toward", "around"} - {
        form.name for form in (term.direction.forms if term.direction else ())
    }
    if term.direction and "velocity" not in {signal.quantity for signal in term.direction.signals}:
        read.discard("velocity")  # Whatever its size turns on, it does not resist the motion.
    for needed, quantity, name in _MECHANICS:
        if (
            needed <= forms
            and (not quantity or quantity in read)
            and (needed or not inputs or quantity == "velocity")
            and not (inputs and quantity == "position")
        ):
            if (
                name == "drag"
                and effect.vector
                and "speed" in repr(term)
                and len(term.factors) == 1
                and not term.factors[0].arguments
            ):
                return "quadratic drag"
            if name in ("Coulomb friction", "drag", "quadratic drag") and pumps(term, coefficient):
                return "negative damping"
            if name == "drag" and effect.kind == "acceleration":
                return "damping"
            return (
                name.format(noun=effect.noun)
                if not (effect.vector and name in ("spring", "end stop", "cogging"))
                else f"{effect.noun} field"
            )
    return (
        f"driven {effect.noun}"
        if not inputs
        else effect.noun
        if effect.kind != "acceleration"
        else "drive"
    )


def maths(code: str) -> str:
    """Code as it would be printed."""
    plain = re.sub(r"\b(np|self|sim)\.", "", code).replace("**", "^").replace(" ^ ", "^")
    return re.sub(r"\b(max|min)imum\b", r"\1", plain).replace("vector(", "(")


def title_of(terms: Sequence[Term], effects: Sequence[Effect], structure: Structure) -> str:
    names = list(dict.fromkeys(name_of(term, structure.coefficients[term]) for term in terms))
    if effects[0].kind == "acceleration":
        special = [name for name in names if name not in ("spring", "damping", "drive", "offset")]
        plain = "resonance" if "spring" in names else "inertia"
        return f"{plain} with {listed(special)}" if special else plain
    if effects[0].kind == "weld":
        return "bond"
    return "Stribeck friction" if "Stribeck friction" in names else listed(names)


def mechanism_name(
    terms: Sequence[Term], effects: Sequence[Effect], structure: Structure, used: set[str]
) -> str:
    effect, title = effects[0], title_of(terms, effects, structure)
    title = re.split(r",| and | in ", title)[0]
    if effect.kind == "acceleration":
        title = (
            "Duffing resonance"
            if "Duffing" in title_of(terms, effects, structure)
            else title.split(" with ")[0]
        )
    inputs = causes(terms)
    named = effect.kind not in ("drive", "push", "turn") or title in ("offset", "force", "torque")
    first = (
        inputs[0]
        if len(inputs) == 1 and effect.kind not in ("command", "acceleration")
        else effect.name * named
    )
    options = (
        class_name(first, title),
        class_name(effect.name, first * (first != effect.name), title),
    )
    more = (f"{options[1]}{i}" for i in range(2, len(used) + 4))
    return next(
        name
        for name in (*options, *more)
        if name not in used | {"Param", "Hidden", "Delay", "Mechanism"}
    )


def coefficient_name(term: Term, value: float, unit: str) -> str:
    known = {
        "N": "force",
        "N*m": "torque",
        "N/m": "stiffness",
        "N*m/rad": "stiffness",
        "N*s/m": "damping",
        "N*m*s/rad": "damping",
        "1/s": "rate",
    }
    name = name_of(term, value)
    by_name = {
        "spring": "stiffness",
        "damping": "damping",
        "Duffing spring": "cubic_stiffness",
        "offset": "offset",
        "quadratic drag": "drag",
    }
    return by_name.get(name) or known.get(unit) or ("gain" if term.expressions else "constant")


def left_side(effect: Effect, *, alone: bool) -> str:
    """Of its equation."""
    name = identifier(effect.name)
    if effect.kind == "limit":
        return name
    derivatives = {"rate": f"d({name})/dt", "acceleration": f"d^2({name})/dt^2"}
    symbol = {"force": "F", "torque": "tau"}.get(effect.noun, effect.noun)
    return derivatives.get(effect.noun, symbol if alone else f"{effect.noun} {effect.words}")
