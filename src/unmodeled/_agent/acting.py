"""Carrying out calls in the world, with each step held against the forecast."""

from collections.abc import Sequence

from unmodeled._agent import narration
from unmodeled._agent.event_log import EventLog
from unmodeled._agent.measurements import measured_poses
from unmodeled._agent.monitor import Monitor, NoMonitor
from unmodeled._agent.results import Acted
from unmodeled._arm.calls import Call
from unmodeled._planning.skills.samplers import WAIT
from unmodeled._task.experience import Observation
from unmodeled._task.level import RAW
from unmodeled._task.world import World


def carry_out(
    world: World,
    calls: Sequence[Call],
    monitor: Monitor | NoMonitor,
    journal: EventLog,
    reason: str,
    *,
    for_the_goal: bool,
) -> Acted:
    """A failed skill ends the calls. So do success and a surprise, if they are `for_the_goal`.

    A surprise cuts short no move of the arm.
    """

    def watch(now: Observation) -> bool:
        return for_the_goal & ((monitor.see(now) and calls[done].skill == WAIT) or now.solved)

    before, failure, done = world.observe(), "", 0
    # A string of raw actions is one move in the story, as a skill is.
    if at_once := len(calls) > 1 and calls[0].skill == RAW:
        journal.tell("skill", narration.action(f"{len(calls)} actions", reason))
    while done < len(calls) and not failure and world.progress().left:
        if not at_once:
            journal.tell("skill", narration.action(str(calls[done]), reason))
        monitor.begin(done)
        seen = measured_poses(world.episode()) if world.describe().things else {}
        poses = {name: own.pose for name, own in seen.items()}
        failure, done = world.act(calls[done], poses, watch).failure, done + 1
        if for_the_goal and (monitor.surprise or world.observe().solved):
            break
    now = world.observe()
    changes = monitor.changes(before, now)
    if failure:
        journal.tell("outcome", f"{calls[done - 1].skill} failed: {failure}.")
    if monitor.surprise:
        journal.tell("surprise", narration.surprise(monitor.surprise))
    if changes:
        journal.tell("outcome", narration.changes(changes))
    if now.solved and not before.solved:
        journal.tell("level", "The goal is reached.")
    return Acted(done, now.step - before.step, now.solved, failure, monitor.surprise, changes)
