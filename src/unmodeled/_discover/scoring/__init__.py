"""Scoring candidate terms by regression in a linear model about one fit."""
