"""The toolbox's results, as sentences."""

from collections.abc import Sequence

from unmodeled._agent.monitor import Change, Surprise
from unmodeled._agent.results import Rehearsed, Version
from unmodeled._inference.belief import Estimate


def change(change: Change) -> str:
    foreseen = f"{change.predicted:.3f} ({change.lo:.3f} to {change.hi:.3f})"
    return f"{change.channel}: predicted {foreseen}, observed {change.observed:.3f}"


def surprise(surprise: Surprise) -> str:
    where = f"{surprise.sigmas:.0f} times its noise outside the forecast"
    return f"At step {surprise.step}, {surprise.channel} was {where}."


def plan(plan: Rehearsed) -> str:
    return f"The best plan takes {plan.steps} steps, with a chance of {plan.chance:.0%}."


def version(version: Version, how: str) -> str:
    lines = [f"Model {version.number}: {how}"]
    if version.residuals:
        lines[0] += f" The worst residual is {version.worst:.1f} times the noise."
    lines += [f"{name}: {summary}" for name, summary in version.mechanisms.items()]
    lines += [parameter(*each) for each in version.parameters.items()]
    return "\n".join(lines)


def parameter(name: str, estimate: Estimate) -> str:
    value = f"{estimate.median:.4g} {estimate.unit}".strip()
    return f"{name} = {value} ({estimate.lo:.4g} to {estimate.hi:.4g})"


def logs(names: Sequence[str]) -> str:
    return "1 log" if len(names) == 1 else f"{len(names)} logs"
