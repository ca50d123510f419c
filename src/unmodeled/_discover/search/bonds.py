"""Bonds that form and break: first when two bodies move as one, and then what tells those times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations_with_replacement, product
from typing import TYPE_CHECKING

import mujoco
import numpy as np

from unmodeled._discover.grammar import geometry as g
from unmodeled._discover.grammar.expression import Expression, Signal, Subject
from unmodeled._discover.grammar.memories import LAG, LATCH, TOTAL
from unmodeled._discover.grammar.shapes import ABOVE, BELOW, PRODUCT, REVERSED
from unmodeled._discover.grammar.structure import Effect, Port, Structure, Term, price
from unmodeled._discover.scoring.samples import Samples
from unmodeled._discover.vocabulary import Vocabulary
from unmodeled._physics.faces import SIDES
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._discover.search.candidate import Candidate

Gates = tuple[Expression, ...]
# Bodies are together below this share of their usual speed. One row counts for so much at most.
_TOGETHER, _MOST_OF_A_ROW = 0.12, 4.0
_LEAST_SUPPORT, _FAR, _MOST_TRIED, _LEVELS = 10.0, 0.2, 4, 60
_OF_ITS_WEIGHT = (0.1, 1.0)


@dataclass(frozen=True, eq=False)
class _Pair:
    """`support` is how much each sample speaks for a bond. `near` stands in for `touching`."""

    subject: Subject
    samples: Samples
    support: Array
    touching: Expression
    near: Array

    def terms(self, on: Gates, off: Gates) -> list[Term]:
        a, b = self.subject.names
        return [
            Term(
                Effect(
                    noun,
                    "",
                    self.subject,
                    ((Port("weld", "None"), 1),),
                    (f"sim.{verb}({a}, {b}, where={{value}})",),
                    a,
                    f"between {self.subject.words}",
                    price=1,
                ),
                None,
                gates,
                held=True,
            )
            for noun, verb, gates in (("bond", "weld", on), ("release", "release", off))
            if gates
        ]

    def values(self, x: Expression) -> Array:
        self.samples.assume(self.touching, self.near)
        return self.samples.on(self.subject, x)[0]

    def score(self, on: Gates, off: Gates) -> float:
        rows = np.arange(len(self.near))
        formed, broken = (
            np.all([self.values(x) > 0.5 for x in gates], axis=0) & bool(gates)
            for gates in (on, off)
        )
        begins = self.samples.layout(self.subject).intervals == 0
        last_on, last_off = (
            np.maximum.accumulate(np.where(each, rows, -1))
            for each in (formed, broken | (begins & ~formed))
        )
        return float(self.support[last_on > last_off].sum()) - price(self.terms(on, off))

    def gates(self, x: Expression, *forms: object) -> Iterator[list[Expression]]:
        """For each form, the signal's gates from its lowest level to its highest."""
        seen = np.unique(np.quantile(self.values(x), np.linspace(0, 1, _LEVELS)))
        levels = (seen[1:] + seen[:-1]) / 2
        return ([form(x, at=[level]) for level in levels] for form in forms if len(levels))  # type: ignore[operator]


