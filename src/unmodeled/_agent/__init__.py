"""The toolbox, and the built-in agent that drives it. They know a world only by its interface."""
