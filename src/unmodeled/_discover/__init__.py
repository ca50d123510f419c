"""Proposals for the physics that is missing. It fits and scores only through the estimator."""
