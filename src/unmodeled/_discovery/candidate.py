"""A sketch as a fitted program, and by how much one beats another."""

from dataclasses import dataclass

import numpy as np

from unmodeled._discovery.grammar.faults import Fault
from unmodeled._discovery.grammar.term import Sketch, Term
from unmodeled._discovery.writer import Draft
from unmodeled._inference.problem import Fit, Misfit
from unmodeled._types import Array

_DISCOUNT_ON_ONE_LOG = 0.8
_LEAST_PRICE = 2.0
_INDEPENDENT = (12, 6)
"""The most and the fewest independent systematic errors that one channel of a log holds."""
# Where no model reaches the noise, an odd shape can always be found to fit some of what is left.
# It would not halve the error, though.
_SURCHARGE_ON_ODDITY, _BEYOND_DOUBT = 3.0, (1.25, 1.8)
_BEYOND_QUIRKS = 1.4
_CUT_BY_CHANCE = 1.3
"""The logarithm of how far one more parameter for each log and channel cuts a drifting error."""


@dataclass(frozen=True)
class Candidate:
    """One sketch for each topic, by the topic's name, as a program with its fit."""

    topics: tuple[str, ...]
    draft: Draft
    fit: Fit
    complexity: float

    @property
    def sketches(self) -> dict[str, Sketch]:
        return dict(zip(self.topics, self.draft.read(self.fit.values), strict=True))

    @property
    def white(self) -> bool:
        return bool(self.fit.misfit.white.all())

    @property
    def oddity(self) -> float:
        return sum(sketch.oddity for sketch in self.draft.sketches)

    @property
    def screened(self) -> float:
        return sum(sketch.misfit for sketch in self.draft.sketches)

    @property
    def unscreened(self) -> list[tuple[str, ...]]:
        return [sketch.key for sketch in self.draft.sketches if not sketch.misfit]

    @property
    def laws(self) -> frozenset[Term]:
        return frozenset(term for sketch in self.draft.sketches for term in sketch.laws)

    def lead_over(self, other: "Candidate") -> float:
        """In nats, by Schwarz's criterion, with correlated rows counted for what they are worth."""
        ours, theirs = self.fit.misfit, other.fit.misfit
        if ours.failed or theirs.failed:
            return -np.inf if ours.failed else np.inf
        extra, near = self.complexity - other.complexity, ours.near | theirs.near
        more = len(self.fit.point) - len(other.fit.point)
        series = max(int((ours.squares[:, ~near] > 0).sum()), 1)
        chance = _CUT_BY_CHANCE * float(np.log2(1 + abs(more) / series))
        if odder := self.oddity - other.oddity:
            cuts = [_shared_cut(ours, theirs, g) ** np.sign(odder) for g in _kinds(ours, ~near)]
            cut = max(cuts, default=np.inf) * np.exp(-chance / 4)
            extra += _SURCHARGE_ON_ODDITY * odder * float(np.interp(cut, _BEYOND_DOUBT, (1, 0)))
        times = np.minimum(ours.correlation_times, theirs.correlation_times)
        # Overfitting shortens the residuals' correlation, and so would vouch for itself.
        windows = (
            np.maximum((ours.squares > 0).sum(axis=0), 1) * self.fit.problem.replay.windows_per_log
        )
        times = np.where(
            near, times, np.clip(times, *(ours.counts / (n * windows) + 1 for n in _INDEPENDENT))
        )
        gains = (theirs.surprises - ours.surprises) / times
        # Errors that are smooth say less than their rows suggest, even beside a fit that is white.
        ratios = (theirs.squares.sum(axis=0) + 1e-300) / (ours.squares.sum(axis=0) + 1e-300)
        most = np.where(
            ours.near == theirs.near, np.inf, _INDEPENDENT[0] * windows * abs(np.log(ratios))
        )
        gains = (gains * np.minimum(1, most / (abs(gains.sum(axis=0)) + 1e-300)))[:, near].sum(
            axis=1
        )
        gains += _gains_in_error(ours, theirs, times, ~near, chance)
        # What the first rows say of the start means little if a sensor may be at fault.
        if not any(isinstance(term.effect, Fault) for term in self.laws ^ other.laws):
            gains += other.fit.start_costs - self.fit.start_costs
        doubts = [float(c.fit.problem.prior_cost(c.fit.point)) for c in (self, other)]
        price = max(float(np.log((ours.counts / times).sum())) / 2, _LEAST_PRICE)
        lead = gains.sum() - doubts[0] + doubts[1] - price * extra
        if len(gains) > 1 and abs(extra) > 0.5:
            # Any one log has quirks that a larger model can fit. Physics shows in several.
            second, first = np.sort(np.sign(extra) * gains)[-2:]
            lead -= (
                np.sign(extra)
                * min(1 - 1 / len(gains), _DISCOUNT_ON_ONE_LOG)
                * max(first - max(second, 0), 0)
            )
        return float(lead)


def _gains_in_error(
    ours: Misfit, theirs: Misfit, times: Array, channels: Array, chance: float
) -> Array:
    """Nats by episode, on channels that neither fit explains.

    Their errors are systematic, so none is an outlier.
    """
    gains = np.zeros(len(ours.errors))
    for group in _kinds(ours, channels):
        before, after = (misfit.squares[:, group].sum(axis=1) for misfit in (theirs, ours))
        if before.sum() > 0 and after.sum() > 0 and before.sum() != after.sum():
            change = np.log(before.sum() / after.sum())
            nats = (ours.counts / times)[group].sum() / 2 * change
            # No quirk of a few logs makes the error several times smaller.
            cut = _shared_cut(ours, theirs, group) ** np.sign(change) * np.exp(-chance / 2)
            nats *= np.clip(cut / _BEYOND_QUIRKS, 1, 15)
            gains += nats * (before - after) / (before - after).sum()
    return gains


def _kinds(misfit: Misfit, channels: Array) -> list[Array]:
    """Masks of some channels, in groups. A metre counts the same on any object."""
    kinds = [(c.source, c.unit) if c.role == "pose" else c.key for c in misfit.data.measured]
    groups = (channels & [other == kind for other in kinds] for kind in dict.fromkeys(kinds))
    return [group for group in groups if group.any()]


def _shared_cut(ours: Misfit, theirs: Misfit, channels: Array) -> float:
    """How many times smaller our error is on some channels, but for the log that differs most."""
    before, after = (misfit.squares[:, channels].sum(axis=1) for misfit in (theirs, ours))
    if np.count_nonzero(before) > 2:
        before, after = (np.delete(s, np.abs(before - after).argmax()) for s in (before, after))
    return float(np.sqrt((before.sum() + 1e-300) / (after.sum() + 1e-300)))
