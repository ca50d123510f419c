"""Conditions on channels, and their parser."""
