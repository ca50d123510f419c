"""Carrying out calls in the world, with each step held against the forecast."""

from collections.abc import Callable, Sequence

from unmodeled._agent import words
from unmodeled._agent.journal import Journal
from unmodeled._agent.monitor import Monitor, Unwatched
from unmodeled._agent.results import Acted
from unmodeled._agent.sighting import sightings
from unmodeled._robot.calls import Call
from unmodeled._task.experience import Episode, Observation
from unmodeled._task.world import World

_ROWS_AFTER_AN_ALARM = 5


def carry_out(
    world: World,
    calls: Sequence[Call],
    monitor: Monitor | Unwatched,
    journal: Journal,
    reason: str,
    *,
    for_the_goal: bool,
    before_each: Callable[[Episode, Call], None] = lambda past, call: None,
) -> Acted:
    """A failed skill ends the calls. So do success and a surprise, if they are `for_the_goal`."""

    def watch(now: Observation) -> bool:
        ending = ((monitor.see(now) and not outlined) or now.solved) and for_the_goal
        return ending or alarmed(now)

    def alarmed(now: Observation) -> bool:
        if not raised and any(now.values[name] != before.values[name] for name in alarms):
            raised.append(now.step)
        return bool(raised) and now.step >= raised[0] + _ROWS_AFTER_AN_ALARM

    level = world.describe()
    outlined, exact = bool(level.outline), level.readings.keys() - level.noise.keys()
    # Out of the arm's reach, nothing that follows a change in an exact reading is learned from.
    alarms, raised = exact if level.remote else set(), list[int]()
    before, failure, done = world.observe(), "", 0
    # A string of raw actions is one move in the story, as a skill is.
    at_once = len(calls) > 1 and not level.cell
    if at_once:
        journal.tell("skill", words.action(f"{len(calls)} actions", reason))
    while done < len(calls) and not failure and world.progress().left:
        if not at_once:
            journal.tell("skill", words.action(str(calls[done]), reason))
        monitor.begin(done)
        before_each(world.episode(), calls[done])
        poses = {name: seen.pose for name, seen in sightings(world.episode()).items()}
        failure, done = world.act(calls[done], poses, watch).failure, done + 1
        # An outline's parts are finished, so that nothing is left in the hand or running.
        now = world.observe()
        busy = outlined and bool((now.hand and now.hand.held) or any(s.left for s in now.switches))
        if alarmed(now) or (for_the_goal and ((monitor.surprise and not busy) or now.solved)):
            break
    now = world.observe()
    changes = monitor.changes(before, now)
    if failure:
        journal.tell("outcome", f"{calls[done - 1].skill} failed: {failure}.")
    if monitor.surprise:
        journal.tell("surprise", words.surprise(monitor.surprise))
    if changes:
        journal.tell("outcome", words.changes(changes))
    if now.solved and not before.solved:
        journal.tell("level", "The goal is reached.")
    alarm = min((name for name in alarms if now.values[name] != before.values[name]), default="")
    steps = now.step - before.step
    return Acted(done, steps, now.solved, failure, monitor.surprise, changes, alarm)
