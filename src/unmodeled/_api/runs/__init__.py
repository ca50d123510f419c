"""An agent in a world, and what its run leaves."""
