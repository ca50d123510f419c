"""Importing this registers every world with Gymnasium, as `unmodeled/Pusher-v0` and so on."""

from unmodeled._api.hardware.gym_robot import as_robot
from unmodeled._api.runs.environment import register_worlds

__all__ = ["as_robot"]

register_worlds()
