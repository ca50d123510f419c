"""Effect maps: what one log's inputs do, from each of a grid of starts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from unmodeled._api.plottable import Drawable
from unmodeled._api.predict.prediction import blinded
from unmodeled._api.predict.situation import Situation
from unmodeled._errors import InputError, choices
from unmodeled._estimate.budget import Budget
from unmodeled._estimate.filtering.state_estimation import known_data, locate
from unmodeled._estimate.forecasting.forecast import rows_seen
from unmodeled._types import Array

_DRAWS, _POINTS = 48, {1: 21, 2: 7}


@dataclass(frozen=True, eq=False)
class Effects(Drawable):
    """`starts` has each varied channel's value at every point of the grid.

    `changes` has, for every measured channel, how far it has moved by the end: (points, draws).
    """

    starts: dict[str, Array]
    changes: dict[str, Array]
    units: dict[str, str]
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        changes = {}
        for name, drawn in self.changes.items():
            ends = np.nanquantile(drawn, [0.5, 0.05, 0.95], axis=1)
            listed = np.where(np.isfinite(ends), ends, None).tolist()  # type: ignore[call-overload]
            changes[name] = dict(zip(("median", "lo", "hi"), listed, strict=True))
        starts = {name: values.tolist() for name, values in self.starts.items()}
        return {"starts": starts, "changes": changes, "warnings": self.warnings}

    def _figure(self) -> Any:
        from unmodeled._report.result_plots import effects_figure

        return effects_figure(self.starts, self.changes, self.units)


def effects(
    situation: Situation, over: Mapping[str, tuple[float, float]], rng: np.random.Generator
) -> Effects:
    """Each start is the log's own, shifted in the channels of `over`. Its speeds are kept."""
    (episode,), belief = situation.episodes, situation.belief
    log, seen = episode.log, rows_seen(episode, None)
    names = [channel.name for channel in log.channels]
    usable = [c.name for c in log.measured if np.isfinite(log.columns((c,))[:seen]).any()]
    if len(over) not in _POINTS:
        raise InputError("Give --over for one channel or for two.")
    for name, (low, high) in over.items():
        if name not in usable:
            hint = choices(name, usable, "channels")
            raise InputError(f"{log.name} does not begin with a measurement of {name!r}. {hint}")
        if not -np.inf < low < high < np.inf:
            raise InputError(
                f"--over {name}={low:g}:{high:g} is not a range. Put the low end first."
            )
    columns = [names.index(name) for name in over]
    grid = np.array(
        list(product(*(np.linspace(*ends, _POINTS[len(over)]) for ends in over.values())))
    )
    head = blinded(episode, seen).log.values
    first = head[np.isfinite(head[:, columns]).argmax(axis=0), columns]
    episodes = []
    for start in grid:
        values = head.copy()
        values[:, columns] += start - first
        episodes.append(replace(episode, log=replace(log, values=values)))
    data, rows = known_data(belief, episodes), [seen] * len(grid)
    parts = (
        locate(hypothesis, data, rows, np.arange(share), rng, Budget()).paths()
        for hypothesis, share in belief.shares(_DRAWS)
    )
    drawn = [np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)]
    moved = np.array([episode.comparison.difference(p[:, -1], p[:, 0]) for p in drawn])
    warnings = list(situation.warnings)
    for name in over:
        facts = belief.facts_for(log.channels[names.index(name)])
        if facts and not facts.low <= min(over[name]) <= max(over[name]) <= facts.high:
            warnings.append(f"Training saw {name} only from {facts.low:.3g} to {facts.high:.3g}.")
    return Effects(
        dict(zip(over, grid.T, strict=True)),
        {channel.name: moved[:, i] for i, channel in enumerate(episode.channels)},
        {channel.name: channel.unit for channel in episode.channels},
        warnings,
    )
