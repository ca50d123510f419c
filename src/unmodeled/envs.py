"""Importing this registers every world with Gymnasium, as `unmodeled/Pusher-v0` and so on."""

from unmodeled._api.environment import register_worlds

__all__: list[str] = []

register_worlds()
