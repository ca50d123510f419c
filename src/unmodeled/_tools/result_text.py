"""Models, rehearsals and actions, as short text that says what to do next."""

import math
import re
from collections.abc import Mapping, Sequence

from unmodeled._agent import narration
from unmodeled._agent.results import Acted, PlanEvaluation, Version
from unmodeled._arm.calls import Call
from unmodeled._arm.cell import STEP
from unmodeled._task.experience import Observation
from unmodeled._tools import calls

_ABOUT_FILES = re.compile(r'\A"""The physics that the scene was missing.*?"""', re.DOTALL)
_TRIED_ONLY = (
    "That is about the noise, for what was tried. Another law may fit as well, and differ on new "
    "objects or combinations, so try those in training. A lower error is a better model."
)
_TOO_SOON = "Skills aim at poses from very few noisy rows. A short `wait` first makes them surer."
_MOST_LOGS, _MOVED, _FEW_ROWS = 6, 4.0, 6


def version(version: Version, *, source: bool = False) -> str:
    lines = [f"Model {version.number}."]
    if source and version.source:
        lines.append(re.sub(_ABOUT_FILES, "", version.source).strip())
    else:
        lines += [f"{name}: {summary}" for name, summary in version.mechanisms.items()]
    lines += [] if version.mechanisms else ["It adds no mechanism to the scene."]
    for name, estimate in version.parameters.items():
        doubt = "" if estimate.identified else f", {estimate.note or 'not pinned down'}"
        if given := estimate.given_mass:
            doubt += f": {given.lo:.4g} to {given.hi:.4g} if that is {given.kg:.4g} kg"
        lines.append(narration.parameter(name, estimate) + doubt)
    if not version.residuals:
        return "\n".join([*lines, "It has not been held against any log. Use `fit`."])
    worst = sorted(version.residuals, key=lambda residual: -residual.sigmas)[:_MOST_LOGS]
    mean = math.sqrt(sum(r.sigmas**2 for r in version.residuals) / len(version.residuals))
    lines.append(f"Errors in units of noise: {mean:.2f} over all logs, and in the worst of them:")
    for r in worst:
        place = f" in {r.channel}, most near row {r.seconds / STEP:.0f}" * (r.sigmas > 1)
        log = re.sub(r"(episode-\d+)-(\d+)$", r"\1, motion from row \2", r.log)
        lines.append(f"  {log}: {r.sigmas:.1f}{place}")
    if version.explained:
        return "\n".join([*lines, _TRIED_ONLY])
    verdict = "A law is wrong or missing." if worst[0].large else "That is more than noise."
    change = "change a law or its guesses, or add one" if version.mechanisms else "write a law"
    return "\n".join([*lines, f"{verdict} Look at those rows with `history`, and {change}."])


def rehearsed(plan: PlanEvaluation, now: Observation, noise: Mapping[str, float]) -> str:
    lines = [f"The chance of reaching the goal is {plan.chance:.0%}, in about {plan.steps} steps."]
    if plan.share > plan.chance:
        lines = [f"It takes about {plan.steps} steps. {narration.unclaimed(plan)}"]
    if len(plan.needed) < len(plan.calls):
        lines.append(f"Where it is reached, it is by call {len(plan.needed)}, {plan.needed[-1]}.")
    lines += [f"In {share:.0%} of the draws, {why}." for why, share in plan.failures.items()]
    lines += [_TOO_SOON] * (bool(plan.failures) and _is_too_soon(now, plan.calls))
    ends = [
        f"  {name} {median:.3f} ({lo:.3f} to {hi:.3f})"
        for name, (lo, median, hi) in plan.ends.items()
        if max(abs(lo - now.values[name]), abs(hi - now.values[name])) > _MOVED * noise[name]
    ]
    heading = "What changes ends at, with 90% intervals:" if ends else "Nothing changes."
    return "\n".join([*lines, heading, *ends])


def _is_too_soon(now: Observation, asked: Sequence[Call]) -> bool:
    return bool(now.hand) and now.row < _FEW_ROWS and asked[0].skill != "wait"


def acted(acted: Acted, asked: Sequence[Call], before: Observation, watched: bool) -> str:
    first_step = before.step - before.row
    whole = acted.done == len(asked) and not acted.failure
    made = "Done" if whole else f"Stopped in call {acted.done} of {len(asked)}"
    lines = [f"{made}, after {acted.steps} steps."]
    if acted.failure:
        lines.append(f"Call {acted.done}, {asked[acted.done - 1]}, failed: {acted.failure}.")
        lines += [_TOO_SOON] * _is_too_soon(before, asked)
    if watched and (acted.solved or acted.surprise):
        why = "the goal was reached" if acted.solved else "the model was first wrong"
        lines.append(f"It was watched, so it stopped where {why}.")
    if rest := asked[acted.done :]:
        lines.append(f"Not made: {calls.written(rest)}")
    if surprise := acted.surprise:
        lines.append(
            f"The model was wrong first at row {surprise.step - first_step}, where "
            f"{surprise.channel} lay {surprise.sigmas:.0f} times its noise outside the forecast."
        )
    if acted.changes:
        lines.append("The model's median and 90% interval, against one noisy measurement:")
        lines += [
            f"  {c.channel} {c.predicted:.3f} ({c.lo:.3f} to {c.hi:.3f}), seen {c.observed:.3f}"
            for c in acted.changes
        ]
    return "\n".join(lines)
