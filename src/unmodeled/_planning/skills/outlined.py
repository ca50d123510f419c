"""Planning by a level's outline, a part at a time, each from where the last would leave things."""

from collections.abc import Sequence

import numpy as np

from unmodeled._planning.skills.anchors import Anchors
from unmodeled._planning.skills.drafts import WAIT, Draft, Drafter
from unmodeled._planning.skills.evolve import Objective, Round, Search
from unmodeled._planning.skills.outlook import Outlook
from unmodeled._robot.calls import Call
from unmodeled._robot.cell import STEP
from unmodeled._task.conditions import Beyond
from unmodeled._task.level import Cue
from unmodeled._task.rehearsal import Rehearsal
from unmodeled._types import Array

_ROAM = Round(60, 1, 10, scale=0.2, fresh=0.25, restructure=0.3)
_MOST_ROUNDS, _STALE = 5, 0.15
_REFINE = Round(10, 6, 3, scale=0.1, jitter=0.015), Round(6, 10, 1, scale=0.05, jitter=0.015)
_WAITS_CHANGED = (-0.3, 0.3, 0.6, 1.2), (-0.25, 0.25)
_HELD, _CENTRAL, _BROKEN, _WELD, _FAILURE = 1.0, 0.5, 4.0, 2.0, 8.0
_COST_OF_A_STEP, _WORTH_DOING, _EXCESS = 0.005, 0.3, 1.0
# Arguments are varied as if their ranges were at most this wide.
_SIZES = {"m": 0.1, "rad": 0.8, "s": 5.0}


class PartDrafter(Drafter):
    """Drafts that keep to one part of an outline."""

    def __init__(self, outlook: Outlook, part: Sequence[Cue], rng: np.random.Generator) -> None:
        super().__init__(outlook.past, len(part), rng)
        hand = outlook.past.last.hand
        self._part, self._held = part, hand.held if hand else ""
        self._anchors = Anchors(outlook.past.level, outlook.poses, rng)
        for i, offer in enumerate(self.offers):
            for k, argument in enumerate(offer.arguments):
                span = max(argument.high - argument.low, _SIZES[argument.unit])
                self._reach[i, k] = _SIZES[argument.unit] / span

    def random(self) -> Draft:
        return self._redrawn([], range(len(self._part)))

    def varied(self, draft: Draft, scale: float, restructure: float) -> Draft:
        rng, shape = self._rng, draft.shares.shape
        if rng.random() < restructure:
            first = int(rng.integers(len(self._part)))
            return self._redrawn(self.calls(draft), range(first, first + int(rng.integers(1, 6))))
        steps = rng.normal(0, scale * np.exp(rng.normal(0, 0.7)), shape)
        return self.shaken(draft, steps * (rng.random(shape) < 0.4))

    def paced(self, draft: Draft, seconds: float) -> list[Draft]:
        """With every wait this much longer, if it has any."""
        waits = np.isin(draft.offers, self._wait)[:, None]
        spans = (self._high - self._low)[self._wait[:1], 0] if waits.any() else ()
        return [Draft(draft.offers, (draft.shares + waits * seconds / s).clip(0, 1)) for s in spans]

    def _redrawn(self, old: Sequence[Call], places: range) -> Draft:
        calls: list[Call] = []
        held = self._held
        for at, cue in enumerate(self._part):
            if at in places:
                offers = [o for o in self.offers if o.skill == cue.skill]
                offers = [o for o in offers if not cue.objects or o.objects[0] in cue.objects]
                calls.append(
                    self._anchors.call(offers[self._rng.integers(len(offers))], held, calls)
                )
            else:
                calls.append(old[at])
            held = {"pick": "".join(calls[-1].objects), "place": ""}.get(cue.skill, held)
        draft = self.read(calls)
        if calls[-1].skill == WAIT:
            draft.shares[-1] = np.maximum(draft.shares[-1], self._rng.uniform(0.6, 1))
        return draft


