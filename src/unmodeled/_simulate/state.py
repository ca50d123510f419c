"""The state of simulations: how it starts, what mechanisms keep of it, and snapshots of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unmodeled._physics.scene import Pair
from unmodeled._types import Array

_PARTS = ("hidden", "readings", "first_readings", "welds", "changes", "delays", "pickles", "clock")


@dataclass(frozen=True)
class Start:
    """A starting state: `qpos` (n, nq), `qvel` (n, nv), and readings and hidden state by name.

    `ctrl` (n, nu) is what the actuators were told before, and `act` (n, na) is their own state.
    """

    qpos: Array
    qvel: Array
    readings: Mapping[str, Array] = field(default_factory=dict)
    hidden: Mapping[str, Array] = field(default_factory=dict)
    ctrl: Array | None = None
    act: Array | None = None


@dataclass(frozen=True)
class Snapshot:
    """The whole state of some simulations, which lie along the last axis of every array.

    `parts` has those of `MechanismState`, and the "engine". They were stepped every `dt` seconds.
    """

    parts: Mapping[str, Mapping[Any, Array]]
    dt: float

    def __len__(self) -> int:
        return len(self.parts["clock"]["ticks"])

    def take(self, simulations: Array) -> "Snapshot":
        parts = {
            name: {key: value[..., simulations] for key, value in part.items()}
            for name, part in self.parts.items()
        }
        return Snapshot(parts, self.dt)

    @classmethod
    def joined(cls, snapshots: Sequence["Snapshot"]) -> "Snapshot":
        """Of one system. State that some have not used yet is zero in those."""
        parts: dict[str, dict[Any, Array]] = {name: {} for name in snapshots[0].parts}
        for name, part in parts.items():
            for key, like in {k: v for s in snapshots for k, v in s.parts[name].items()}.items():
                own = (
                    s.parts[name][key]
                    if key in s.parts[name]
                    else np.zeros((*like.shape[:-1], len(s)))
                    for s in snapshots
                )
                part[key] = np.concatenate([*own], axis=-1)
        return cls(parts, snapshots[0].dt)


class MechanismState:
    """Arrays have the simulations on their last axis. Write into them: compiled code shares some.

    A delay line is a ring, with a step's value at its count of ticks. `changes` has the values
    that mechanisms last gave to the engine's parameters.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.parts: dict[str, dict[Any, Array]] = {name: {} for name in _PARTS}
        self.hidden: dict[str, Array] = self.parts["hidden"]
        self.readings: dict[str, Array] = self.parts["readings"]
        self.welds: dict[Pair, Array] = self.parts["welds"]
        self._initial: dict[tuple[str, Any], Array] = {}
        self.entry("clock", "ticks", 0.0)

    @property
    def ticks(self) -> Array:
        """The steps since the log began."""
        return self.parts["clock"]["ticks"]

    def entry(self, part: str, key: Any, initial: Any) -> Array:
        """The array itself, which is made at its `initial` value when first asked for."""
        if key not in self.parts[part]:
            first = self._initial[part, key] = np.array(initial, float)[..., None]
            # Each simulation's numbers lie together, as the compiled code expects of a ring.
            self.parts[part][key] = np.asfortranarray(first.repeat(self.size, axis=-1))
        return self.parts[part][key]

    def numbers(self) -> Iterator[Array]:
        """All that varies continuously."""
        for part in ("hidden", "delays", "readings"):
            yield from self.parts[part].values()

    def copied(self) -> dict[str, dict[Any, Array]]:
        return {name: {k: v.copy() for k, v in part.items()} for name, part in self.parts.items()}

    def restore(self, snapshot: Snapshot, dt: float) -> None:
        """State that the snapshot lacks had not been used by then, and so starts afresh."""
        self.parts["pickles"].clear()
        for (name, key), initial in self._initial.items():
            self.parts[name][key][...] = initial
        for name in _PARTS:
            for key, value in snapshot.parts[name].items():
                if name == "pickles":
                    self.parts[name][key] = value.copy()
                elif name != "delays" or snapshot.dt == dt:
                    self.entry(name, key, np.zeros(value.shape[:-1]))[...] = value
        if snapshot.dt != dt:
            self._retime(snapshot, dt)

    def _retime(self, snapshot: Snapshot, dt: float) -> None:
        """Take over the clock and the delay lines of simulations that had another step."""
        ticks, each = snapshot.parts["clock"]["ticks"], np.arange(self.size)
        self.ticks[...] = np.rint(ticks * snapshot.dt / dt)
        for line, old in snapshot.parts["delays"].items():
            longer = int(np.ceil(len(old) * snapshot.dt / dt))
            ring = self.entry("delays", line, np.zeros(longer))
            steps = self.ticks - np.arange(len(ring))[:, None]
            then = np.clip(np.floor(steps * dt / snapshot.dt), 0, np.maximum(ticks - 1, 0))
            then = np.maximum(then, ticks - len(old) + 1).astype(int)
            ring[steps.astype(int) % len(ring), each] = old[then % len(old), each]
