"""Expression graphs: recording NumPy code as one, and differentiating it."""
