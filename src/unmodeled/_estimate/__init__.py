"""The state estimator, the score, the optimiser and the posterior."""
