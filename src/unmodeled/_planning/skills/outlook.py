"""Draws of what the world may be like at present, in which plans are rehearsed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmodeled._logs.log import POSITION
from unmodeled._physics.program import Program
from unmodeled._robot.calls import Call
from unmodeled._simulate.state import Snapshot
from unmodeled._task.conditions import aims_of
from unmodeled._task.experience import Episode, mean_pose, poses_of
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

    @cached_property
    def typical(self) -> int:
        """The draw of the likeliest program whose values lie nearest the middle."""
        values = np.array([np.zeros(self.groups[0].count), *self.groups[0].values.values()])
        apart = values - np.median(values, axis=1, keepdims=True)
        apart /= apart.std(axis=1, keepdims=True) + 1e-300
        return int(np.diag(np.linalg.pinv(apart, rcond=1e-3) @ apart).argmin())

    def rehearse(
        self,
        plans: Sequence[Plan],
        draws: Array,
        *,
        sketch: bool = True,
        until_solved: bool = False,
    ) -> Rehearsal:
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
                    until_solved=until_solved,
                )
            )
        return parts[0] if len(parts) == 1 else _joined(parts, np.concatenate(places).argsort())

    def after(self, calls: Sequence[Call]) -> "Outlook":
        """The draws as some calls would leave them. The calls must end with the hand empty."""
        groups, ends = [], []
        for group in self.groups:
            ends.append(replace(self, groups=(group,)).in_every_draw(calls))
            assert ends[-1].ending
            groups.append(replace(group, states=ends[-1].ending.states))
        ending = ends[0].ending
        assert ending
        finals = {channel.name: ends[0].final(channel.name) for channel in ends[0].channels}
        poses = {name: mean_pose(poses_of(name, finals)) for name in self.poses}
        last = replace(self.past.last, hand=ending.hand, switches=ending.switches)
        return Outlook(replace(self.past, last=last), poses, tuple(groups))

    def strayed(self, rehearsal: Rehearsal) -> Array:
        """How far each simulation takes a point beyond all places that were seen or are aimed at.

        Nothing has tested the model there. This is a share of the known ground's width. What an
        arm can fetch back does not count.
        """
        level, seen = self.past.level, self.past.columns
        aims = {name: aim for each in level.goal.reach for name, aim in aims_of(each).items()}
        points = self.features.points
        if level.cell:
            loose = points.keys() - level.cell.touchable
            points = {own: names for own, names in points.items() if own in loose}
        names = [n for point in points.values() for n in point if n in aims or not level.cell]
        beyond, width = np.zeros(len(rehearsal.steps)), 0.0
        for axis in POSITION:
            along = [name for name in names if name.endswith(f".{axis}")]
            known = [value for n in along for value in (*seen[n], aims.get(n, seen[n][0]))]
            for name in along:
                outside = np.fmax(min(known) - rehearsal[name], rehearsal[name] - max(known))
                beyond = np.fmax(beyond, np.fmax.reduce(outside))
                width = max(width, max(known) - min(known))
        return beyond / (width or 1)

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
        np.concatenate([part.welds for part in parts])[order],
    )
