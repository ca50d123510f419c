"""Legal sequences of calls: drawing them at random, and varying them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from unmodeled._robot.calls import Call, offer_for
from unmodeled._task.experience import Episode
from unmodeled._task.rehearsal import Plan
from unmodeled._types import Array

WAIT = "wait"
_LAST_WAIT = 0.6
_PLAIN, _ECHOED = 0.35, 0.3
_REPEAT, _PULSED, _APPENDED = 0.1, 0.85, 0.5
_LONGEST_NUDGE = 5.0
"""A wait is varied as if its range were at most this many seconds."""


@dataclass(frozen=True, eq=False)
class Draft:
    """Each call's offer, and its arguments as shares of their ranges: (calls, most arguments)."""

    offers: tuple[int, ...]
    shares: Array

    def spliced(self, first: int, end: int, other: "Draft | None" = None) -> "Draft":
        """With `other`, or nothing, in place of the calls from `first` up to `end`."""
        offers, shares = (other.offers, other.shares) if other else ((), self.shares[:0])
        return Draft(
            (*self.offers[:first], *offers, *self.offers[end:]),
            np.concatenate([self.shares[:first], shares, self.shares[end:]]),
        )


class Drafter:
    """Drafts of up to `longest` errands, which end with a wait where that is offered.

    An errand is a run of calls that leaves the hand empty: a pick and a place, a press, or one
    raw action. A toggle is usually pressed, left on for a while, pressed again and left off.
    """

    def __init__(self, past: Episode, longest: int, rng: np.random.Generator) -> None:
        self.offers, self.longest, self._rng = past.level.offers, longest, rng
        self.raw = past.level.cell is None
        self._full = bool(past.last.hand and past.last.hand.held)
        self._width = max(1, *(len(offer.arguments) for offer in self.offers))
        self._low, self._high = np.zeros((2, len(self.offers), self._width))
        for i, offer in enumerate(self.offers):
            for k, argument in enumerate(offer.arguments):
                self._low[i, k], self._high[i, k] = argument.low, argument.high
        self._wait = [i for i, offer in enumerate(self.offers) if offer.skill == WAIT]
        self._reach = np.ones_like(self._low)
        for i in self._wait:
            self._reach[i] = min(1, _LONGEST_NUDGE / self._high[i, 0]) ** 2
        switches = past.level.cell.switches if past.level.cell else ()
        toggles = {(switch.name,) for switch in switches if switch.kind == "toggle"}
        self._toggles = {i for i, offer in enumerate(self.offers) if offer.objects in toggles}
        self._most_edges = longest * (4 if self._toggles else 1)

    def calls(self, draft: Draft) -> tuple[Call, ...]:
        offers = (self.offers[i] for i in draft.offers)
        return tuple(
            Call(offer.skill, offer.objects, tuple(values[: len(offer.arguments)]))
            for offer, values in zip(offers, self._values(draft).tolist(), strict=True)
        )

    def plan(self, draft: Draft) -> Plan:
        """The form in which a draft is quickest to rehearse."""
        return self._values(draft) if self.raw else self.calls(draft)

    def read(self, calls: Sequence[Call]) -> Draft:
        offers = [self.offers.index(offer_for(call, self.offers)) for call in calls]
        values = np.array([np.pad(c.arguments, (0, self._width - len(c.arguments))) for c in calls])
        low, span = self._low[offers], (self._high - self._low)[offers]
        return Draft(tuple(offers), (values - low) / np.where(span > 0, span, 1))

    def random(self) -> Draft:
        rng = self._rng
        errands = int(max(rng.integers(1, self.longest + 1, 2)))
        if self.raw:
            drift, wobble = rng.uniform(-0.5, 0.5, self._width), rng.uniform(0.05, 0.4)
            shares = 0.5 + drift * rng.random() + rng.normal(0, wobble, (errands, self._width))
            return Draft((0,) * errands, shares.clip(0, 1))
        draft = Draft(tuple(self._wait), np.full((len(self._wait), self._width), _LAST_WAIT))
        for count in range(errands):
            at = len(draft.offers) - len(self._wait)
            draft = draft.spliced(at, at, self._errand(draft, self._full and not count))
        return draft

    def varied(self, draft: Draft, scale: float, restructure: float) -> Draft:
        """With some arguments moved by about `scale`, or with that chance an errand changed."""
        rng = self._rng
        if self.raw and len(draft.offers) < self.longest and rng.random() < restructure:
            return self._extended(draft)
        if rng.random() < restructure:
            return self._restructured(draft)
        shape = draft.shares.shape
        steps = rng.normal(0, scale * np.exp(rng.normal(0, 0.7)), shape)
        steps *= rng.random(shape) < rng.uniform(0.2, 0.8)
        if rng.random() < 0.3:
            # Moving like arguments together shifts an arrangement without breaking it up.
            steps = np.tile(rng.normal(0, scale, self._width), (shape[0], 1))
            steps *= rng.random(self._width) < 0.6
        return self.moved(draft, steps)

    def moved(self, draft: Draft, steps: Array) -> Draft:
        """With `steps` added to the shares. The last wait is never cut short."""
        shares = (draft.shares + steps).clip(0, 1)
        if draft.offers[-1] in self._wait:
            shares[-1] = np.maximum(shares[-1], min(_LAST_WAIT, draft.shares[-1, 0]))
        return Draft(draft.offers, shares)

    def shaken(self, draft: Draft, steps: Array) -> Draft:
        """As `moved`, for errors of execution. A long wait is no less exact than a short one."""
        return self.moved(draft, steps * self._reach[list(draft.offers)])

    def shortened(self, draft: Draft) -> list[Draft]:
        """The draft without each of its errands, and without all from each one on."""
        edges = self._edges(draft)
        cuts = dict.fromkeys([*pairwise(edges), *((first, edges[-1]) for first in edges[:-1])])
        return [draft.spliced(*cut) for cut in cuts if cut[1] - cut[0] < len(draft.offers)]

    def _values(self, draft: Draft) -> Array:
        low, high = self._low[list(draft.offers)], self._high[list(draft.offers)]
        return (low + draft.shares * (high - low)).clip(low, high)

    def _extended(self, draft: Draft) -> Draft:
        """With a raw action more at the end, of any size, held for a few steps."""
        rng, end = self._rng, len(draft.offers)
        steps = min(int(rng.integers(1, 4)), self.longest - end)
        shares = 0.5 + rng.uniform(-0.5, 0.5, self._width) * rng.random() ** 0.5
        return draft.spliced(end, end, Draft((0,) * steps, np.tile(shares, (steps, 1))))

    def _restructured(self, draft: Draft) -> Draft:
        """Insert, drop or replace one errand."""
        rng, edges = self._rng, self._edges(draft)
        if not edges:
            return self.random()
        # Pulses take a thing on from where the last left it, so one more is likeliest to help.
        if self._toggles and len(edges) <= self._most_edges and rng.random() < _APPENDED:
            return draft.spliced(edges[-1], edges[-1], self._errand(draft, False))
        at = int(rng.integers(len(edges)))
        first, end = edges[at], edges[min(at + 1, len(edges) - 1)]
        change = rng.choice(3, p=(0.45, 0.35, 0.2))
        if change == 1 and end - first < len(draft.offers):
            return draft.spliced(first, end)
        grow = change == 0 and len(edges) <= self._most_edges
        return draft.spliced(first, first if grow else end, self._errand(draft, False))

    def _edges(self, draft: Draft) -> list[int]:
        """The places, before the last wait, at which the hand is empty."""
        full, edges = self._full, []
        for at, i in enumerate(draft.offers):
            edges += [] if full else [at]
            full = {"full": True, "empty": False}.get(self.offers[i].leaves, full)
        return edges if full or draft.offers[-1] in self._wait else [*edges, len(draft.offers)]

    def _errand(self, beside: Draft, full: bool) -> Draft:
        """What `beside` has not done yet is likelier."""
        rng, offers = self._rng, list[int]()
        if self.raw:
            return Draft((0,), rng.random((1, self._width)))
        while not offers or (full and len(offers) < 4):
            weights = np.array([self._weight(i, full, beside) for i in range(len(self.offers))])
            if not weights.any():
                break
            offers.append(int(rng.choice(len(weights), p=weights / weights.sum())))
            full = {"full": True, "empty": False}.get(self.offers[offers[-1]].leaves, full)
        if self._toggles.intersection(offers) and self._wait and rng.random() < _PULSED:
            on, off = rng.random(2) ** (1.3, 3)
            waits = np.array([0, on, 0, off]).repeat(self._width).reshape(4, -1)
            return Draft((offers[0], self._wait[0]) * 2, waits)
        shares = np.array([self._shares(i, beside) for i in offers])
        return Draft(tuple(offers), shares.reshape(-1, self._width))

    def _weight(self, index: int, full: bool, beside: Draft) -> float:
        offer = self.offers[index]
        if offer.needs == ("empty" if full else "full"):
            return 0.0
        if full:
            return 1.0 if offer.leaves == "empty" else _REPEAT * (index not in self._wait)
        return _REPEAT if index in beside.offers else 1.0

    def _shares(self, index: int, beside: Draft) -> Array:
        """Each argument is plain (mid-range), echoes a like call's, or is anything."""
        rng, width = self._rng, self._width
        shares, kind = rng.random((2, width))
        shares = np.where(kind < _PLAIN, rng.normal(0.5, 0.04, width), shares)
        if index in beside.offers:
            echo = beside.shares[beside.offers.index(index)] + rng.normal(0, 0.04, width)
            shares = np.where(kind > 1 - _ECHOED, echo, shares)
        return shares.clip(0, 1)