def follow_outline(outlook: Outlook, rng: np.random.Generator) -> tuple[Call, ...]:
    """A part that would bring the goal no nearer is left out."""
    needed, calls = _tidying(outlook), list[Call]()
    for at, part in enumerate((*needed, *outlook.past.level.outline)):
        drafter, idle = PartDrafter(outlook, part, rng), outlook.in_every_draw(_IDLE)
        search = Search(outlook, drafter, progress := _progress(outlook, idle), rng)
        before = float(progress(idle, outlook.count)[0])
        if idle.margin.min() > 0 and at >= len(needed):
            break
        best = -np.inf
        for _ in range(_MOST_ROUNDS):
            search.run(_ROAM)
            if before + _WORTH_DOING < search.scores[2] < best + _STALE:
                break
            best = search.scores[2]
        if search.scores[0] < before + _WORTH_DOING and at >= len(needed):
            continue
        for round_, changes in zip(_REFINE, _WAITS_CHANGED, strict=True):
            # One draw at a time leaves each wait at the very edge of what works in some draw.
            paced = [each for s in changes for each in drafter.paced(search.drafts[0], s)]
            search.drafts = [*search.drafts[: round_.size - len(paced)], *paced]
            search.run(round_)
        chosen = drafter.calls(search.drafts[0])
        after = float(progress(outlook.in_every_draw(chosen), outlook.count)[0])
        if after > before + _WORTH_DOING or at < len(needed):
            calls += chosen
            outlook = outlook.after(chosen)
    return tuple(calls) or _IDLE


_IDLE = (Call(WAIT, (), (2 * STEP,)),)


def _tidying(outlook: Outlook) -> list[tuple[Cue, ...]]:
    """An outline begins with the hand empty and every toggle off."""
    now, cell = outlook.past.last, outlook.past.level.cell
    assert cell and now.hand
    states = zip(cell.switches, now.switches, strict=True)
    on = [switch.name for switch, state in states if state.left and switch.kind == "toggle"]
    cues = [Cue("place")] * bool(now.hand.held) + [Cue("press", (name,)) for name in on]
    return [(cue,) for cue in cues]


def _excess(outlook: Outlook, rehearsal: Rehearsal) -> Array:
    """How far readings end past what is ample. Nothing is gained there, and it may be untested."""
    level, total = outlook.past.level, np.zeros(len(rehearsal.steps))
    for asked in level.goal.reach:
        if isinstance(asked, Beyond) and (name := asked.channels[0]) in level.readings:
            noise, room = outlook.features.noise(name), abs(asked.room)
            past = (rehearsal.final(name) - asked.limit) * np.sign(asked.room) - room
            # A level is known no better than it is read, so a little more than ample is free.
            past -= noise * (room > noise)
            total += np.nan_to_num(past / max(room, 2 * noise)).clip(0, 1)
    return total


def _progress(outlook: Outlook, idle: Rehearsal) -> Objective:
    """How many of the goal's conditions hold at the end, and how nearly. Welds count too."""

    def margins(rehearsal: Rehearsal) -> Array:
        each = np.arange(len(rehearsal.steps))
        now, before = (
            {c.name: rehearsal.values[i, rows, each] for i, c in enumerate(rehearsal.channels)}
            for rows in (rehearsal.steps, rehearsal.steps - 1)
        )
        reach = outlook.past.level.goal.reach
        return np.nan_to_num([condition.margin(now, before) for condition in reach], nan=-10)

    held = np.median(margins(idle), axis=1, keepdims=True) > 0

    def score(rehearsal: Rehearsal, draws: int) -> Array:
        found = margins(rehearsal)
        short = -np.log1p(np.abs(found)) - _BROKEN * held
        scores = np.where(found > 0, _HELD + _CENTRAL * np.minimum(found, 1), short).sum(axis=0)
        scores += _WELD * rehearsal.welds - _COST_OF_A_STEP * rehearsal.steps
        scores -= _EXCESS * _excess(outlook, rehearsal)
        scores -= _FAILURE * (np.array(rehearsal.failures) != "")
        return scores.reshape(-1, draws).mean(axis=1)

    return score
