"""Scenes, model files and the batched simulator that runs them together."""
