"""Keeping an episode's rows, and noting the events between them."""

from dataclasses import replace
from typing import Any

import numpy as np

from unmodeled._arm.cell import STEP
from unmodeled._arm.controller import Hand
from unmodeled._arm.switches import SwitchState
from unmodeled._logs.log import Log
from unmodeled._task.experience import Event, Observation, Recording
from unmodeled._task.level import Level
from unmodeled._types import Array


class Recorder:
    last: Observation

    def __init__(self, level: Level, name: str) -> None:
        self._level, self._name, self._channels = level, name, level.channels
        self._switches = [switch.name for switch in level.cell.switches] if level.cell else []
        self._rows: list[Array] = []
        self._touched: list[Array] = []
        self.events: list[Event] = []

    def add(
        self,
        step: int,
        inputs: Array | None,
        row: Array,
        touched: Array,
        solved: bool,
        hand: Hand | None,
        switches: tuple[SwitchState, ...],
    ) -> None:
        """Add a measured row. `inputs` held since the row before, which is where they go."""
        values = dict(zip((channel.name for channel in self._channels), row.tolist(), strict=True))
        names = tuple(t.name for t, on in zip(self._level.things, touched, strict=True) if on)
        now = Observation(step, len(self._rows), values, solved, names, hand, switches)
        if inputs is None:
            self.last = now
        else:
            self._rows[-1][: len(inputs)] = inputs
            self._move_to(now)
        self._rows.append(row)
        self._touched.append(touched)

    def set_hand(self, hand: Hand) -> None:
        """A skill that is stopped may let go between rows."""
        self._move_to(replace(self.last, hand=hand))

    def note(self, kind: Any, subject: str = "", failure: str = "") -> None:
        self.events.append(Event(self.last.row, kind, subject, failure))

    def episode(self) -> Recording:
        time = STEP * np.arange(len(self._rows))
        log = Log(self._name, time, self._channels, np.array(self._rows))
        return Recording(self._level, log, tuple(self.events), np.array(self._touched), self.last)

    def _move_to(self, now: Observation) -> None:
        before, self.last = self._states(self.last), now
        for (begins, ends), subjects in self._states(now).items():
            for subject in before[begins, ends]:
                if subject not in subjects:
                    self.note(ends, subject)
            for subject in subjects:
                if subject not in before[begins, ends]:
                    self.note(begins, subject)

    def _states(self, seen: Observation) -> dict[tuple[str, str], list[str]]:
        """What is in each state, under the events that begin and end that state."""
        states = zip(self._switches, seen.switches, strict=True)
        return {
            ("touch", "leave"): list(seen.touched),
            ("grasp", "release"): [seen.hand.held] if seen.hand and seen.hand.held else [],
            ("on", "off"): [name for name, state in states if state.left],
            ("solved", ""): [self._level.name] if seen.solved else [],
        }
