"""First drafts for a goal that must come of a push: a row of things from that to the target."""

import numpy as np

from unmodeled._planning.skills.outlook import Outlook
from unmodeled._planning.skills.probes import watching
from unmodeled._robot.boxes import Boxes
from unmodeled._robot.calls import Call
from unmodeled._task.chains import chain
from unmodeled._task.conditions import subjects_of

_NUDGE = 0.04


def cascades(outlook: Outlook, count: int, rng: np.random.Generator) -> list[tuple[Call, ...]]:
    """Random rows of every length, broad face to broad face, or none if the goal is not such."""
    past, level = outlook.past, outlook.past.level
    cell, cause = level.cell, level.goal.cause
    if not (cell and cause and cause.by in cell.touchable and "push" in cell.skills):
        return []
    subjects = set().union(*map(subjects_of, level.goal.reach))
    targets = [name for name in cell.names if name in subjects and name != cause.by]
    spare = [name for name in cell.graspable if name not in (*targets, cause.by)]
    places = [offer for offer in level.offers if offer.skill == "place"]
    if not (targets and spare and places) or (past.last.hand and past.last.hand.held):
        return []
    boxes = Boxes.around(cell, np.array([outlook.poses[name] for name in cell.names]).T[..., None])
    broad = np.pi / 2 * (boxes.half[0] > boxes.half[1])[:, 0]
    stands = np.column_stack([*boxes.centre[:2, :, 0], boxes.heading[:, 0] + broad])
    ends, found = [stands[cell.names.index(name)] for name in (cause.by, targets[0])], []
    for _ in range(count):
        row, heading = chain(ends[0], ends[1], 1 + int(len(spare) * rng.random() ** 2.5), rng)
        calls: list[Call] = []
        for name, (x, y, yaw) in zip(spare, row.tolist(), strict=False):
            yaw = (yaw - broad[cell.names.index(name)] + np.pi / 2) % np.pi - np.pi / 2
            ranges = zip((x, y, 0.0, yaw), places[0].arguments, strict=True)
            at = tuple(float(np.clip(value, a.low, a.high)) for value, a in ranges)
            calls += [Call("pick", (name,)), Call("place", places[0].objects, at)]
        found.append((*calls, Call("push", (cause.by,), (heading, _NUDGE)), *watching(past)))
    return found
