"""A structure as the text of a model file."""
