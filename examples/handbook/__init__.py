"""The World Models Handbook's pushing experiment, with a model from `unmodeled` beside its two."""
