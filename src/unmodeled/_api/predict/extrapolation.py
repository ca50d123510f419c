"""Warnings for inputs and states beyond those that the model was learned from."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from unmodeled._estimate.posterior.belief import Belief
from unmodeled._logs.log import EULER, QUATERNION, Channel
from unmodeled._types import Array

# A channel may pass its range in training by this share of it before that is worth a warning.
_INPUT_SLACK, _STATE_SLACK = 0.05, 0.25
_SIGMAS, _MOST_NAMED = 5, 3


def beyond_training(belief: Belief, channels: Sequence[Channel], values: Array) -> list[str]:
    """A clause for each channel of (channels, rows) that leaves its range."""
    clauses = []
    for channel, own in zip(channels, values, strict=True):
        facts, own = belief.facts.get(channel.key), own[np.isfinite(own)]
        # An orientation has no range to leave.
        if not facts or not len(own) or channel.part in (*QUATERNION, *EULER):
            continue
        is_input = channel.role == "input"
        share = _INPUT_SLACK if is_input else _STATE_SLACK
        slack = share * (facts.high - facts.low) + _SIGMAS * facts.noise + 1e-9
        if own.min() < facts.low - slack or own.max() > facts.high + slack:
            clauses.append(
                f"{'the input ' * is_input}{channel.name!r} runs from {own.min():.4g} to "
                f"{own.max():.4g}, outside the range of {facts.low:.4g} to {facts.high:.4g} seen "
                "in training"
            )
    if (more := len(clauses) - _MOST_NAMED) > 0:
        clauses[_MOST_NAMED:] = [f"so {'does' if more == 1 else 'do'} {more} more"]
    return clauses


def untested(
    belief: Belief, channels: Sequence[Channel], values: Array, states: Iterable[str]
) -> str:
    """Where channels (channels, rows) leave the range of training, or else some `states` do."""
    if clauses := beyond_training(belief, channels, values):
        return "; ".join(clauses)
    named = dict.fromkeys(map(_in_words, states))
    return f"it goes beyond training in {', '.join([*named][:_MOST_NAMED])}" if named else ""


def _in_words(state: str) -> str:
    body = re.fullmatch(r"(.*):\d( position)?", state)
    return f"the{body[2] or ' speed'} of {body[1]}" if body else state
