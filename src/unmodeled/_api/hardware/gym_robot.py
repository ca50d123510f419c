"""A Gymnasium environment, as the robot of a `Lab`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from unmodeled._errors import InputError
from unmodeled._types import Array

if TYPE_CHECKING:
    from unmodeled._api.hardware.lab import Action


def as_robot(
    env: Any, *, inputs: Sequence[str], channels: Sequence[str | None], dt: float, seed: int = 0
) -> Callable[["Action"], dict[str, Array]]:
    """`inputs` and `channels` name the entries of an action and an observation. None skips one.

    Each action begins with `env.reset(seed=seed)`, and a step lasts `dt` seconds.
    """
    for what, names, space in (
        ("inputs", inputs, env.action_space),
        ("channels", channels, env.observation_space),
    ):
        if space.shape != (len(names),):
            raise InputError(f"{what} has {len(names)} names, and the environment has {space}.")

    def robot(action: "Action") -> dict[str, Array]:
        (seen, _), rows, over = env.reset(seed=seed), list[list[float]](), False
        for time in dt * np.arange(round(action.time[-1] / dt) + 1):
            held = [action.at(time)[name] for name in inputs]
            rows.append([time, *held, *seen])
            if over:
                break
            seen, _, ended, cut, _ = env.step(np.array(held, env.action_space.dtype))
            over = ended or cut
        columns = zip(("time", *inputs, *channels), np.transpose(rows), strict=True)
        return {name: values for name, values in columns if name}

    return robot
