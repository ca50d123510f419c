"""A user's logs, scene and options, read and checked."""
