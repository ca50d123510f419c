"""The built-in agent, each time with one ability taken away."""

from unmodeled._agent.empiric import empiric
from unmodeled._agent.toolbox import Toolbox


def params_only(tools: Toolbox) -> None:
    """Fits the engine's own parameters, and adds no mechanism."""
    tools.models.may_add = False
    empiric(tools)


def no_uncertainty(tools: Toolbox) -> None:
    """Plans, watches and chooses trials on the single best fit. The state is still in doubt."""
    tools.models.in_doubt = False
    empiric(tools)
