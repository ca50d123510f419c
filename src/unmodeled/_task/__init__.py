"""The world protocol: levels, observations, goals and their one success check."""
