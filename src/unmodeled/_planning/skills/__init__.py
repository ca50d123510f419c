"""Choosing sequences of skills or raw actions: plans that reach a goal, and trials that teach."""
