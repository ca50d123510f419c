"""Carrying calls that worked over to another level, by keeping their places beside landmarks."""

from collections.abc import Mapping, Sequence

import numpy as np

from unmodeled._agent.sighting import sightings
from unmodeled._physics import rotations
from unmodeled._robot.calls import Call, Offer
from unmodeled._task.conditions import aims_of
from unmodeled._task.experience import Episode
from unmodeled._task.level import compiled
from unmodeled._types import Array

Landmarks = Mapping[str, tuple[complex, complex]]
"""By the part that it plays, each one's place on the table and its direction."""


def carried_over(
    worked: Sequence[Call], then: Episode, draft: Sequence[Call], now: Episode
) -> tuple[Call, ...]:
    """`draft`, with the numbers of `worked` in its last calls, which have the same skills."""
    calls, first = list(draft), len(draft) - len(worked)
    for at, old in enumerate(worked):
        new, numbers = draft[first + at], list(old.arguments)
        if old.skill == "place":
            before, after = _landmarks(then, worked[:at]), _landmarks(now, calls[: first + at])
            numbers = _moved(numbers, before, after)
        offer = next(
            o for o in now.level.offers if (o.skill, o.objects) == (new.skill, new.objects)
        )
        calls[first + at] = _within(offer, numbers)
    return tuple(calls)


def _moved(numbers: Sequence[float], before: Landmarks, after: Landmarks) -> list[float]:
    x, y, z, yaw = numbers
    shared, place = [part for part in before if part in after], complex(x, y)
    if nearest := min(shared, key=lambda part: abs(before[part][0] - place), default=""):
        (old, faced), (new, faces) = before[nearest], after[nearest]
        place = new + (place - old) * faces / faced
        yaw += float(np.angle(faces / faced)) * nearest.startswith("thing")
    return [place.real, place.imag, z, yaw]


def _landmarks(episode: Episode, calls: Sequence[Call]) -> Landmarks:
    """For a thing that is put down after `calls`, which begin at the end of `episode`."""
    level, seen = episode.level, sightings(episode)
    assert level.bare_scene
    scene, found = compiled(level.bare_scene), {}
    for i in range(scene.model.nsite):
        axis = scene.start.site_xmat[i][2::3]
        found[f"site {scene.model.site(i).name}"] = _mark(scene.start.site_xpos[i], axis)
    aims = {name: aim for each in level.goal.reach for name, aim in aims_of(each).items()}
    for call in (call for call in calls if call.objects and call.objects[0] in seen):
        pose = seen[name := call.objects[0]].pose
        found[f"thing of {call.skill}"] = _mark(pose, rotations.axes(pose[3:])[0])
        if call.skill == "pick":
            found.pop("aim", None)
            if f"{name}.x" in aims and f"{name}.y" in aims:
                found["aim"] = complex(aims[f"{name}.x"], aims[f"{name}.y"]), 1 + 0j
    return found


def _mark(place: Array, axis: Array) -> tuple[complex, complex]:
    way = complex(*axis[:2])
    return complex(*place[:2]), way / abs(way) if abs(way) > 0.5 else 1


def _within(offer: Offer, numbers: Sequence[float]) -> Call:
    pairs = zip(numbers, offer.arguments, strict=True)
    return Call(offer.skill, offer.objects, tuple(min(max(x, a.low), a.high) for x, a in pairs))
