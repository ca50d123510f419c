"""Playing the reference solutions that a world's tasks carry."""

from dataclasses import dataclass, replace

from unmodeled._physics.program import Program
from unmodeled._task.simulated import Task
from unmodeled._worlds.blueprint import Blueprint, roll_out


@dataclass(frozen=True)
class Checked:
    """`fault` says why a level's solution does not solve it, or is "".

    It `needs_the_physics` if the same calls fail in the base scene.
    """

    seed: int
    level: str
    steps: int
    fault: str
    needs_the_physics: bool


def check_solutions(blueprint: Blueprint, seed: int) -> list[Checked]:
    """With the real arm, which knows just where things are. All must fit in the one budget."""
    found: list[Checked] = []
    for task in blueprint.tasks(seed):
        found.append(_checked(task, seed, blueprint.budget - sum(each.steps for each in found)))
    return found


def _checked(task: Task, seed: int, steps_left: int) -> Checked:
    if not task.solution:
        return Checked(seed, task.level.name, 0, "it has no solution", False)
    played = roll_out(task, [task.solution], with_the_arm=True)
    reached, fault = played.margins[:, 0] > 0, ""
    steps = int(reached.argmax() if reached.any() else played.steps[0])
    if not played.success[0]:
        last = task.solution[max(int((played.ends >= 0).sum()) - 1, 0)]
        why = played.failures[0]
        fault = f"{last} fails: {why}" if why else "its solution does not reach the goal"
    elif steps > steps_left:
        fault = "the solutions take more steps than the budget"
    base = replace(task, program=Program.from_source(), values={})
    needed = not roll_out(base, [task.solution], with_the_arm=True).success[0]
    return Checked(seed, task.level.name, steps, fault, needed)
