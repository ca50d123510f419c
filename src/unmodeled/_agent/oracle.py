"""The agent that is given the true physics. It plans as the others do, and never experiments."""

from unmodeled._agent.pursuit import Pursuer, last_step
from unmodeled._agent.toolbox import Toolbox

_LIKELY, _MOST_SEARCHES, _MOST_TRIES = 0.6, 3, 5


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
            plans = [tools.plan()]
            while plans[-1].chance < _LIKELY and len(plans) < _MOST_SEARCHES - attempt:
                plans.append(tools.plan())
            pursuer.pursue(max(plans, key=lambda plan: plan.chance).calls)
        if not tools.progress().left or not tools.next_level():
            return
