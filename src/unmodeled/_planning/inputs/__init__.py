"""The search for inputs that reach a goal."""
