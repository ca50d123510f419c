"""The worlds and their hidden physics. Nothing that an agent uses may import this."""
