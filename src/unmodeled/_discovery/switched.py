"""A search by simulation, for bodies that a few on/off inputs push about.

Such logs are short, and much of what they say lies in where the body comes to rest, which the
screen cannot see. So the engine fits a few generous laws, and then takes from the best whatever it
can do without.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._discovery.aiming import aimed, signed
from unmodeled._discovery.candidate import Candidate
from unmodeled._discovery.cloud import home_in
from unmodeled._discovery.grammar.directions import Arrow, Axis, Heading
from unmodeled._discovery.grammar.effects import Alter, Brake, Push
from unmodeled._discovery.grammar.part import Part
from unmodeled._discovery.grammar.shapes import Below, Fade, Taper
from unmodeled._discovery.grammar.signals import Blend, State, Tally
from unmodeled._discovery.grammar.spatial import Distance
from unmodeled._discovery.grammar.subjects import Bodies, One
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.judge import Judge
from unmodeled._discovery.regression import Regression
from unmodeled._discovery.track import track
from unmodeled._discovery.vocabulary.survey import Survey
from unmodeled._discovery.write_up import Verdict, written_up
from unmodeled._inference.calibrate import Setup
from unmodeled._inference.optimise import costs_at, descend, roam
from unmodeled._inference.problem import Fit

ASTRAY = 10.0
"""The squared error, in units of noise, beyond which a form is simply wrong."""
_TOPIC, _FEWEST_ROWS, _MINOR, _MOST_SITES = "switched", 6, 0.4, 2
_LOGS_TO_RULE_OUT_A_TERM, _TRIED, _NATS_OF_A_PARAMETER = 3, 120, 3.0
_STRENGTHS_OF_A_PATCH, _RADII = np.geomspace(0.15, 8, 7), 9
_BURDEN, _GRAVITY = 0.08, 9.81


def search_by_switches(
    setup: Setup, calibrated: Fit, guess: Mapping[str, float], rng: np.random.Generator
) -> Verdict | None:
    """None if no switch has moved one kind of body. `guess` has an earlier search's values."""
    replay = calibrated.problem.replay
    if not (tracked := track(replay, setup.data, {}, [])):
        return None
    survey = Survey(tracked)
    kinds = list(dict.fromkeys(map(survey.kind, survey.moving())))
    screen = Regression(tracked, range(len(survey.channels)), {}, {}, setup.budget)
    if len(kinds) != 1 or not (survey.free_inputs and survey.axes(kinds[0])):
        return None
    if screen.size < _FEWEST_ROWS:
        return None
    judge = Judge(setup, replay.program, calibrated)
    judge.survey, judge.standing = survey, {n: v for n, v in guess.items() if n in setup.freed}
    laws = _Laws(survey, screen, kinds[0])
    for family in laws.generous(judge):
        if _is_sound(judge.best):
            break
        for sketch in (laws.by_mass(family), family)[len(setup.data.scenes) < 2 :]:
            close = judge.best.laws and judge.best.fit.misfit.near.all()
            if not close and (candidate := judge.sketch_out({_TOPIC: sketch}, again=True)):
                _hear_from_afar(judge, candidate, guess, rng)
    if _TOPIC not in judge.best.sketches:
        return None
    if candidate := _burdened(judge, laws):
        _weigh(judge, replace(candidate, fit=descend(candidate.fit, iterations=8)))
    for site in laws.sites():
        if candidate := _patched(judge, laws, site, guess):
            _weigh(judge, replace(candidate, fit=home_in(candidate.fit, rng)))
    # On few logs, a law that is too generous says best how little is known.
    if len(setup.data.episodes) >= _LOGS_TO_RULE_OUT_A_TERM:
        for old in [t for t in judge.best.sketches[_TOPIC].terms if t.direction in laws.resisted]:
            _hear(judge, _without(judge.best.sketches[_TOPIC], old))
        for taper in [p for p in judge.best.sketches[_TOPIC].settings if type(p) is Taper]:
            _hear(judge, _fading(judge.best.sketches[_TOPIC], taper), handicap=1)
    return written_up(judge)


def _is_sound(candidate: Candidate) -> bool:
    return bool(candidate.laws) and candidate.fit.misfit.beyond_noise < ASTRAY


