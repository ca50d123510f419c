"""Goals, and the search for inputs that reach them under a belief."""
