"""Laws of readings where an arm moves things about, so that their paths are given and not learned."""
