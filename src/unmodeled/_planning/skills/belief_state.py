"""Draws of what the world may be like at present, from which plans are rolled out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmodeled._arm.skills.push import Push
from unmodeled._simulate.state import Snapshot
from unmodeled._simulate.system import System
from unmodeled._task.experience import Recording
from unmodeled._task.features import Features
from unmodeled._task.level import Level
from unmodeled._task.rollouts import Plan, Rollouts, advance, with_the_arm
from unmodeled._types import Array

_PER_CALL, _PER_ROW, _PER_ROW_AND_BODY, _WITH_THE_ARM = 0.0075, 1.5e-6, 7.5e-6, 8
"""The work of rollouts, in seconds of a two-core laptop, and a factor."""


class Particles(NamedTuple):
    """Draws of one program's parameters, each with its own `first_state`."""

    system: System
    state: Snapshot


@dataclass(frozen=True, eq=False)
class BeliefState:
    """Equally likely draws at the end of `past`, and apart from them the `likeliest` one.

    Skills believe that things are at `poses`. `spend` hears of the work of each rollout.
    """

    past: Recording
    poses: Mapping[str, Array]
    likeliest: Particles
    groups: tuple[Particles, ...]
    spend: Callable[[float], None] = lambda _: None

    @property
    def level(self) -> Level:
        return self.past.level

    @property
    def count(self) -> int:
        return sum(len(group.state) for group in self.groups)

    @cached_property
    def features(self) -> Features:
        return Features(self.level)

    def half(self, which: int) -> "BeliefState":
        """Searches use the first, so that the second can judge what they find."""
        groups = (
            Particles(system, state.take(np.arange(which, len(state), 2)))
            for system, state in self.groups
            if len(state) > which
        )
        return replace(self, groups=tuple(groups))

    def as_if(self, draw: int) -> "BeliefState":
        """With one of the draws as the likeliest."""
        each = ((group, at) for group in self.groups for at in range(len(group.state)))
        (system, state), at = [*each][draw % self.count]
        return replace(self, likeliest=Particles(system, state.take(np.array([at]))))

    def from_one_state(self) -> "BeliefState":
        """With every draw's bodies where the likeliest has them."""
        groups, known = [], self.likeliest.state
        for system, state in self.groups:
            same = known.take(np.zeros(len(state), int)).parts
            parts = {**state.parts, "engine": same["engine"], "robot": same["robot"]}
            groups.append(Particles(system, replace(state, parts=parts)))
        return replace(self, groups=tuple(groups))

    def roll_out(
        self,
        plans: Sequence[Plan],
        draws: Array,
        *,
        kinematic: bool = True,
        until_solved: bool = False,
    ) -> Rollouts:
        """Each plan in each of the `draws`, which vary fastest."""
        level, parts, places, first = self.level, [], [], 0
        every = np.tile(draws, len(plans))
        for system, state in self.groups:
            (mine,) = np.nonzero((first <= every) & (every < first + len(state)))
            own, first = state.take(every[mine] - first), first + len(state)
            if not len(mine):
                continue
            chosen = [plans[i] for i in (mine // len(draws)).tolist()]
            places.append(mine)
            if kinematic or not level.cell:
                split = [[plan] if not level.cell else [*zip(plan)] for plan in chosen]
                parts.append(advance(level, system, own, split, until_solved=until_solved)[0])
            else:
                parts.append(with_the_arm(level, system, own, self.past, chosen))
            self.charge(parts[-1], kinematic=kinematic)
        return parts[0] if len(parts) == 1 else _joined(parts, np.concatenate(places).argsort())

    def needs_the_arm(self, plan: Plan) -> bool:
        """Whether it pushes. A search finds where bare fingertips do that better than a hand."""
        return bool(self.level.fingertips) and any(call.skill == Push.name for call in plan)

    def charge(self, rollouts: Rollouts, *, kinematic: bool = True) -> float:
        """Returns their work."""
        calls, rows = len(rollouts.ends) if self.level.cell else 1, int(rollouts.steps.sum())
        bodies = len(self.level.things) + bool(self.level.inputs and self.level.bare_scene)
        each = _PER_ROW + _PER_ROW_AND_BODY * bodies**1.4 * (1 if kinematic else _WITH_THE_ARM)
        self.spend(work := _PER_CALL * calls + rows * each)
        return work

    def some(self, count: int, first: int = 0) -> Array:
        """So many draws at most, spread over all."""
        return np.unique((first + np.arange(count) * self.count // count) % self.count)


def _joined(parts: Sequence[Rollouts], order: Array) -> Rollouts:
    def padded(name: str, fill: float) -> Array:
        tables = [getattr(part, name) for part in parts]
        rows = max(table.shape[-2] for table in tables)
        whole = np.full((*tables[0].shape[:-2], rows, len(order)), fill, tables[0].dtype)
        edges = np.cumsum([table.shape[-1] for table in tables])
        for table, edge in zip(tables, edges, strict=True):
            whole[..., : table.shape[-2], edge - table.shape[-1] : edge] = table
        return whole[..., order]

    failures = [failure for part in parts for failure in part.failures]
    return Rollouts(
        parts[0].channels,
        padded("values", np.nan),
        padded("touched", False),
        padded("margins", -np.inf),
        padded("ends", -1),
        tuple(failures[i] for i in order),
        np.concatenate([part.welds for part in parts])[order],
    )
