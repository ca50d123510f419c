"""A model in other simulators, and as an environment."""
