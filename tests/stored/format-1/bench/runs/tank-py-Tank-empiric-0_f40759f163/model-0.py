"""No mechanism is added to the scene."""
