"""Bringing the model into line with the logs, by the smallest change that does."""

from unmodeled._agent.monitor import Surprise
from unmodeled._agent.results import Version
from unmodeled._agent.toolbox import Toolbox

# A rewrite must shrink the worst residual to this share to displace a model that has served.
_CLEARLY_BETTER = 0.9


def revise(tools: Toolbox, surprise: Surprise | None) -> bool:
    """Refit, and rewrite if that is not enough. If no one model fits all, trust the newest logs.

    Says whether the model now accounts for what happened.
    """
    logs, before = tools.logs(), tools.model()
    if not logs:
        return not tools.notebook.with_readings or tools.fit().explained
    # A log that the draws foresaw is no evidence against the law, even if no one fit follows it.
    level = tools.describe()
    if level.remote:
        return all(r.explained for r in _rewrite_or_refit(tools).residuals if r.smooth)
    served = before.mechanisms and before.residuals and before.explained
    if served and not surprise:
        if not tools.fit().explained:
            tools.say("No one fit follows all of that, though the last model foresaw it.")
        return True
    newest = [name for name, own in logs.items() if own == level.name]
    older = [name for name in logs if name not in newest]
    # An arm's logs do not grow, so one that a search left a little rough is no reason for another.
    rough = (r for r in before.residuals if not r.explained and not r.glaring)
    tried = {residual.log for residual in rough} if level.cell else set()
    may_have_changed = served and not level.cell
    if may_have_changed and older and newest and _only_values_changed(tools, newest):
        tools.set_aside(older)
        return True
    version = _refit_or_rewrite(tools, list(logs), tried)
    explains = _explains(version, tried)
    # New hidden state may only mark the moment at which the physics changed.
    contrived = may_have_changed and _states(tools, version) > _states(tools, before)
    if (explains and not contrived) or not (surprise and older and newest):
        return explains
    how = "Only new hidden state" if explains else "No one model"
    tools.say(f"{how} explains these logs and those of earlier levels. Have things changed?")
    tools.adopt(before.number)
    if may_have_changed:
        # A few new rows cannot teach again all that was known, so any rewrite adds to that.
        tools.models.carry_over()
    alone = _refit_or_rewrite(tools, newest, set())
    if alone.explained and not (explains and _states(tools, alone) >= _states(tools, version)):
        tools.set_aside(older)
        return True
    tools.adopt(version.number)
    return explains


def _only_values_changed(tools: Toolbox, newest: list[str]) -> bool:
    """Whether the law that has served fits the newest logs, though not with the older ones."""
    before = tools.model()
    changed = not tools.fit().explained
    tools.adopt(before.number)
    if changed and tools.fit(logs=newest).explained:
        tools.say("The same law fits this level with other values, so things have changed.")
        tools.models.carry_over()
        return True
    tools.adopt(before.number)
    return False


def _rewrite_or_refit(tools: Toolbox) -> Version:
    """Where things are out of reach, a search costs little more than a refit, so it comes first.

    It begins afresh, and may lose what an earlier one found.
    """
    before, rewritten = tools.model(), tools.fit(search=True)
    if not (rewritten.glaring and before.mechanisms) or before.glaring:
        return rewritten
    tools.adopt(before.number)
    refitted = tools.fit()
    return tools.adopt((rewritten if rewritten.worst < refitted.worst else refitted).number)


def _states(tools: Toolbox, version: Version) -> int:
    return len(tools.models.belief_in(version.number).hypotheses[0].program.hidden)


def _explains(version: Version, besides: set[str]) -> bool:
    return all(r.explained or (r.log in besides and not r.glaring) for r in version.residuals)


def _refit_or_rewrite(tools: Toolbox, logs: list[str], tried: set[str]) -> Version:
    before = tools.model()
    # Wrong values or a law of readings may be all, unless a switch has set things moving.
    driven = any(s.driven and s.moved for s in tools.notebook.trusted.values())
    if tools.describe().cell and not (tools.models.moves_things or driven):
        refitted = tools.fit(logs=logs)
        if _explains(refitted, tried) or not refitted.glaring:
            return refitted
    if not tools.models.moves_things:
        # A search begins by refitting the engine's values, and stops there if that is enough.
        rewritten = tools.fit(search=True, logs=logs)
        if _explains(rewritten, tried) or not rewritten.mechanisms:
            return rewritten
        tools.adopt(before.number)
        refitted = tools.fit(logs=logs)
    else:
        refitted = tools.fit(logs=logs)
        if _explains(refitted, tried):
            return refitted
        tools.say("New values are not enough, so the model itself must change.")
        rewritten = tools.fit(search=True, logs=logs)
    better = rewritten.explained or rewritten.worst < _CLEARLY_BETTER * refitted.worst
    return tools.adopt((rewritten if better else refitted).number)
