"""Bringing the model into line with the logs, by the smallest change that does."""

from unmodeled._agent.results import Version
from unmodeled._agent.toolbox import Toolbox

# A rewrite must shrink the worst residual to this share to displace a model that has served.
_CLEARLY_BETTER = 0.9


def revise(tools: Toolbox, *, contradicted: bool) -> None:
    """Refit, and rewrite if that is not enough. If no one model fits all, trust the newest logs."""
    logs, before = tools.logs(), tools.model()
    if not logs:
        return
    newest = [name for name, level in logs.items() if level == tools.describe().name]
    older = [name for name in logs if name not in newest]
    version = _refit_or_rewrite(tools, list(logs), contradicted)
    if version.explained or not (contradicted and older and newest):
        return
    tools.say("No one model explains these logs and those of earlier levels. Have things changed?")
    tools.adopt(before.number)
    if _refit_or_rewrite(tools, newest, contradicted).explained:
        tools.set_aside(older)
    else:
        tools.adopt(version.number)


def _refit_or_rewrite(tools: Toolbox, logs: list[str], contradicted: bool) -> Version:
    if not tools.model().mechanisms:
        return tools.fit(search=True, logs=logs)
    # What an earlier search could not explain is no reason for another.
    tolerated = 0.0 if contradicted else tools.model().worst
    refitted = tools.fit(logs=logs)
    if refitted.explained or refitted.worst * _CLEARLY_BETTER < tolerated:
        return refitted
    tools.say("New values are not enough, so the model itself must change.")
    rewritten = tools.fit(search=True, logs=logs)
    better = rewritten.explained or rewritten.worst < _CLEARLY_BETTER * refitted.worst
    return rewritten if better else tools.adopt(refitted.number)
