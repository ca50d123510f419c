"""Forecasts and tracking on new logs."""
