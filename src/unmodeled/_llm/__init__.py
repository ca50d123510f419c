"""A language model that calls tools. Only `client` and `conversation` need the extra."""