class _Laws:
    """The terms that may act on one kind of body, with first values from the screen."""

    def __init__(self, survey: Survey, screen: Regression, bodies: Bodies) -> None:
        self.survey, self.bodies, self._screen = survey, bodies, screen
        self._push, velocity = Push(bodies), Arrow(bodies, "vel")
        self._speed = State(bodies, "speed", "m/s")
        self.drag, self.dry = Term(self._push, velocity), Term(Brake(bodies), Heading(velocity))
        self.resisted = (velocity, Heading(velocity))

    def generous(self, judge: Judge) -> Iterator[Sketch]:
        """Each switch with a push of its own, and all with one push that weakens along its way."""
        at, axes = self.survey.at, self.survey.axes(self.bodies)
        pushes = self._main_pushes(axes)
        square = self.drag.with_factors([self._speed])
        alike = len({push.direction for push in pushes}) == 1
        for axis in axes if alike else ():
            place = State(self.bodies, "xyz"[axis], "m")
            for cause in self.survey.blends() or self.survey.free_inputs[:1]:
                term = Term(self._push, Axis(axis)).with_factors([cause, taper := Taper(place)])
                if term.direction == pushes[0].direction and at(place).max() > 0:
                    settings: dict[Part, tuple[float, ...]] = {taper: (1.6 * at(place).max(),)}
                    settings |= {cause: at.guesses(cause)[0]} if cause.count else {}
                    yield self._fitted([term], [self.drag, square], settings)
        screened = self._fitted(pushes, [self.drag, self.dry], {})
        if not _is_sound(judge.best) and (tried := self._aimed(judge, screened, axes)):
            yield tried
        yield screened

    def by_mass(self, sketch: Sketch) -> Sketch:
        """With drags that slow a heavy body as much as a light one."""
        mass, coefficients = State(self.bodies, "mass", "kg"), {}
        for term, value in sketch.coefficients.items():
            if term.direction == self.drag.direction:
                term, value = (
                    term.with_factors([*term.factors, mass]),
                    value / self.survey.at(mass).mean(),
                )
            coefficients[term] = value
        return Sketch(tuple(coefficients), sketch.settings, coefficients)

    def sites(self) -> list[One]:
        places = self.survey.places(self.bodies)
        return [p for p in places if isinstance(p, One) and p.what == "site"][:_MOST_SITES]

    def _pushes(self, axes: Sequence[int]) -> list[list[Term]]:
        inputs = self.survey.free_inputs
        return [[Term(self._push, Axis(axis), (each,)) for axis in axes] for each in inputs]

    def _aimed(self, judge: Judge, sketch: Sketch, axes: Sequence[int]) -> Sketch | None:
        """The sketch with other pushes, if the engine prefers some that point elsewhere."""
        table = self._pushes(axes)
        forces = np.array([[sketch.coefficients.get(t, [0.0])[0] for t in row] for row in table])
        brakes = {term: sketch.coefficients[term] for term in (self.drag, self.dry)}
        every = signed(table, np.full_like(forces, np.abs(forces).max())) | brakes
        if not (trial := judge.sketch_out({_TOPIC: Sketch(tuple(every), {}, every)}, again=True)):
            return None
        (names,) = trial.draft.names
        found = aimed(trial.fit, [[names[term][0] for term in row] for row in table], forces)
        if (np.sign(found) == np.sign(forces)).all():
            return None
        sizes = signed(table, found) | brakes
        return Sketch(tuple(sizes), {}, sizes)

    def _main_pushes(self, axes: Sequence[int]) -> list[Term]:
        table = self._pushes(axes)
        fitted = self._screen.fit([*(term for row in table for term in row), self.drag], {})
        sizes = np.abs([[fitted.coefficients[term][0] for term in row] for row in table])
        kept = sizes >= _MINOR * sizes.max(axis=1, keepdims=True)
        return [table[i][j] for i, j in np.argwhere(kept).tolist()]

    def _fitted(
        self,
        drives: Sequence[Term],
        brakes: Sequence[Term],
        settings: Mapping[Part, tuple[float, ...]],
    ) -> Sketch:
        """What resists is fitted as one drag, which is then shared out."""
        rough = self._screen.fit([*drives, self.drag], settings, iterations=0).coefficients
        speed = float(np.quantile(self.survey.at(self._speed), 0.9)) + 1e-9
        largest = max(abs(rough[term][0]) for term in drives)
        force = max(-rough[self.drag][0] * speed, 0.05 * largest) / len(brakes)
        coefficients = {term: rough[term] for term in drives}
        for term in brakes:
            power = (term != self.dry) + len(term.factors)
            coefficients[term] = np.array([-force / speed**power])
        return Sketch(tuple(coefficients), settings, coefficients)


def _hear_from_afar(
    judge: Judge, candidate: Candidate, guess: Mapping[str, float], rng: np.random.Generator
) -> None:
    fit = candidate.fit
    # A drag of the same name may have had another unit, and the screen's may be far too stiff.
    pushes = {name: value for name, value in guess.items() if not name.endswith(".drag")}
    gentle = {name: value / 8 for name, value in fit.values.items() if name.endswith(".drag")}
    starts = ({}, gentle, *((guess, pushes, pushes | gentle) if guess else ()))
    fits = [Fit.at(fit.problem, fit.problem.axis({**fit.values, **s}), fit.starts) for s in starts]
    if not (sound := [own for own in fits if not own.misfit.failed]):
        return
    fit = min(sound, key=lambda own: own.misfit.beyond_noise)
    # Another scene brings a new body's mass, and switches that the first never used.
    (names,) = candidate.draft.names
    new = [name for name in judge.setup.freed if guess and name not in guess]
    for blend in (part for part in names if type(part) is Blend and part.idle and new):
        new += names[blend][-len(blend.idle) :]
    if loose := [parameter.name in new for parameter in fit.problem.free] * bool(new):
        points = fit.point + rng.uniform(-1.2, 1.2, (_TRIED, len(loose))) * loose
        fit = Fit.at(fit.problem, points[np.argmin(costs_at(fit, points))], fit.starts)
    fit = descend(fit, iterations=6)
    if not fit.misfit.failed and not fit.misfit.near.all():
        fit = home_in(roam(fit, rng, rounds=3, reach=0.25), rng)
    _weigh(judge, replace(candidate, fit=fit))


