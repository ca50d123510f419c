"""A run that a language model or a person plays through tools."""
