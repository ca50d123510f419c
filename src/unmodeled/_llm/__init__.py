"""A language model at a desk of tools. Only `client` and `conversation` need the extra."""
