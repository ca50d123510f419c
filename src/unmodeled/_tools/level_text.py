"""A level and what is seen in it, as short text."""

from collections.abc import Iterable, Iterator, Sequence
from inspect import getdoc

import numpy as np

from unmodeled._agent.measurements import MeasuredPose, measured_poses, present_readings
from unmodeled._arm.calls import Offer
from unmodeled._arm.cell import STEP, Cell, Switch
from unmodeled._arm.skills import SKILLS
from unmodeled._physics import rotations
from unmodeled._physics.scene import Scene
from unmodeled._task import conditions as c
from unmodeled._task.experience import Event, Recording
from unmodeled._task.goal import Goal
from unmodeled._task.level import Level, compiled
from unmodeled._task.world import Progress

_MOST_EVENTS, _CREEPING = 60, 0.005
"""The second is a speed in m/s."""


def numbers(values: Iterable[float], digits: int = 3) -> str:
    return f"({', '.join(f'{round(value, digits) + 0:g}' for value in values)})"


def standing(progress: Progress) -> str:
    here = progress.levels[progress.level]
    state = "solved" if here.solved else "not solved"
    return f"Level {here.name} is {state}. {progress.left} of {progress.budget} steps are left."


def level(level: Level, progress: Progress) -> str:
    names = ", ".join(each.name for each in progress.levels)
    kind = "the test, which cannot be reset" if level.test else "a training level"
    lines = [f"The levels are {names}. This is {level.name}, {kind}.", f"Goal: {level.goal.text}"]
    lines += _rules(level.goal)
    lines.append(
        f"A step, and a row of a log, is 1/{1 / STEP:.0f} s. Units are metres and radians."
    )
    if level.cell and level.bare_scene:
        lines += _cell(level.cell, compiled(level.bare_scene))
    if level.sensed:
        lines.append(f"Measured in the scene: {', '.join(c.name for c in level.sensed)}")
    if level.readings:
        lines.append(f"Readings, which the simulator lacks: {', '.join(level.readings)}")
    noise = {name.rpartition(".")[2]: sigma for name, sigma in level.noise.items()}
    lines.append(f"Noise: {', '.join(f'{n} {s:g}' for n, s in noise.items())}. All else is exact.")
    lines += ["Skills, with the range of each number:", *_skills(level.offers)]
    if level.outline:
        lines.append("An outline of a plan, of which any line may be left out:")
        cues = ([f"{q.skill}({'|'.join(q.objects)})" for q in part] for part in level.outline)
        lines += [f"  {'; '.join(part)}" for part in cues]
    return "\n".join(lines)


def _rules(goal: Goal) -> Iterator[str]:
    steps = f"{goal.steps} steps running" if goal.steps > 1 else "one step"
    yield f"Exactly: these hold for {steps}, while the arm touches no thing."
    yield from (f"  {_condition(condition)}" for condition in goal.reach)
    yield from (f"  At every step before: {_condition(condition)}" for condition in goal.keep)
    if cause := goal.cause:
        yield f"  It comes of one use of {cause.by}, after which the arm touches no other thing."
        yield from (f"  Just before that: {_condition(condition)}" for condition in cause.given)


def _condition(condition: object) -> str:
    match condition:
        case c.Within(channels, centre, half):
            parts = zip(channels, centre, half, strict=True)
            return " and ".join(f"{name} = {at:.3f} ± {room:.3f}" for name, at, room in parts)
        case c.Beyond((name,), limit, room):
            return f"{name} {'>' if room > 0 else '<'} {limit:.3g}"
        case c.Near(channels, target, radius):
            return f"({', '.join(channels)}) is within {radius:.3g} of {numbers(target)}"
        case c.Vertical(body, axis, radians):
            return f"the {axis} axis of {body} is within {radians:.2f} of vertical"
        case c.Still(body, speed):
            return f"{body} is slower than {speed:g} m/s"
        case c.InLine(bodies, _, slack):
            return f"{', '.join(bodies)} lie end to end in any order, to within {slack:g}"
        case c.Not(inner):
            return f"not ({_condition(inner)})"
        case c.Enough(count, conditions):
            return f"at least {count} of: {'; '.join(map(_condition, conditions))}"
    return repr(condition)


def sites(scene: Scene) -> list[str]:
    return [
        f"  {scene.model.site(i).name} at {numbers(scene.start.site_xpos[i])}, "
        f"axis {numbers(scene.start.site_xmat[i][2::3])}"
        for i in range(scene.model.nsite)
    ]


