"""Other tools on the same cases. Each module has `forecast(task)`, which fits and predicts."""
