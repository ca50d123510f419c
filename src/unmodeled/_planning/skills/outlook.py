"""Draws of what the world may be like at present, in which plans are rehearsed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmodeled._physics.program import Program
from unmodeled._physics.simulator import Snapshot
from unmodeled._task.experience import Episode
from unmodeled._task.features import Features
from unmodeled._task.rehearsal import Plan, Rehearsal, rehearse
from unmodeled._types import Array


@dataclass(frozen=True, eq=False)
class Possibilities:
    """`count` draws of one program's parameters, each with its own state."""

    program: Program
    values: Mapping[str, Array]
    states: Snapshot
    count: int


@dataclass(frozen=True, eq=False)
class Outlook:
    """Equally likely draws at the end of `past`. Skills believe that things are at `poses`."""

    past: Episode
    poses: Mapping[str, Array]
    groups: tuple[Possibilities, ...]

    @property
    def count(self) -> int:
        return sum(group.count for group in self.groups)

    @cached_property
    def features(self) -> Features:
        return Features(self.past.level)

    def rehearse(self, plans: Sequence[Plan], draws: Array, *, sketch: bool = True) -> Rehearsal:
        """Run each plan in the draw that has its place in `draws`."""
        parts, places, first = [], [], 0
        for group in self.groups:
            mine = np.flatnonzero((first <= draws) & (draws < first + group.count))
            own, first = draws[mine] - first, first + group.count
            if not len(mine):
                continue
            places.append(mine)
            parts.append(
                rehearse(
                    self.past.level,
                    group.program,
                    {name: values[own] for name, values in group.values.items()},
                    [plans[i] for i in mine.tolist()],
                    start=group.states.take(own),
                    past=self.past,
                    poses=self.poses,
                    sketch=sketch,
                )
            )
        return parts[0] if len(parts) == 1 else _joined(parts, np.concatenate(places).argsort())

    def in_every_draw(self, plan: Plan, *, sketch: bool = True) -> Rehearsal:
        return self.rehearse([plan] * self.count, np.arange(self.count), sketch=sketch)


def _joined(parts: Sequence[Rehearsal], order: Array) -> Rehearsal:
    def padded(tables: list[Array], fill: float) -> Array:
        rows = max(table.shape[-2] for table in tables)
        whole = np.full((*tables[0].shape[:-2], rows, len(order)), fill, tables[0].dtype)
        edges = np.cumsum([table.shape[-1] for table in tables])
        for table, edge in zip(tables, edges, strict=True):
            whole[..., : table.shape[-2], edge - table.shape[-1] : edge] = table
        return whole[..., order]

    failures = [failure for part in parts for failure in part.failures]
    return Rehearsal(
        np.concatenate([part.margin for part in parts])[order],
        np.concatenate([part.steps for part in parts])[order],
        tuple(failures[i] for i in order),
        padded([part.ends for part in parts], -1),
        parts[0].channels,
        padded([part.values for part in parts], np.nan),
        padded([part.touched for part in parts], False),
    )
