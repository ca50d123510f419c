"""Objections to a sketch that a regression on the moving samples cannot raise by itself."""

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from unmodeled._discovery.grammar.directions import Arrow, Away, Flow, Heading, Wake
from unmodeled._discovery.grammar.effects import Alter, Command, Drive, Effect, Level, Push, Rate
from unmodeled._discovery.grammar.memory import Lag, Ringing, Sway, Trail
from unmodeled._discovery.grammar.shapes import Bell, Below, Bump, Cube, Shape, SignedSquare
from unmodeled._discovery.grammar.signals import Difference, Input, Signal, State
from unmodeled._discovery.grammar.spatial import Headway, Receding
from unmodeled._discovery.grammar.subjects import Somewhere
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._types import Array
from unmodeled.vectors import dot, norm, unit

if TYPE_CHECKING:
    from unmodeled._discovery.regression import Regression

_MOST_CANCELLATION, _ALIKE = 5.0, 0.995
_NEVER = 1e5
_INERTIAS = (".mass", ".inertia", ".armature", ".gainprm")
_DRY, _VISCOUS = (".friction", ".frictionloss"), (".damping", ".viscosity")
_SLACK, _NATS_FOR_A_SAMPLE = 0.15, 4.0


def objections(screen: "Regression", sketch: Sketch, parts: Array) -> float:
    """In nats. `parts` (rows, coefficients) has what each column contributes."""
    # Large terms that all but cancel are a way to differentiate, and so to read off the answer.
    sizes = np.linalg.norm(parts, axis=0)
    cancellation = sizes.max(initial=0) / (_MOST_CANCELLATION * np.linalg.norm(screen.y) + 1e-300)
    nats = 4 * screen.size * float(np.log(max(cancellation, 1))) + would_move(screen, sketch)
    # So is a law that only repeats one of the engine's parameters.
    corrects = np.repeat([bool(t.corrects) for t in sketch.terms], sketch.widths).astype(bool)
    units = parts / (sizes + 1e-300)
    nats += screen.size * (np.abs(units[:, corrects].T @ units[:, ~corrects]) > _ALIKE).sum()
    # Seen from afar, an unmarked place is only a direction.
    for place, where in sketch.settings.items():
        if isinstance(place, Somewhere):
            nats += 3 * max(place.remoteness(screen.at, where) - 2, 0) ** 2
    # A lag that outlasts the logs is a running total that has not paid for being one.
    lags = [values[0] for part, values in sketch.settings.items() if isinstance(part, Lag | Wake)]
    nats += screen.size * float(
        np.log(max(*lags, 0, screen.at.trace.seconds) / screen.at.trace.seconds)
    )
    # One that is far shorter than a sample is a way to differentiate.
    periods = [v[0] / 10 for part, v in sketch.settings.items() if isinstance(part, Ringing)]
    nats += _NEVER * (min(lags + periods, default=np.inf) < screen.at.trace.dt / 4)
    for term in sketch.laws:
        if term.effect.needs_a_factor and not term.factors:
            nats += screen.size
        elif isinstance(term.effect, Alter):
            nats += screen.size * _shortfall(screen, sketch, term.effect)
        elif isinstance(term.effect, Command):
            # Its coefficient should be 1, unless what it drives is also heavier or lighter.
            off = abs(np.log(max(sketch.coefficients[term][0], 1e-9)))
            rescaled = any(name.endswith(_INERTIAS) for name in sketch.corrections)
            nats += screen.size * max(off - rescaled, 0) ** 2
        elif (
            _is_motion_in_disguise(term)
            or _has_negative_mass(sketch, term)
            or _defies_a_stream(sketch, term)
        ):
            nats += _NEVER
        elif _has_a_driving_keel(sketch, term):
            nats += screen.size
        elif _propels(screen, sketch, term):
            nats += _NEVER if len(_beside_the_motion(term)) == 0 else screen.size
        elif _is_a_patch_of_thin_air(screen, sketch, term):
            nats += screen.size
        elif _feeds_itself(sketch, term) or _runs_away(sketch, term):
            nats += screen.size / 2
    return nats


def may_only_resist(term: Term) -> bool:
    """A force along a body's own velocity mimics any push, yet could never have set it moving.

    A patch of ground that resists less than the rest is the exception.
    """
    factors = _beside_the_motion(term)
    if len(factors) == len(term.factors) and not (term.direction and term.direction.follows_motion):
        return False
    patches = (isinstance(f, Below | Bell | Bump) and not isinstance(f.x, Input) for f in factors)
    return not (factors and all(patches))


def _beside_the_motion(term: Term) -> list[Signal]:
    def is_motion(factor: Signal) -> bool:
        return is_state_of(factor, term.effect) and getattr(factor, "attribute", "") == "vel"

    return [factor for factor in term.factors if not is_motion(factor)]


def _propels(screen: "Regression", sketch: Sketch, term: Term) -> bool:
    at, along = screen.at.under(sketch.settings), np.ones(1)
    if not may_only_resist(term):
        speeds = (
            part
            for part in term.parts
            if getattr(part, "attribute", "") == "speed" or isinstance(part, Receding)
        )
        if not (isinstance(term.effect, Push) and term.direction and any(speeds)):
            return False
        # Its speed times a direction that it happens to move along is its velocity in disguise.
        velocity = term.effect.on.read(at, "vel")
        along = dot(velocity, unit(at(term.direction)))
        if np.abs(along).sum() < 0.8 * norm(velocity).sum():
            return False
    factors = map(at, _beside_the_motion(term))
    signed = sketch.coefficients[term].mean() * reduce(np.multiply, factors, along)
    return bool(signed.max() > -0.2 * signed.min())


