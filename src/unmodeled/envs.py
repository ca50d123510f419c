"""Importing this registers every world with Gymnasium, as `unmodeled/Pusher-v0` and so on."""

from unmodeled._api.environment import register_worlds
from unmodeled._api.gym_robot import as_robot

__all__ = ["as_robot"]

register_worlds()
