"""Whether intervals hold the truth, and plans succeed, as often as they say."""
