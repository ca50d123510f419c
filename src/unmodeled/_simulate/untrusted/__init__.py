"""Simulating a model file that may not run in this process."""
