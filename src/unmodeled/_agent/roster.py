"""The built-in agents: the means of each, and how it plays when no language model does."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from unmodeled._agent.direct import direct
from unmodeled._agent.empiric import empiric
from unmodeled._agent.journal import Narrator
from unmodeled._agent.means import EVERYTHING, Means
from unmodeled._agent.oracle import oracle
from unmodeled._agent.sceneless import ScenelessToolbox, ScenelessWorld
from unmodeled._agent.toolbox import Toolbox
from unmodeled._physics.program import Program
from unmodeled._task.world import World


@dataclass(frozen=True)
class Agent:
    play: Callable[[Toolbox], None]
    means: Means = EVERYTHING


def _standalone(tools: Toolbox) -> None:
    """Where there is no arm to model, it is the whole method."""
    (direct if tools.describe().cell else empiric)(tools)


AGENTS = {
    "empiric": Agent(empiric),
    "oracle": Agent(oracle, Means(truth=True)),
    "direct": Agent(direct, Means(models=False, scene=False)),
    "direct-scene": Agent(direct, Means(models=False)),
    "standalone": Agent(_standalone, Means(scene=False)),
    "no-fitting": Agent(empiric, Means(fitting=False, doubt=False)),
    "no-uncertainty": Agent(empiric, Means(doubt=False)),
    "params-only": Agent(empiric, Means(mechanisms=False)),
}


def toolbox_for(
    means: Means,
    world: World,
    seed: int = 0,
    *,
    start_from: Program | None = None,
    known: Mapping[str, float] | None = None,
    narrator: Narrator | None = None,
) -> Toolbox:
    blind = means.models and not means.scene and world.describe().cell
    if not means.scene and world.describe().sensed:
        world = ScenelessWorld(world)
    kind = ScenelessToolbox if blind else Toolbox
    return kind(world, seed, start_from=start_from, known=known, narrator=narrator, means=means)
