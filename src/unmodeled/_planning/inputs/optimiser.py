"""The search for inputs that meet an aim: widely under one draw, then carefully under many."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from unmodeled._estimate.budget import Budget
from unmodeled._planning.chance.ensemble import Ensemble, first
from unmodeled._planning.chance.objective import Aim
from unmodeled._planning.inputs.evolve import evolve
from unmodeled._planning.inputs.schedules import Schedule, Schedules
from unmodeled._types import Array

SEARCH_DRAWS = 32
# Between plans that are as good, prefer the one that moves the inputs less.
_COST_OF_TRAVEL = 0.003
_AS_GOOD = 0.02
# Going where the model was not tested costs at most about all the room that a plan can have.
_COST_OF_EXCESS, _STEEPLY = 0.45, 10.0


@dataclass(frozen=True)
class _Stage:
    """A stage may spend `work` for each input that can move, up to two, in `rounds` or fewer."""

    name: str
    until: float
    draws: int
    work: float
    rounds: int
    least_brood: int
    most_brood: int


_STAGES = (
    _Stage("searching for inputs", 0.5, 1, 1.6, 40, 40, 384),
    _Stage("making the plan robust", 0.8, 8, 1.3, 15, 12, 96),
)
_FEWEST_ROUNDS, _FINALISTS, _STARTS = 4, 3, 3


def choose_inputs(
    aim: Aim,
    space: Schedules,
    futures: Sequence[Ensemble],
    rng: np.random.Generator,
    budget: Budget,
) -> Schedule:
    if not space.movable.any():
        return space.schedule(np.zeros(space.size))
    channels, horizon = list(aim.channels.values()), space.horizon
    trials = [space.schedule(genes) for genes in space.seeds(32, rng)]
    aim = aim.scaled_to(next(first(futures, 1)[0].run(trials, channels)))
    strays = [np.zeros((1, 1, len(some))) for some in futures]

    def scores(genes: Array, draws: int) -> Array:
        schedules, parts = [space.schedule(each) for each in genes], []
        for some, own in zip(first(futures, draws), strays, strict=False):
            runs = (seen + own[:, :, None, : len(some)] for seen in some.run(schedules, channels))
            parts.append(np.concatenate([aim.score(seen) for seen in runs]))
            budget.spend(some.work(horizon, len(some) * len(genes)))
        travel = np.array([space.travel(schedule) for schedule in schedules])
        found = np.hstack(parts).mean(axis=1) - _COST_OF_TRAVEL * travel
        if (good := found > -1).any():
            beyond = futures[0].excess(list(compress(schedules, good))).values()
            found[good] -= _COST_OF_EXCESS * np.tanh(_STEEPLY * sum(beyond))
            budget.spend(futures[0].work(horizon, int(good.sum())))
        return found

    genes = np.zeros((0, space.size))
    for stage in _STAGES:
        work = stage.work * min(space.movable.sum(), 2)
        overhead = futures[0].work(horizon, 0)
        each = futures[0].work(horizon, stage.draws) - overhead
        affordable = (work / stage.rounds - overhead) / each if each else np.inf
        brood = int(np.clip(affordable, stage.least_brood, stage.most_brood))
        rounds = int(np.clip(work / (overhead + brood * each), _FEWEST_ROUNDS, stage.rounds))
        budget.begin(stage.name, stage.until, (rounds + 3) * (overhead + brood * each))
        score = partial(scores, draws=stage.draws)
        search = partial(evolve, score, rng=rng, brood=brood, rounds=rounds, patience=4)
        if len(genes):
            strays = [some.strays(space.schedule(genes[0]), channels) for some in futures]
            genes = search(genes)
            continue
        # A search that settles just short of the aim is in the wrong valley, and starts afresh.
        for _ in range(_STARTS):
            genes = np.vstack([found := search(space.seeds(4 * brood, rng)), genes])
            if score(found[:1])[0] > -0.5:
                break
    plain = simplified(genes[0], space, partial(scores, draws=2))
    finalists = np.vstack([plain, genes[:_FINALISTS]])
    final = scores(finalists, SEARCH_DRAWS)
    return space.schedule(plain if final[0] > final.max() - _AS_GOOD else finalists[final.argmax()])


def simplified(genes: Array, space: Schedules, score: Callable[[Array], Array]) -> Array:
    """The plan, less the wiggles that a random search leaves and that do next to nothing."""
    enough = score(genes[None])[0] - _AS_GOOD / 2
    for _ in range(space.segments):
        options = [g for g in space.simpler(genes) if space.intricacy(g) < space.intricacy(genes)]
        scores = score(np.array(options)) if options else np.zeros(0)
        if not (scores > enough).any():
            break
        genes = min(compress(options, scores > enough), key=space.intricacy)
    return genes
