"""A model in other hands: as MJCF, and as code for other simulators."""