def _cell(cell: Cell, scene: Scene) -> Iterator[str]:
    yield "Things, with their kind and their half sizes along their own axes:"
    for thing in cell.things:
        rule = "" if thing.touchable else ". The arm may not touch it"
        kind = scene.kind(scene.model.body(thing.name).id)
        yield f"  {thing.name}: {kind}, {numbers(thing.half, 4)}{rule}"
    if cell.touchable:
        yield f"The arm stands at {numbers(cell.base)}, and cannot reach near that or far from it."
    if scene.model.nsite:
        yield from ("Sites:", *sites(scene))
    if cell.switches:
        yield f"Switches: {'; '.join(map(_switch, cell.switches))}"


def _switch(switch: Switch) -> str:
    kinds = {
        "timer": f"stays on for {switch.seconds:g} s",
        "toggle": "goes on or off at each press",
        "latch": "stays on for good",
    }
    return f"{switch.name} {kinds[switch.kind] if switch.usable else 'is not on this level'}"


def _skills(offers: Sequence[Offer]) -> Iterator[str]:
    for skill in dict.fromkeys(offer.skill for offer in offers):
        about = getdoc(SKILLS[skill]) if skill in SKILLS else "Hold these inputs for one step."
        yield f"  {skill}: {' '.join((about or '').split())}"
        alike: dict[str, list[str]] = {}
        for offer in (offer for offer in offers if offer.skill == skill):
            ranges = (
                f"{a.name} {round(a.low, 3):g}..{round(a.high, 3):g}" for a in offer.arguments
            )
            alike.setdefault(", ".join(ranges), []).extend(offer.objects)
        for numbered, objects in alike.items():
            yield f"    {skill}({', '.join(filter(None, ('|'.join(objects), numbered)))})"


def present(episode: Recording) -> str:
    now, cell, lines = episode.last, episode.level.cell, []
    for name, seen in measured_poses(episode).items():
        x_axis, _, z_axis = axes = rotations.axes(seen.pose[3:])
        up = int(np.abs(axes[:, 2]).argmax())
        lean = float(np.arccos(min(abs(axes[up, 2]), 1)))
        ahead = z_axis if up == 0 else x_axis
        turned = (
            f", its {'-+'[int(axes[up, 2] > 0)]}{'xyz'[up]} up, yaw {np.arctan2(*ahead[1::-1]):.2f}"
        )
        turned = (turned + f", leaning {lean:.2f}" * (lean > 0.1)) * (f"{name}.yaw" in now.values)
        state = "in the hand" if now.hand and now.hand.held == name else _motion(seen)
        lines.append(f"{name} {numbers(seen.pose[:3])}{turned}, {state}")
    lines += [f"{channel.name} {now.values[channel.name]:.3f}" for channel in episode.level.sensed]
    values = present_readings(episode)
    readings = {name: values[name.casefold()][0] for name in episode.level.readings}
    if readings:
        told = [f"{name} {value:.3f}" for name, value in readings.items() if value]
        lines.append(", ".join(told + ["every other is 0"] * (len(told) < len(readings))))
        lines[-1] = f"Readings: {lines[-1] if told else 'all are 0'}"
    if cell and cell.switches:
        on = [s.name for s, state in zip(cell.switches, now.switches, strict=True) if state.left]
        lines.append(f"Switches on: {', '.join(on) or 'none'}")
    return "\n".join([f"Row {now.row} of {episode.log.name}, with what rests averaged:", *lines])


def _motion(seen: MeasuredPose) -> str:
    doubt = 2 * seen.velocity_error
    if not seen.resting:
        return f"moving at {numbers(seen.velocity)} ± {doubt:.3f}"
    most = float(np.abs(seen.velocity).max()) + doubt
    slow = f" or slower than {most:.2g} m/s" * (_CREEPING < most < np.inf)
    return f"at rest{slow}, off by less than {2 * seen.error[0]:.3f}"


def events(found: Sequence[Event], rows: range) -> str:
    told = [
        f"{e.row} {_event(e)}"
        for e in found
        if e.row in rows and (e.failure or e.kind not in ("end", "touch", "leave"))
    ]
    more = f"; and {len(told) - _MOST_EVENTS} more" * (len(told) > _MOST_EVENTS)
    return f"Events by row: {'; '.join(told[:_MOST_EVENTS]) or 'none'}{more}"


def _event(event: Event) -> str:
    if event.failure:
        return f"failed: {event.failure}"
    return event.subject if event.kind == "start" else f"{event.kind} {event.subject}"


def journal(notes: Sequence[str]) -> str:
    return (
        "\n".join(["Your journal:", *(f"- {note}" for note in notes)])
        if notes
        else "Your journal is empty."
    )
