"""The public operations, and the model folder that they share."""
