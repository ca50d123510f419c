"""The agent that is given the true physics. It plans as the others do, and never experiments."""

from unmodeled._agent.pursuit import Pursuer, last_step
from unmodeled._agent.toolbox import Toolbox

_MOST_SEARCHES, _MOST_TRIES = 3, 5


def oracle(tools: Toolbox) -> None:
    """Play every level with the model that the toolbox was given."""
    while True:
        pursuer = Pursuer(tools, last_step(tools))
        for attempt in range(_MOST_TRIES):
            if pursuer.solved or not pursuer.in_time:
                break
            if attempt and not tools.describe().test:
                tools.reset()
            pursuer.look()
            pursuer.pursue(pursuer.best_plan(_MOST_SEARCHES - attempt).calls)
        if not tools.progress().left or not tools.next_level():
            return
