"""Faces that weld to what is put against them, once a reading of theirs is high, and use it up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unmodeled._agent.processes.diary import Diary
from unmodeled._types import Array

_WIDEST_CONCEIVABLE, _ERROR_OF_A_GAP = 0.025, 0.001
_CARRIED, _STILL_TOGETHER = 0.03, 0.3


@dataclass(frozen=True)
class Bond:
    """`widest` brackets the gap that it spans. `welds` says that the two then moved as one."""

    level: float
    seconds: float
    widest: tuple[float, float]
    welds: bool


def find_bond(diaries: Sequence[Diary], kind: str, sides: Mapping[str, str]) -> Bond | None:
    """From the moments at which a reading fell while another body stood against its face."""
    cures, failures, together = [], [], []
    for diary, name, gaps, other in _meetings(diaries, kind, sides):
        values, row = diary.smoothed(name), diary.fall(name)
        near = (gaps < _WIDEST_CONCEIVABLE) & (values > values.max() / 2)
        if row is None or not near[row - 1]:
            failures.append((near.sum() * diary.dt, np.median(gaps[near]) if near.any() else 0))
            continue
        first = row - int(np.argmin(np.append(near[:row][::-1], False)))
        cures.append(((row - first) * diary.dt, np.median(gaps[first:row]), values[row - 1]))
        together.append(_moved_as_one(diary, name.partition(".")[0], other, row))
    if not cures:
        return None
    times, spanned, levels = np.array(cures).T
    seconds, least = float(np.median(times)), float(max(spanned.max(), _ERROR_OF_A_GAP))
    too_wide = [gap for time, gap in failures if time > 1.5 * seconds and gap > least]
    most = min([*too_wide, _WIDEST_CONCEIVABLE])
    return Bond(0.95 * float(levels.min()), seconds, (least, most), any(together))


def _meetings(
    diaries: Sequence[Diary], kind: str, sides: Mapping[str, str]
) -> Iterator[tuple[Diary, str, Array, str]]:
    """For each reading that rose, the gap from its face to each other body of its kind."""
    for diary in diaries:
        bodies = diary.bodies.get(kind, [])
        for body in bodies:
            for name, side in ((f"{body}.{part}", side) for part, side in sides.items()):
                face = diary.sim.body(body).face(side)
                for other in (other for other in bodies if other != body and diary.rose(name)):
                    yield diary, name, face.gap(diary.sim.body(other)), other


def _moved_as_one(diary: Diary, a: str, b: str, row: int) -> bool:
    shifts = [(pos := diary.sim.body(name).pos[:, row:]) - pos[:, :1] for name in (a, b)]
    lifted = np.minimum(*(shift[2] for shift in shifts))
    apart = np.abs(shifts[0][2] - shifts[1][2])
    return bool(((lifted > _CARRIED) & (apart < _STILL_TOGETHER * lifted)).any())
