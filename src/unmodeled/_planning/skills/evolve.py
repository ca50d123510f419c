"""The search over drafts that both plans and experiments use."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._planning.skills.drafts import Draft, Drafter
from unmodeled._planning.skills.outlook import Outlook
from unmodeled._task.rehearsal import Rehearsal
from unmodeled._types import Array

Objective = Callable[[Rehearsal, int], Array]
"""One score a draft, from a rehearsal in which each has this many draws, side by side."""

_COST_OF_A_CALL, _NO_WORSE = 0.015, 0.03
_CELLS, _SURVIVORS_IN_A_PLACE = 8, 3


@dataclass(frozen=True)
class Round:
    """One batch: `size` drafts in `draws` draws each, of which `keep` survive.

    Survivors are varied by about `scale` of each range. The shares `fresh` and `restructure` of
    the batch are new drafts and changed sequences. Rehearsal disturbs arguments by `jitter`, so
    that the middle of what works scores better than its edge. With `twins`, the second half
    of the draws repeats the first under the opposite disturbances. With `spread_out`, survivors
    must end in different places, so that a detour can outlast a near miss. A `typical`
    round is always in the same, most ordinary, draw.
    """

    size: int
    draws: int
    keep: int
    scale: float = 0.1
    fresh: float = 0.0
    restructure: float = 0.0
    jitter: float = 0.0
    twins: bool = False
    spread_out: bool = False
    typical: bool = False


class Search:
    """`drafts` are the survivors, best first, and `scores` their scores in the last round."""

    def __init__(
        self,
        outlook: Outlook,
        drafter: Drafter,
        objective: Objective,
        rng: np.random.Generator,
        drafts: Sequence[Draft] = (),
        *,
        until_solved: bool = False,
    ) -> None:
        self._until_solved = until_solved
        self._outlook, self._drafter, self._objective, self._rng = outlook, drafter, objective, rng
        self.drafts, self.scores = list(drafts), np.zeros(len(drafts))

    def run(self, round_: Round, *, sketch: bool = True) -> None:
        """Survivors are scored again in new draws, so that luck does not last."""
        batch = self.drafts[: round_.size]
        batch += [self._offspring(round_) for _ in range(round_.size - len(batch))]
        rehearsal = self._rehearse(batch, round_, sketch)
        scores = self._objective(rehearsal, round_.draws)
        ranking = scores - _COST_OF_A_CALL * np.array([len(draft.offers) for draft in batch])
        # No one sequence of skills may crowd out the rest before their arguments are tuned.
        kinds, room = [draft.offers for draft in batch], round_.keep / 3 + 1
        if round_.spread_out and self._outlook.features.points:
            kinds, room = self._endings(rehearsal)[:: round_.draws], _SURVIVORS_IN_A_PLACE
        rivals, crowded = Counter[tuple[int, ...]](), np.zeros(len(batch), bool)
        for i in (order := np.argsort(-ranking, kind="stable")):
            rivals[kinds[i]] += 1
            crowded[i] = bool(round_.restructure) and rivals[kinds[i]] > room
        kept = order[np.argsort(crowded[order], kind="stable")][: round_.keep]
        self.drafts, self.scores = [batch[i] for i in kept], scores[kept]

    def prune(self, draws: int, jitter: float) -> None:
        """Take from the best draft the errands that do nothing for its score."""
        while shorter := self._drafter.shortened(self.drafts[0]):
            batch = [self.drafts[0], *shorter]
            rehearsal = self._rehearse(batch, Round(len(batch), draws, 1, jitter=jitter), True)
            whole, *scores = self._objective(rehearsal, draws)
            fine = [d for d, s in zip(shorter, scores, strict=True) if s > whole - _NO_WORSE]
            if not fine:
                return
            self.drafts[0] = min(fine, key=lambda draft: len(draft.offers))

    def _endings(self, rehearsal: Rehearsal) -> list[tuple[int, ...]]:
        """The cell of a coarse grid in which each simulation leaves every point."""
        names = [name for point in self._outlook.features.points.values() for name in point]
        ends = np.nan_to_num([rehearsal.final(name) - rehearsal[name][0] for name in names])
        cell = np.abs(ends).max() / _CELLS or 1
        return list(map(tuple, np.rint(ends / cell).astype(int).T.tolist()))

    def _offspring(self, round_: Round) -> Draft:
        if not self.drafts or self._rng.random() < round_.fresh:
            return self._drafter.random()
        parent = self.drafts[int(len(self.drafts) * self._rng.random() ** 2)]
        return self._drafter.varied(parent, round_.scale, round_.restructure)

    def _rehearse(self, batch: Sequence[Draft], round_: Round, sketch: bool) -> Rehearsal:
        drafter, count = self._drafter, self._outlook.count
        different = round_.draws // 2 if round_.twins else round_.draws
        draws = np.resize(self._rng.permutation(count)[:different], round_.draws)
        draws = np.full_like(draws, self._outlook.typical) if round_.typical else draws
        if not round_.jitter:
            plans = [plan for draft in batch for plan in [drafter.plan(draft)] * round_.draws]
        else:
            # Every draft meets the same disturbances, in opposite pairs.
            shape = max(len(draft.offers) for draft in batch), batch[0].shares.shape[1]
            half = self._rng.normal(0, round_.jitter, (-(-round_.draws // 2), *shape))
            plans = [
                drafter.plan(drafter.shaken(draft, steps[: len(draft.offers)]))
                for draft in batch
                for steps in np.concatenate([half, -half])[: round_.draws]
            ]
        draws = np.tile(draws, len(batch))
        return self._outlook.rehearse(plans, draws, sketch=sketch, until_solved=self._until_solved)
