"""The loop that steps a tape and the engine together, compiled with Numba."""
