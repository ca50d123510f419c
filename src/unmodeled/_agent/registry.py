"""The built-in agents: the means of each, and how it plays when no language model does."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from unmodeled._agent.ablation import EVERYTHING, Ablation
from unmodeled._agent.empiric import empiric
from unmodeled._agent.event_log import Narrator
from unmodeled._agent.oracle import oracle
from unmodeled._agent.sceneless import ScenelessToolbox, can_model
from unmodeled._agent.time_limit import TimeLimit
from unmodeled._agent.toolbox import Toolbox
from unmodeled._agent.trial_and_error import direct
from unmodeled._physics.program import Program
from unmodeled._task.world import World


@dataclass(frozen=True)
class Agent:
    play: Callable[[Toolbox], None]
    ablation: Ablation = EVERYTHING


def _standalone(tools: Toolbox) -> None:
    """Where all that the agent can do comes down to inputs, it is the whole method."""
    (empiric if can_model(tools.describe()) else direct)(tools)


AGENTS = {
    "empiric": Agent(empiric),
    "oracle": Agent(oracle, Ablation(truth=True)),
    "direct": Agent(direct, Ablation(models=False, scene=False)),
    "direct-scene": Agent(direct, Ablation(models=False)),
    "standalone": Agent(_standalone, Ablation(scene=False)),
    "no-fitting": Agent(empiric, Ablation(fitting=False, doubt=False)),
    "no-uncertainty": Agent(empiric, Ablation(doubt=False)),
    "params-only": Agent(empiric, Ablation(mechanisms=False)),
    "no-outline": Agent(empiric, Ablation(outline=False)),
}


def toolbox_for(
    ablation: Ablation,
    world: World,
    seed: int = 0,
    *,
    start_from: Program | None = None,
    known: Mapping[str, float] | None = None,
    narrator: Narrator | None = None,
    limit: TimeLimit | None = None,
) -> Toolbox:
    kind = ScenelessToolbox if ablation.models and not ablation.scene else Toolbox
    return kind(
        world,
        seed,
        start_from=start_from,
        known=known,
        narrator=narrator,
        ablation=ablation,
        limit=limit,
    )
