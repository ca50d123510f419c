"""The agent that is given the true physics. It plans as the others do, and never experiments."""

from unmodeled._agent.execution import Executor
from unmodeled._agent.toolbox import Toolbox

_MOST_TRIES = 5


def oracle(tools: Toolbox) -> None:
    """Play every level with the model that the toolbox was given."""
    while True:
        executor = Executor(tools)
        for attempt in range(_MOST_TRIES):
            if executor.solved or not executor.in_time:
                break
            if attempt and not tools.describe().test:
                tools.reset()
            executor.look()
            executor.attempt(executor.best_plan())
        if not tools.progress().left or not tools.next_level():
            return
