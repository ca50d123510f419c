"""The search over structures, and the choice among those that were fitted."""
