"""Robots' drives: their laws, the first experiment, and other tools on the same logs."""
