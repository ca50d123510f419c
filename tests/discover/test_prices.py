"""Which of two laws that fit alike is preferred."""

import pytest

from unmodeled._discover.codegen.naming import name_of
from unmodeled._discover.grammar.expression import Signal, Subject
from unmodeled._discover.grammar.geometry import AXES
from unmodeled._discover.grammar.shapes import (
    ABOVE,
    GAUSSIAN,
    OFFSET,
    SHAPES,
    SIGN,
    SIGNED_SQUARE,
    SIZE,
)
from unmodeled._discover.grammar.slot import Slot
from unmodeled._discover.grammar.structure import Effect, Port, Structure, Term


def body(name):
    """The force on it, its velocity and its height."""
    subject = Subject((name,), f"sim.body({name!r})", name)
    force = Effect("force", "N", subject, ((Port("push", name), 1),), ("push",), name, f"on {name}")
    velocity = Signal(f"{name}.vel", "v", "m/s", "velocity", (subject,), vector=True, price=1)
    return force, velocity(), Signal(f"{name}.z", "z", "m", "position", (subject,))()


def test_a_law_costs_less_on_a_second_body():
    (on_a, of_a, _), (on_b, of_b, _) = body("a"), body("b")
    first = {Term(on_a, of_a): -1}
    same, other = (Structure(first | {Term(on_b, way): -1}) for way in (of_b, AXES[2]))
    assert Structure(first).price < same.price < other.price


def test_a_drag_is_likelier_to_resist_than_to_pump():
    force, velocity, _ = body("a")
    resists, pumps = (Structure({Term(force, velocity): sign}) for sign in (-1, 1))
    assert resists.price < pumps.price


def test_a_drag_is_likelier_to_fade_with_height_than_to_change_its_sign():
    force, velocity, height = body("a")
    shortfall = next(form for form in SHAPES if form.name == "shortfall")
    fades, reverses = (
        Structure({Term(force, velocity, (form(height, at=[2]),)): -1})
        for form in (shortfall, OFFSET)
    )
    assert fades.price < reverses.price


def test_no_curve_of_a_gate_is_admitted():
    x = Signal("x", "x", "m")()
    effect = Effect("rate", "", None, ((Port("rate", '"y"'), 1),), ("{value}",), "y", "of y")
    slot, gate = Slot(effect, [x]), ABOVE(x, at=[0.5])
    assert slot.admits(Term(effect, None, (gate,)))
    assert slot.admits(Term(effect, None, (GAUSSIAN(x, at=[1]),)))
    assert not slot.admits(Term(effect, None, (GAUSSIAN(gate, at=[1]),)))


def test_a_speed_times_its_size_is_spelt_as_a_signed_square():
    speed = Signal("cart.vel", "cart.vel", "m/s", "velocity")()
    term = Term(Effect("force", "N", None, ((Port("drive", "cart"), 1),), ("",), "cart", ""))
    assert term.with_factors([SIZE(speed), speed]).factors == (SIGNED_SQUARE(speed),)


@pytest.mark.parametrize("kind", ["drive", "acceleration"])
@pytest.mark.parametrize(
    ("form", "name"), [(SIGN, "Coulomb friction"), (SIGNED_SQUARE, "quadratic drag")]
)
def test_what_pushes_along_the_motion_is_no_friction(kind, form, name):
    speed = Signal("cart.vel", "cart.vel", "m/s", "velocity")()
    effect = Effect("force", "N", None, ((Port(kind, "cart"), 1),), ("cart.vel += 1",), "cart", "")
    term = Term(effect, None, (form(speed),))
    assert [name_of(term, sign) for sign in (-1, 1)] == [name, "negative damping"]
    assert Structure({term: -1}).price < Structure({term: 1}).price
