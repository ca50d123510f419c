"""Learning friction by making the arm's pushes again, in many draws.

A log of what falls after a push begins in mid-fall, from a few noisy rows. Just before the push,
every thing had long been seen at rest, and what the push itself does says most of all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from unmodeled._agent.results import Residual
from unmodeled._agent.state import outlook
from unmodeled._discover.words import class_name, literal, number, prose
from unmodeled._estimate.belief import Belief, Estimate, Hypothesis
from unmodeled._physics.engine_parameters import engine_parameters
from unmodeled._physics.program import FORMAT, Program
from unmodeled._planning.skills.drafts import WAIT
from unmodeled._robot.calls import Call
from unmodeled._task.experience import Episode
from unmodeled._task.features import Features
from unmodeled._task.level import Level, compiled
from unmodeled._types import Array

Push = tuple[Episode, Call, Episode]
"""An episode up to a push, the push, and the whole episode."""

_RANGE, _TRIED, _KEPT, _WIDENING = (0.03, 1.5), 80, 12, 1.2
_SECONDS_WATCHED, _KNEE, _MOST_PUSHES = 1.5, 3.0, 3
_CLASS = '''

class {title}(Mechanism):
    """The friction of each {kind} is not the {old:g} that the scene says."""

    friction = Param({new}, low=0, unit="1")

    def step(self, sim):
        sim.set_parameter({name}, self.friction)
'''


def frictions(level: Level) -> dict[str, float]:
    """The scene's friction for each kind of thing."""
    assert level.bare_scene
    table = engine_parameters(scene := compiled(level.bare_scene))
    apart = {member for known in table.values() for member in known.members}
    return {
        name: known.prior.value
        for name, known in table.items()
        if name.endswith(".friction") and name not in apart and scene.moving[known.body]
    }


def reenact(
    pushes: Sequence[Push], rng: np.random.Generator, *, rough: bool = False
) -> tuple[dict[str, Array], tuple[Residual, ...]]:
    """The frictions of the draws that come closest, and what the best of them leaves."""
    pushes, names = pushes[-_MOST_PUSHES:], list(frictions(pushes[-1][0].level))
    low, high = np.tile(np.log(_RANGE)[:, None, None], (1, len(names), 1))
    for _ in range(1 if rough else 2):
        shares = rng.permuted(np.tile(np.linspace(0, 1, _TRIED), (len(names), 1)), axis=1)
        logs = low + (high - low) * shares
        errors = [
            _errors(push, dict(zip(names, np.exp(logs), strict=True)), rng) for push in pushes
        ]
        costs = sum(np.nansum(np.log1p((table / _KNEE) ** 2), axis=(0, 1)) for table in errors)
        kept = logs[:, np.argsort(costs, kind="stable")[:_KEPT]]
        middle, reach = np.median(kept, axis=1, keepdims=True), np.ptp(kept, axis=1, keepdims=True)
        low, high = middle - _WIDENING * reach / 2, middle + _WIDENING * reach / 2
    found = []
    for (past, _, whole), table in zip(pushes, errors, strict=True):
        sigmas = np.sqrt(np.mean(np.nan_to_num(table) ** 2, axis=1))
        best = sigmas[:, sigmas.max(axis=0).argmin()]
        channel = Features(past.level).names[int(best.argmax())]
        found.append(Residual(whole.log.name, past.level.name, channel, float(best.max())))
    return dict(zip(names, np.exp(kept), strict=True)), tuple(found)


def _errors(push: Push, values: Mapping[str, Array], rng: np.random.Generator) -> Array:
    """(features, rows, draws), in units of noise."""
    past, call, whole = push
    level, features, row = past.level, Features(past.level), past.last.row
    own = {name: drawn for name, drawn in values.items() if name in frictions(level)}
    bare = Hypothesis(Program.from_source(), 1.0, level.stepping, {}, {}, _TRIED)
    draws = outlook(past, Belief((bare,), level.bare_channels, {}), _TRIED, rng)
    draws = replace(draws, groups=(replace(draws.groups[0], values=own),))
    waits = [Call(WAIT, (), (_SECONDS_WATCHED,))] * any(o.skill == WAIT for o in level.offers)
    made = draws.in_every_draw([call, *waits], sketch=False)
    later = (e.row for e in whole.events if e.kind == "start" and not e.subject.startswith(WAIT))
    end = min([*(at for at in later if at > row), whole.last.row])
    seen = features.of(whole.log.channels, whole.log.values[row : end + 1].T)
    rows = np.minimum(np.arange(seen.shape[1])[:, None], made.steps)
    paths = features.of(made.channels, made.values)[:, rows, np.arange(_TRIED)]
    return np.nan_to_num(paths - seen[..., None], nan=1e3)


def estimates(draws: Mapping[str, Array], level: Level) -> dict[str, Estimate]:
    found = {}
    for name, scene in frictions(level).items():
        median, lo, hi = np.quantile(draws[name], [0.5, 0.05, 0.95]).tolist()
        found[name] = Estimate(median, lo, hi, "", (hi / lo) ** 2 < _RANGE[1] / _RANGE[0], scene)
    return found


def source(found: Mapping[str, Estimate]) -> str:
    """A model file that sets each friction whose interval leaves out the scene's value."""
    classes = [
        _CLASS.format(
            title=class_name(kind := name.split(".")[1], "friction"),
            kind=prose(kind),
            old=own.scene,
            new=number(own.median),
            name=literal(name),
        )
        for name, own in found.items()
        if own.identified and not own.lo <= (own.scene or 0) <= own.hi
    ]
    heading = '"""The physics that the scene was missing."""\n\n'
    heading += f"from unmodeled import Mechanism, Param\n\nFORMAT = {FORMAT}\n"
    return "".join([heading, *classes]) if classes else ""
