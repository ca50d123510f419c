"""Mystery cases: drawn scenes with hidden physics, a scorer for them, and two peers."""
