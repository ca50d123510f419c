"""`bench`: many runs, kept as they finish, and compared."""
