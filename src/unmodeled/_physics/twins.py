"""Simulations that have had the same past need be stepped only once."""

from collections.abc import Iterable

import numpy as np

from unmodeled._types import Array


class Twins:
    """Each of `followers` has so far been just like the simulation at its place in `leaders`."""

    def __init__(self, size: int, fields: Iterable[Array]) -> None:
        """Simulations are alike if all their `fields` are. Those have one row for each."""
        self.followers = self.leaders = np.zeros(0, int)
        self._group(np.arange(size), np.zeros(size), fields)

    def _group(self, members: Array, pasts: Array, fields: Iterable[Array]) -> None:
        parts = (field[members].reshape(len(members), -1) for field in fields if field.size)
        firsts: dict[bytes, int] = {}
        rows = zip(members.tolist(), np.column_stack([pasts, *parts]), strict=True)
        leaders = np.array([firsts.setdefault(row.tobytes(), i) for i, row in rows])
        self.followers = np.append(self.followers, members[leaders != members])
        self.leaders = np.append(self.leaders, leaders[leaders != members])

    def __bool__(self) -> bool:
        return bool(len(self.followers))

    def parting(self, fields: Iterable[Array]) -> Array | None:
        """A mask of the followers that differ from their leaders in some field, if any do."""
        differ = None
        for field in fields:
            own, led = field.take(self.followers, 0), field.take(self.leaders, 0)
            if own.tobytes() != led.tobytes():
                unequal = (own != led).reshape(len(own), -1).any(axis=1)
                differ = unequal if differ is None else differ | unequal
        return differ

    def part(self, parting: Array, fields: Iterable[Array]) -> None:
        """Those that leave one leader for the same `fields` stay together."""
        members, pasts = self.followers[parting], self.leaders[parting]
        self.followers, self.leaders = self.followers[~parting], self.leaders[~parting]
        self._group(members, pasts, fields)

    def copy(self, fields: Iterable[Array]) -> None:
        for field in fields:
            if field.size:
                field[self.followers] = field.take(self.leaders, 0)
