"""Recorded episodes: reading tables, and the roles and units of their columns."""