def _is_a_patch_of_thin_air(screen: "Regression", sketch: Sketch, term: Term) -> bool:
    """A patch can resist less than the rest only by as much as the rest resists."""
    if not (term.direction and term.direction.follows_motion):
        return False
    dry = isinstance(term.direction, Heading)
    if any(other.corrects.endswith(_DRY if dry else _VISCOUS) for other in screen.ambient):
        return False
    alike = (t for t in sketch.laws if (t.effect, t.direction) == (term.effect, term.direction))
    return bool(np.max(sum(sketch.coefficients[other] for other in alike)) > 0) and bool(
        sketch.coefficients[term].mean() > 0
    )


def _is_motion_in_disguise(term: Term) -> bool:
    """Speed along a line belongs in a force along that line, as in a damper or a keel."""
    lines = [part.place for part in term.parts if isinstance(part, Away)]
    for part in (part for part in term.parts if isinstance(part, Headway)):
        if term.direction != Arrow(part.of, part.axis):
            return True
    return any(isinstance(part, Receding) and part.place not in lines for part in term.parts)


def _shortfall(screen: "Regression", sketch: Sketch, effect: Alter) -> float:
    """How far below zero a parameter is taken, as a share of its usual value, up to 1."""
    at, usual = screen.at.under(sketch.settings), screen.value_of(effect.probed)
    usual = sketch.corrections.get(effect.probed, usual)
    change = sum(
        sketch.coefficients[term][:, None] * reduce(np.multiply, map(at, term.factors), np.ones(1))
        for term in sketch.laws
        if term.effect == effect
    )
    return float(np.clip(-np.quantile(change, 0.02) / (usual + 1e-12) - 1.1, 0, 1))


def is_state_of(signal: Signal, effect: Effect) -> bool:
    """Whether a signal is a coordinate, or the value, of the very thing that an effect acts on."""
    acts = isinstance(effect, Push | Drive | Rate) and not isinstance(effect, Level)
    own = acts and isinstance(signal, State) and signal.of == getattr(effect, "on", None)
    return own and getattr(signal, "attribute", "") in ("x", "y", "z", "pos", "vel", "value")


def needs_to_pull(effect: Effect, factors: Sequence[Signal]) -> bool:
    """A hidden mass or store draws its carrier after it. The opposite would mimic any change."""
    return any(isinstance(f, Sway | Trail) and is_state_of(f.x, effect) for f in factors)


def _has_negative_mass(sketch: Sketch, term: Term) -> bool:
    return needs_to_pull(term.effect, term.factors) and (
        len(term.factors) > 1
        or sketch.coefficients[term].mean() < 0
        or not (term.direction is None or term.direction.has_unit_length)
    )


def _defies_a_stream(sketch: Sketch, term: Term) -> bool:
    streams = any(isinstance(part, Flow | Wake) for part in term.parts)
    scaled = isinstance(term.direction, Wake) and bool(term.factors)
    return scaled or (streams and sketch.coefficients[term].mean() < 0)


def _feeds_itself(sketch: Sketch, term: Term) -> bool:
    """Whether a reading grows with its own value. A few things do, and many bad fits."""
    if not isinstance(term.effect, Rate) or len(term.factors) != 1 or term.direction:
        return False
    (factor,), sign = term.factors, np.sign(sketch.coefficients[term].mean())
    while isinstance(factor, Shape) and factor.keeps_unit:
        factor = factor.x
    pairs = [(factor.a, 1), (factor.b, -1)] if isinstance(factor, Difference) else [(factor, 1)]
    own = [
        k
        for f, k in pairs
        if isinstance(f, State) and (f.of, f.attribute) == (term.effect.on, "value")
    ]
    return bool(own and own[0] == sign)


def _has_a_driving_keel(sketch: Sketch, term: Term) -> bool:
    keeled = any(isinstance(factor, Headway) for factor in term.factors)
    return keeled and bool(sketch.coefficients[term].mean() > 0)


def _runs_away(sketch: Sketch, term: Term) -> bool:
    """Whether a joint drives itself on, and harder than in step with its speed."""
    if len(term.factors) != 1 or not isinstance(factor := term.factors[0], SignedSquare | Cube):
        return False
    own = is_state_of(factor.x, term.effect) and getattr(factor.x, "attribute", "") == "vel"
    return own and bool(sketch.coefficients[term].mean() > 0)


def would_move(screen: "Regression", sketch: Sketch) -> float:
    """Nats for each sample in which a body lay still, under more force than could have held it."""
    tracked, at = screen.tracked, screen.at.under(sketch.settings)
    resting = tracked.resting[screen.channels]
    laws = [term for term in sketch.laws if isinstance(term.effect, Push)]
    if not laws or not resting.any():
        return 0.0
    pushed = sum((screen.gains(t, at) * sketch.coefficients[t][:, None]).sum(axis=1) for t in laws)
    gravity = float(np.linalg.norm(tracked.trace.scene.model.opt.gravity))
    nats = 0.0
    for c, still, push in zip(screen.channels, resting, np.asarray(pushed), strict=True):
        name = tracked.frictions[c]
        if tracked.targets.channels[c].part == "z":
            load = push[still] / max(gravity, 1e-9)
        elif name in screen.priors:
            friction = sketch.corrections.get(name, screen.value_of(name))
            load = np.abs(push[still]) / max(friction * gravity, 1e-9)
        else:
            continue
        nats += _NATS_FOR_A_SAMPLE * float(np.clip(np.nan_to_num(load) - 1 - _SLACK, 0, 1).sum())
    return nats
