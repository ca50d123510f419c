"""The toolbox's results, as sentences."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from unmodeled._agent.monitor import Change, Surprise
from unmodeled._agent.results import PlanEvaluation, Version
from unmodeled._estimate.posterior.belief import Estimate


def action(what: str, reason: str) -> str:
    return f"{what}: {reason}" if reason else what


def changes(found: Sequence[Change]) -> str:
    """A line for each object. The ± is the farther end of the forecast's central 90%."""
    lines = []
    for owner, group in groupby(found, lambda change: change.channel.partition(".")[0]):
        own = list(group)
        parts = ", ".join(change.channel.partition(".")[2] for change in own)
        foreseen = ", ".join(
            f"{c.predicted:.3f} ± {max(c.hi - c.predicted, c.predicted - c.lo):.3f}" for c in own
        )
        seen = ", ".join(f"{change.observed:.3f}" for change in own)
        lines.append(f"{f'{owner} {parts}'.strip()}: predicted {foreseen}; observed {seen}")
    return "\n".join(lines)


def surprise(surprise: Surprise) -> str:
    where = f"{surprise.sigmas:.0f} times its noise outside the forecast"
    return f"At step {surprise.step}, {surprise.channel} was {where}."


def plan(plan: PlanEvaluation) -> str:
    steps = "1 step" if plan.steps == 1 else f"{plan.steps} steps"
    if plan.share > plan.chance:
        return f"The best plan takes {steps}. {unclaimed(plan)}"
    return f"The best plan takes {steps}, with a chance of {plan.chance:.0%}."


def unclaimed(plan: PlanEvaluation) -> str:
    return (
        f"It succeeds in {plan.share:.0%} of the draws, but the model does not explain its logs, "
        "so no chance is claimed."
    )


def version(version: Version, how: str, known: Mapping[str, str] = {}) -> str:
    """Mechanisms that were `known` already are not described again."""
    lines = [f"Model {version.number}: {how}"]
    if version.residuals:
        lines[0] += f" The worst residual is {version.worst:.1f} times the noise."
    new = {name: text for name, text in version.mechanisms.items() if known.get(name) != text}
    lines += [f"{name}: {text}" if text else name for name, text in new.items()]
    lines += [parameter(*each) for each in version.parameters.items()]
    return "\n".join(lines)


def parameter(name: str, estimate: Estimate) -> str:
    value = f"{estimate.median:.4g} {estimate.unit if estimate.unit != '1' else ''}".strip()
    return f"{name} = {value} ({estimate.lo:.4g} to {estimate.hi:.4g})"


def logs(names: Sequence[object]) -> str:
    return "1 log" if len(names) == 1 else f"{len(names)} logs"
