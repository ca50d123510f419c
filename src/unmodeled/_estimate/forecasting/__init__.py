"""Open-loop forecasts and their bands."""
