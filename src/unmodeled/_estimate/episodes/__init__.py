"""Logs in their scenes, as the estimator takes them."""
