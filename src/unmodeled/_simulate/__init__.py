"""Rollouts of the engine and the mechanisms together, and their slopes."""
