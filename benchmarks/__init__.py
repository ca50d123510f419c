"""Benchmarks, run from a checkout. They are not part of the installed package."""
