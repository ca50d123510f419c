"""What an empirical correction reads and moves, and its text in the model file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._discover.codegen.identifiers import listed, number
from unmodeled._discover.codegen.source import class_text
from unmodeled._discover.empirical.network import Network
from unmodeled._discover.empirical.states import States
from unmodeled._discover.grammar import geometry as g
from unmodeled._discover.grammar.expression import Expression, Signal
from unmodeled._discover.grammar.memories import LAG
from unmodeled._discover.grammar.structure import Effect, Port, Term
from unmodeled._discover.scoring.samples import Samples
from unmodeled._discover.vocabulary import Vocabulary
from unmodeled._discover.vocabulary.bodies import turns
from unmodeled._types import Array

_MOST_SIGNALS, _DIGITS = 28, 5
_OWN_AXES = ("x_axis", "y_axis", "axis")
_DRIVERS, _OF_A_LOG = ("input", "position", "angle", "velocity"), (1 / 16, 1 / 3)
_FAINT = 1e-3
"""A component that varies by this share of its vector's largest one is left out."""


@dataclass(frozen=True)
class NetworkLayout:
    """`seen` (signals, 4) has each signal's middle, deviation, least and greatest value."""

    signals: Sequence[Expression]
    outputs: Sequence[Term]
    seen: Array

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> "NetworkLayout | None":
        """None where there is nothing to move, or too much to read."""
        signals, outputs = [*vocabulary.readings.values()], list[Term]()
        for name in vocabulary.joints():
            _, pos, vel = vocabulary.joint(name)
            signals += [*_of_a_position(vocabulary.samples, pos), vel]
        for slot in vocabulary.slots:
            effect = slot.effect
            single = len(effect.ports) == 1 and effect.subject and not effect.subject.loops
            outputs += [Term(effect)] * bool(single and effect.kind in ("drive", "rate"))
        for names in vocabulary.roaming().values():
            for name in filter(vocabulary.in_every_scene, names):
                read, moved = _of_a_body(vocabulary, name)
                signals, outputs = [*signals, *read], [*outputs, *moved]
        inputs = [*vocabulary.inputs.values()]
        signals += inputs
        lags = [LAG(x, at=[t]) for x in inputs for t in vocabulary.samples.range(x).times(5)[1::2]]
        signals += lags * (len(signals) + len(lags) <= _MOST_SIGNALS // 2)
        signals = [x for x in signals if vocabulary.samples.range(x).span]
        if not (outputs and 0 < len(signals) <= _MOST_SIGNALS):
            return None
        values = np.vstack([vocabulary.samples.of(x) for x in signals])
        seen = [summary(values, axis=1) for summary in (np.mean, np.std, np.min, np.max)]
        return cls(signals, outputs, np.column_stack(seen))

    def values(self, samples: Samples) -> Array:
        """(signals, samples), scaled."""
        values = np.vstack([samples.of(x) for x in self.signals])
        return (values - self.seen[:, :1]) / self.seen[:, 1:2]

    def states(self, samples: Samples, count: int, rng: np.random.Generator) -> States:
        """With time constants that are spread over the length of a log."""
        plain = (not x.arguments and samples.range(x).quantity in _DRIVERS for x in self.signals)
        drivers = np.flatnonzero([count and each for each in plain])
        seconds = samples.times[1] * np.geomspace(*_OF_A_LOG, count)
        return States.drawn(drivers, samples.layout(None).intervals, seconds, rng)

    def text(self, name: str, network: Network, sizes: Array) -> str:
        """`sizes` has the unit of each output."""
        read = network.read
        signals = [x for x, kept in zip(self.signals, read, strict=True) if kept]
        seen, states, lines, codes = self.seen[read], list[str](), list[str](), ["1"]
        for x, (middle, size, *_) in zip(signals, seen, strict=True):
            code = _code(x.arguments[0] if x.head is LAG else x)
            if x.head is LAG:
                states.append(f"lag{len(states) + 1} = Hidden(0.0)")
                state = f"self.lag{len(states)}"
                lines.append(f"{state} = sim.lag({state}, {code}, {number(x.values[0], _DIGITS)})")
                code = state
            shift = f"{'+' if middle < 0 else '-'} {number(abs(middle), 7)}"
            codes.append(f"({code} {shift}) / {number(size, 7)}")
        expressions = [*signals, *(x for term in self.outputs for x in term.expressions)]
        subjects = [s for x in expressions for signal in x.signals for s in signal.subjects]
        subjects += [term.effect.subject for term in self.outputs if term.effect.subject]
        step = [f"{s.names[0]} = {s.code}" for s in dict.fromkeys(subjects)]
        step += [*lines, f"_signals = [{', '.join(codes)}]"]
        if own := network.states:
            names = [f"state{i + 1}" for i in range(len(own))]
            states += [
                f"{n} = {_table(t)}" for n, t in (("bends", own.inner), ("targets", own.outer))
            ]
            states += [f"{name} = Hidden(0.0)" for name in names]
            step += _of_states(own, names, np.cumsum(read)[own.drivers])
        step.append("_units = [1, *(np.tanh(sim.weighted(row, _signals)) for row in self.inner)]")
        for at, term in enumerate(self.outputs):
            along = f" * {_code(term.direction)}" if term.direction else ""
            value = f"sim.weighted(self.outer[{at}], _units){along}"
            step += [line.format(value=value) for line in term.effect.code]
        tables = (
            network.inner[:, np.r_[True, read, [True] * len(own)].astype(bool)],
            network.outer * sizes[:, None],
        )
        declared = [f"{n} = {_table(t)}" for n, t in zip(("inner", "outer"), tables, strict=True)]
        moved = listed([*{f"the {t.effect.noun} {t.effect.words}": 0 for t in self.outputs}])
        ranges = [
            f"{x!r} from {low:.3g} to {high:.3g} {x.unit}".strip()
            for x, (*_, low, high) in zip(signals, seen, strict=True)
            if x.head is not LAG
        ]
        paragraphs = (
            f"Empirical correction of {moved}: a network of {len(network.inner)} tanh units"
            + f" and {len(own)} hidden states" * bool(own)
            + ".",
            "No short formula forecast as well. "
            + f"The logs had {listed(ranges)}, and it is untested beyond that." * bool(ranges),
        )
        return class_text(name, paragraphs, [*declared, *states], step)


def _of_states(states: States, names: Sequence[str], places: Array) -> Iterator[str]:
    """`places` has those of its drivers among the signals."""
    yield f"_drivers = [1, {', '.join(f'_signals[{at}]' for at in places)}]"
    yield f"_states = [{', '.join(f'self.{name}' for name in names)}]"
    yield "_bends = [np.tanh(sim.weighted(row, _drivers + _states)) for row in self.bends]"
    for at, (name, seconds) in enumerate(zip(names, states.time_constants, strict=True)):
        target = f"sim.weighted(self.targets[{at}], _drivers + _bends)"
        yield f"self.{name} = sim.lag(self.{name}, {target}, {number(seconds, _DIGITS)})"
    yield "_signals += _states"


def _code(x: Expression) -> str:
    assert isinstance(x.head, Signal)
    return x.head.code


def _table(rows: Array) -> str:
    lists = (f"[{', '.join(number(weight, _DIGITS) for weight in row)}]" for row in rows)
    return f"[{', '.join(lists)}]"


def _derived(x: Expression, template: str, unit: str) -> Expression:
    """A signal that is some code of another."""
    assert isinstance(x.head, Signal)
    code = template.format(x.head.code)
    return Signal(code, code.replace("np.", ""), unit, "", x.head.subjects)()


def _of_a_position(samples: Samples, pos: Expression) -> list[Expression]:
    reach = samples.range(pos)
    if reach.quantity == "angle" and reach.span > 2 * np.pi:
        return [_derived(pos, f"np.{wave}({{}})", "") for wave in ("sin", "cos")]
    return [pos]


def _varying(samples: Samples, components: Sequence[Expression]) -> list[bool]:
    spans = np.array([samples.range(x).span for x in components])
    return [bool(span > _FAINT * spans.max()) for span in spans]


def _of_a_body(vocabulary: Vocabulary, name: str) -> tuple[list[Expression], list[Term]]:
    """One that turns is described in its own axes, as a vehicle's laws are."""
    subject, samples = vocabulary.one("body", name), vocabulary.samples
    (it,), turning = subject.names, turns(vocabulary, [name])
    axes = [vocabulary.part(subject, each) for each in _OWN_AXES] if turning else list(g.AXES)
    place = vocabulary.part(subject, "pos")
    signals = [vocabulary.part(subject, "xyz"[i]) for i in vocabulary.axes(place)]
    outputs = []
    motions = [("vel", "force", "N", "push"), *[("spin", "torque", "N*m", "turn")] * turning]
    for attribute, noun, unit, kind in motions:
        motion = vocabulary.part(subject, attribute)
        parts = [_derived(motion, f"dot({{}}, {_code(axis)})", motion.unit) for axis in axes]
        ports, code = ((Port(kind, f"{it}.name"), 1),), (f"{it}.{kind}({{value}})",)  # type: ignore[arg-type]
        effect = Effect(noun, unit, subject, ports, code, name, f"on {name}")
        for part, axis, varies in zip(parts, axes, _varying(samples, parts), strict=True):
            signals += [part] * varies
            outputs += [Term(effect, axis)] * varies
    if turning:  # The upright in its own axes says how it is tilted, and north how it is turned.
        parts = [_derived(axis, f"{{}}[{i}]", "") for i in (2, 0) for axis in axes]
        signals += [x for x, varies in zip(parts, _varying(samples, parts), strict=True) if varies]
    return signals, outputs
