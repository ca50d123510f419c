"""What moves in a rehearsal without the arm's help, and what it comes near."""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from unmodeled._task.features import Features
from unmodeled._task.rehearsal import Rehearsal
from unmodeled._types import Array

_NOTICEABLE = 6.0


class Motion:
    """`moving` has (rows, n) for each object: it goes at least one sigma a step, untouched."""

    def __init__(self, features: Features, rehearsal: Rehearsal) -> None:
        self._places = {
            name: np.array([rehearsal[channel] for channel in channels])
            for name, channels in features.points.items()
        }
        table = np.array([rehearsal[name] / features.noise(name) for name in features.plain])
        handled = features.handled(rehearsal.touched)[: len(table)]
        steps = np.nan_to_num(np.abs(np.diff(table, axis=1, prepend=table[:, :1]))) * ~handled
        owners = features.owners[: len(table)]
        strides = {name: steps[owners == name].max(axis=0) for name in features.objects}
        self.moving = {name: stride > 1 for name, stride in strides.items()}
        self.moved = {name: stride.sum(axis=0) > _NOTICEABLE for name, stride in strides.items()}
        self._shape = table.shape[1:]
        firsts = [place[:2, 0, 0] for place in self._places.values()]
        self._extent = max(
            (float(np.hypot(*(a - b))) for a, b in combinations(firsts, 2)), default=0
        )

    def nearness(self, targets: Collection[str]) -> Array:
        """(rows, n): 1 where a target moves, and less the farther all that moves is from them."""
        nearness = np.zeros(self._shape)
        for target in self.moving.keys() & set(targets):
            nearness = np.fmax(nearness, self.moving[target])
            for name in self._places.keys() - {target} if target in self._places else ():
                gap = np.hypot(*(self._places[name][:2] - self._places[target][:2]))
                near = 1 / (1 + 2 * gap / (self._extent or 1))
                nearness = np.fmax(nearness, near * self.moving[name])
        return nearness