def _weigh(judge: Judge, candidate: Candidate, handicap: float = 0) -> None:
    """The noise is known and the forms are few, so none of the judge's wariness is needed."""

    def cost(own: Candidate) -> float:
        misfit = own.fit.misfit
        squares = float((misfit.squares.sum(axis=0) / misfit.data.noise**2).sum())
        return np.inf if misfit.failed else squares / 2 + _NATS_OF_A_PARAMETER * own.complexity

    def hopeless(fit: Fit, gain: float) -> bool:
        return cost(replace(candidate, fit=fit)) - 6 * gain > to_beat + _NATS_OF_A_PARAMETER

    to_beat = cost(judge.best) - _NATS_OF_A_PARAMETER * handicap
    candidate = replace(candidate, fit=descend(candidate.fit, iterations=10, hopeless=hopeless))
    if cost(candidate) < to_beat:
        judge.best, judge.heard = candidate, [candidate]


def _patched(judge: Judge, laws: _Laws, site: One, guess: Mapping[str, float]) -> Candidate | None:
    """The best sketch, with more resistance within the best distance of a site."""
    sketch, within = judge.best.sketches[_TOPIC], Below(Distance(laws.bodies, site))
    distances = laws.survey.at(within.x)
    radii = np.linspace(distances.min(), np.quantile(distances, 0.5), 1 + _RADII)[1:]
    radii = distances.min() + (radii - distances.min()) ** 2 / (radii[-1] - distances.min() + 1e-9)
    push = max(
        abs(c[0]) for t, c in sketch.coefficients.items() if t.direction not in laws.resisted
    )
    patch = laws.dry.with_factors([within])
    more = Sketch(
        (*sketch.terms, patch),
        {**sketch.settings, within: (float(radii[0]),)},
        {**sketch.coefficients, patch: np.array([-push])},
    )
    if not (candidate := judge.sketch_out({_TOPIC: more}, judge.corrections)):
        return None
    fit, (names,) = candidate.fit, candidate.draft.names
    points = np.array(
        [
            fit.problem.axis({**fit.values, names[within][0]: radius, names[patch][0]: push * size})
            for radius in radii
            for size in _STRENGTHS_OF_A_PATCH
        ]
    )
    points = np.vstack([points, fit.problem.axis({**fit.values, **guess})])
    best = points[np.argmin(costs_at(fit, points))]
    return replace(candidate, fit=Fit.at(fit.problem, best, fit.starts))


def _hear(judge: Judge, sketch: Sketch, handicap: float = 0) -> None:
    if candidate := judge.sketch_out({_TOPIC: sketch}, judge.corrections):
        _weigh(judge, candidate, handicap)


def _burdened(judge: Judge, laws: _Laws) -> Candidate | None:
    """What a switch brings into play may have a mass too, and each about the same."""
    sketch, values = judge.best.sketches[_TOPIC], judge.corrections
    masses = [name for name in values if name.endswith(".mass")]
    for term, strength in sketch.coefficients.items() if masses else ():
        for blend in (part for part in term.factors if type(part) is Blend):
            mass = _BURDEN * min(values[name] for name in masses)
            heavier = Alter(laws.bodies, "body.{}.mass", masses[0], "kg")
            load = Term(heavier, None, (Tally(blend.inputs, blend.idle),))
            # Each push makes up for its own weight, at about half of its full strength.
            extra = 2 * mass * _GRAVITY / abs(strength[0])
            shares = tuple((share + extra) / (1 + extra) for share in sketch.settings[blend])
            sizes = {**sketch.coefficients, term: (1 + extra) * strength, load: np.array([mass])}
            more = Sketch(tuple(sizes), {**sketch.settings, blend: shares}, sizes)
            return judge.sketch_out({_TOPIC: more}, values)
    return None


def _without(sketch: Sketch, old: Term) -> Sketch:
    terms = tuple(term for term in sketch.terms if term != old)
    settings = {part: sketch.settings[part] for term in terms for part in term.tunable}
    return Sketch(terms, settings, {term: sketch.coefficients[term] for term in terms})


def _fading(sketch: Sketch, taper: Taper) -> Sketch:
    fade = Fade(taper.x)
    coefficients = {t.swapping(taper, fade): value for t, value in sketch.coefficients.items()}
    settings = {part: value for part, value in sketch.settings.items() if part != taper}
    settings[fade] = (0.6 * sketch.settings[taper][0],)
    return Sketch(tuple(coefficients), settings, coefficients)
