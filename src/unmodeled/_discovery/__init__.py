"""The search for missing mechanisms, and writing them as a model file."""
