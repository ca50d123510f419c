"""The built-in worlds. They use only what `unmodeled.worlds` gives to anyone."""
