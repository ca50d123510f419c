"""The trial that should teach most for its steps: by coverage, and by the draws' disagreement."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from unmodeled._arm.calls import Call
from unmodeled._planning.skills.beam import Beam, Scores
from unmodeled._planning.skills.belief_state import BeliefState
from unmodeled._planning.skills.facts import STRIDE, Fact, Facts
from unmodeled._planning.skills.landmarks import Landmarks
from unmodeled._planning.skills.progress import thinned
from unmodeled._planning.skills.samplers import WAIT, clipped
from unmodeled._planning.skills.variation import Plan, Variation, calls_of
from unmodeled._task.rollouts import Rollouts
from unmodeled._types import Array

Coverage = Counter[tuple[str, str]]
"""The rows for which each fact about the state has held beside each fact about the inputs."""
_FOR_STRAYING, _LOST, _MOST_WORK = 0.5, 1e4, 1.25
_OF_NAMESAKES = 4.0
"""How much more a fixture counts while the switch of the same name is on."""
_OF_AN_EVENT = 0.3
"""Along an outline. It is little, or what is known to happen would crowd out what is not."""
_ROUNDS, _CHILDREN, _FINALISTS, _DRAWS = 5, 80, 10, 8
_STEPS_OF_A_TRIAL, _FOR_A_NAT, _SECONDS_TO_SEE = 0.06, 0.15, 2.5
"""What a trial costs beyond its own steps, as a share of the budget. What a nat is worth."""


class Trial(NamedTuple):
    """`novelty` is the weight of what it newly covers, and `situation` the chief part of that."""

    calls: tuple[Call, ...]
    novelty: float
    situation: str
    steps: int
    nats: float

    @property
    def is_novel(self) -> bool:
        """Whether it was chosen more for what it covers than for what the draws disagree on."""
        return self.novelty > _FOR_A_NAT * self.nats


def situations(
    facts: Facts, values: Mapping[str, Array], touched: Array
) -> tuple[list[Fact], list[Fact], Array]:
    """The facts of state and inputs, and the rows (n, state, inputs) in which each pair holds."""
    values, touched = {name: own[::STRIDE] for name, own in values.items()}, touched[:, ::STRIDE]
    live = np.isfinite(next(iter(values.values())))
    inputs = [Fact("", 0.5, live), *facts.inputs(values)]
    merged = {"": Fact("", 3.0, live)} | {
        f.name: f._replace(weight=f.weight / 8) for f in inputs[1:]
    }
    for kind in (facts.changes, facts.places, facts.ground, facts.faces):
        for fact in kind(values, touched):
            holds = fact.holds | (merged[fact.name].holds if fact.name in merged else False)
            merged[fact.name] = fact._replace(holds=holds)
    state = [*merged.values()]
    tables = (
        np.array([fact.holds & live for fact in own], np.float32).T for own in (state, inputs)
    )
    return state, inputs, STRIDE * (next(tables).mT @ next(tables))


def covered(facts: Facts, values: Mapping[str, Array], touched: Array) -> Coverage:
    """By one episode, whose channels are (rows, 1)."""
    state, inputs, (rows,) = situations(facts, values, touched)
    pairs = zip(*np.nonzero(rows), strict=True)
    return Counter({(state[i].name, inputs[j].name): int(rows[i, j]) for i, j in pairs})


def find_experiment(
    belief: BeliefState,
    variation: Variation,
    coverage: Coverage,
    budget: int,
    leads: Sequence[Sequence[Call]] = (),
) -> Trial:
    """`budget` is the run's, in steps. Some trials go on from `leads`, which get part way."""
    first = {name: own[0] for name, own in belief.past.columns.items()}
    facts = Facts(belief.level, first, variation.sampler.changes)
    landmarks = Landmarks(belief.level)
    overhead, found = _STEPS_OF_A_TRIAL * min(budget, 3000), dict[Plan, tuple[float, str, int]]()

    def judged(rollouts: Rollouts, plans: Sequence[Plan], firsts: Array, _: Array) -> Scores:
        values = {c.name: own for c, own in zip(rollouts.channels, rollouts.values, strict=True)}
        state, inputs, rows = situations(facts, values, rollouts.touched)
        seen = np.array([[coverage[a.name, b.name] for b in inputs] for a in state])
        weights = np.outer([fact.weight for fact in state], [fact.weight for fact in inputs])
        about = [np.array([fact.about for fact in own]) for own in (state, inputs)]
        weights[(about[0][:, None] == about[1]) & (about[1] != "")] *= _OF_NAMESAKES
        weights[0, 0] = 0
        weights[:, 0] *= 1 + (len(inputs) == 1)
        enough = np.array([fact.rows for fact in state])[:, None]
        gains = weights * np.exp(-seen / enough) * -np.expm1(-rows / enough)
        made: list[frozenset[str]] = []
        for plan, own, steps in zip(plans, gains, rollouts.steps.tolist(), strict=True):
            i, j = np.unravel_index(own.argmax(), own.shape)
            chief = " and ".join(dict.fromkeys(filter(None, (state[i].name, inputs[j].name))))
            found[plan] = float(own.sum()), chief, steps
            made.append(frozenset(state[i].name for i in np.flatnonzero(rows[len(made), :, 0])))
        strayed = np.atleast_2d(landmarks.off_the_ground(values)).any(axis=0)
        scores = (gains.sum(axis=(1, 2)) + 0.01) / (rollouts.steps + overhead) * overhead
        scores *= np.where(strayed, _FOR_STRAYING, 1)
        failed = [bool(why) for why in rollouts.failures]
        events = facts.event(thinned(rollouts, firsts)[0])
        kinds = [found[plan][1] for plan in plans]
        return Scores(np.where(failed, -np.inf, scores), made, kinds, events)

    offer = variation.sampler.offers.get((WAIT, ()))
    tail = (clipped(offer, [_SECONDS_TO_SEE]),) if offer else ()
    beam = Beam(belief, variation, judged, tail, whole=True)
    stems = [variation.options_in(calls) for calls in leads] * _CHILDREN
    further = [variation.extended(stem, variation.sampler.choice([1, 2, 2])) for stem in stems]
    beam.follow(_CHILDREN * 3 // 4, _OF_AN_EVENT)
    for round_ in range(_ROUNDS):
        seeds = further * (not round_)
        beam.grow(
            len(seeds) + _CHILDREN * (beam.work < _MOST_WORK or round_ < 2 * bool(leads)), seeds
        )
    nodes = beam.nodes[: _FINALISTS // 2] + beam.nodes[_FINALISTS // 2 :: 4]
    plans = [node.plan for node in nodes[:_FINALISTS]] or [*found][:1]
    trials = [(*calls_of(plan), *tail) for plan in plans]
    nats = _information(belief, trials)
    gains, _, steps = zip(*(found[plan] for plan in plans), strict=True)
    at = int(np.argmax((np.array(gains) + _FOR_A_NAT * nats) / (np.array(steps) + overhead)))
    return Trial(trials[at], *found[plans[at]], float(nats[at]))


def _information(belief: BeliefState, trials: Sequence[Sequence[Call]]) -> Array:
    """In nats, as if the draws' paths were Gaussian. Doubt of where things start earns nothing."""
    draws = belief.some(_DRAWS)
    rollouts = belief.from_one_state().roll_out(trials, draws)
    paths = belief.features.of(rollouts.channels, rollouts.values)[: len(belief.features.plain)]
    paths[belief.features.handled(rollouts.touched)[: len(paths)]] = np.nan
    paths = paths.reshape(-1, len(trials), len(draws))
    spread = np.nan_to_num(paths - paths.mean(axis=2, keepdims=True)).clip(-_LOST, _LOST)
    spread = spread.transpose(1, 2, 0)
    variances = np.linalg.eigvalsh(spread @ spread.mT / len(draws)).clip(0)
    failed = np.reshape([bool(why) for why in rollouts.failures], (len(trials), -1)).mean(axis=1)
    return np.log1p(variances).sum(axis=1) / 2 * (1 - failed) - failed / _FOR_A_NAT