def _best(
    pair: _Pair, families: Sequence[Sequence[tuple[Gates, Gates]]]
) -> tuple[float, Gates, Gates]:
    """Of thresholds that score alike, the middle one."""
    found: list[tuple[float, Gates, Gates]] = []
    for family in families:
        scores = np.array([pair.score(*each) for each in family])
        (ties,) = np.nonzero(scores > scores.max() - 0.5)
        on, off = family[ties[len(ties) // 2]]
        found.append((float(scores.max()), on, off))
    return max(found, key=lambda each: each[0])


def _conditions(
    pair: _Pair,
    gaps: Sequence[Expression],
    signals: Sequence[Expression],
    motions: Sequence[Expression] = (),
) -> tuple[float, Gates, Gates]:
    """The bodies' `motions` may break a bond. For forming one, they would mistake its effect."""
    ways = [[pair.touching], *(each for gap in gaps for each in pair.gates(gap, BELOW))]
    switches = [each for x in signals for each in pair.gates(x, ABOVE, BELOW)]
    latches = [each for x in signals for each in pair.gates(x, LATCH)]
    breaks = [*switches, *latches, *(each for x in motions for each in pair.gates(x, ABOVE, BELOW))]
    best: tuple[float, Gates, Gates] = (-np.inf, (pair.touching,), ())
    for _ in range(2):
        _, on, off = best
        _, on, off = best = _best(
            pair,
            [[(on, ())], *([(on, (gate,)) for gate in each] for each in breaks)],
        )
        _, (way,), off = best = _best(pair, [[((way,), off) for way in each] for each in ways])
        _, on, off = best = _best(
            pair,
            [
                [((way,), off)],
                *([((way, gate), off) for gate in each] for each in (*switches, *latches)),
            ],
        )
        timers = [TOTAL(x) for x in dict.fromkeys([way, reduce(PRODUCT, on)])]
        cures = (
            [((*on[:kept], cured), off) for cured in each]
            for timer in timers
            for each in pair.gates(timer, ABOVE)
            for kept in {1, len(on)}
        )
        best = _best(pair, [[(on, off)], *cures])
    return best


def _gaps(now: "Candidate", subject: Subject, samples: Samples) -> Array:
    """Between the nearest geoms of each pair of bodies."""
    found, layout = [], samples.layout(subject)
    for section, path, pairs in zip(
        samples.observer.sections, now.fit.paths, layout.objects, strict=True
    ):
        model = section.system.scene.model
        data, gaps = mujoco.MjData(model), np.full((len(pairs), len(path)), _FAR)
        geoms = [
            list(
                product(*(np.flatnonzero(model.geom_bodyid == model.body(b.name).id) for b in own))
            )
            for own in pairs
        ]
        for row, state in enumerate(path if pairs else ()):
            data.qpos = state[: model.nq]
            mujoco.mj_kinematics(model, data)
            for i, own in enumerate(geoms):
                gaps[i, row] = min(
                    (mujoco.mj_geomDistance(model, data, a, b, _FAR, None) for a, b in own),
                    default=_FAR,
                )
        found.append(gaps.ravel())
    samples.observer.budget.spend(2e-5 * len(layout.rows))
    return np.concatenate(found)


def _pair(now: "Candidate", subject: Subject, samples: Samples) -> _Pair | None:
    """None if its bodies are never together while something unknown acts on them."""
    (a, b), layout = subject.names, samples.layout(subject)
    if not len(layout.rows):
        return None
    pos, vel, spin = (
        [samples.of(Vocabulary.part(subject, name, i))[:, 0] for i in (0, 1)]
        for name in ("pos", "vel", "spin")
    )
    slip = np.linalg.norm(vel[1] - vel[0] - np.cross(spin[0], pos[1] - pos[0], axis=0), axis=0)
    usual = np.quantile(np.linalg.norm(vel, axis=1).max(axis=0), 0.9) + 1e-9
    against = np.clip((slip / (_TOGETHER * usual)) ** 2 - 1, 0, _MOST_OF_A_ROW)
    forced = (now.fit.smoother.disturbances**2).sum(axis=1)[layout.rows]
    backing = np.minimum(0.05 + 2 * forced / (forced.mean() + 1e-300), _MOST_OF_A_ROW) * (
        against == 0
    )
    if backing.sum() < _LEAST_SUPPORT:
        return None
    data = now.setup.data
    noise = max(
        (sd for c, sd in zip(data.measured, data.noise, strict=True) if c.unit == "m"), default=1e-3
    )
    gaps = _gaps(now, subject, samples)
    touching = Signal(f"{a}.touching({b})", f"touching({a}, {b})", subjects=(subject,), price=0)()
    near = gaps < 3 * noise + slip * layout.intervals / 2
    return _Pair(subject, samples, np.where(gaps < _FAR, backing, 0) - against, touching, near)


def _lags(inputs: Sequence[Expression], samples: Samples) -> Iterator[Expression]:
    """Longer than a row and well short of a log, as a vacuum takes to build up and to fade."""
    for x in inputs:
        _, quick, slow, *_ = samples.range(x).times(5)
        yield from (LAG(x, at=[seconds]) for seconds in (quick, slow))


def _motions(subject: Subject) -> Iterator[Expression]:
    for index in (0, 1):
        yield Vocabulary.part(subject, "speed", index)
        yield from (g.ALONG(Vocabulary.part(subject, "vel", index), axis) for axis in g.AXES)


def bonds(now: "Candidate") -> Iterator[Structure]:
    """The present structure, with the bonds that best fit the times when bodies moved as one."""
    vocabulary, structure = now.vocabulary, now.structure
    samples, kinds = Samples(now.fit, smoothed=True), vocabulary.moving_bodies
    found = []
    for a, b in (*combinations_with_replacement(kinds, 2), *product(kinds, vocabulary.fixed_kinds)):
        if not vocabulary.may_part(a, b) or not (
            pair := _pair(now, subject := vocabulary.pairs(a, b), samples)
        ):
            continue
        first, second = subject.names
        gaps = [g.distance(*(Vocabulary.part(subject, "pos", i, price=1) for i in (0, 1)))]
        gaps += [
            Signal(
                f'np.minimum({first}.face("{side}").gap({second}), {_FAR})',
                f"gap({first}{side}, {second})",
                "m",
                subjects=(subject,),
                price=3,
            )()
            for side in SIDES
        ]
        signals = [
            *vocabulary.given[:-1],
            *vocabulary.owned(subject, kinds[a]),
            *vocabulary.owned(subject, kinds.get(b, ()), 1),
        ]
        # Bodies part slowly after a prompt release too, so only a fit can tell if there is a lag.
        lagged = [*_lags(vocabulary.free_inputs, samples)]
        late, *gates = _conditions(pair, gaps, lagged) if lagged else (0.0, (), ())
        score, on, off = _conditions(pair, gaps, signals, motions := [*_motions(subject)])
        touch = (pair.touching, *on[1:])
        for own in dict.fromkeys(
            [(on, off), (touch, off), (touch[:1], ())] * (score > _LEAST_SUPPORT / 2)
        ):
            found.append((pair.score(*own), pair.terms(*own)))
        if (at_once := pair.score(touch[:1], ())) > _LEAST_SUPPORT / 2:
            # No row shows a cure that is shorter than a row, but it sets how deep they meet.
            cured = ABOVE(TOTAL(pair.touching), at=[samples.times[0] / 2])
            found.append((at_once, pair.terms((cured,), ())))
        if score > _LEAST_SUPPORT / 2 and any(gate.reads("velocity") for gate in off):
            # What has broken may never hold again. Few rows show that, so a fit decides.
            either = (x for motion in motions for x in (motion, REVERSED(motion)))
            latches = (each for x in either for each in pair.gates(x, LATCH))
            best, *lasting = _best(pair, [[(touch, (gate,)) for gate in each] for each in latches])
            found.append((best + _LEAST_SUPPORT, pair.terms(*lasting)))
        if late > (least := max(score, _LEAST_SUPPORT / 2)):
            found.append((least, pair.terms(*gates)))
        backed = pair.support[pair.near].clip(0).sum() / 2
        if backed > max(_LEAST_SUPPORT, pair.score((pair.touching,), ()), score / 2) and b in kinds:
            tension = Signal(
                f"sim.tension({first}, {second})", "tension", "N", subjects=(subject,)
            )()
            weight = 9.81 * float(samples.of(Vocabulary.part(subject, "mass", 1)).mean())
            found += [
                (backed, pair.terms((pair.touching,), (ABOVE(tension, at=[share * weight]),)))
                for share in _OF_ITS_WEIGHT
            ]
    for _, terms in sorted(found, key=lambda each: -each[0])[:_MOST_TRIED]:
        kept = {
            t: value
            for t, value in structure.coefficients.items()
            if not t.is_event or t.effect.subject != terms[0].effect.subject
        }
        yield replace(structure, coefficients=kept | dict.fromkeys(terms, 1.0))
