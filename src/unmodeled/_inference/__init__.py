"""From logs to a belief: the likelihood, the fit, the posterior and forecasts."""
