"""Running code that nobody has read, in a child process that can reach nothing."""
