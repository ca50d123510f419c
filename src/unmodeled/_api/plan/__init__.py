"""`plan` and `suggest`."""
