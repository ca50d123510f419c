"""The likelihood, and the search for the parameters that maximise it."""
