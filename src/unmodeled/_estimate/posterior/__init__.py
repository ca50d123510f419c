"""From a fit to a belief: draws, intervals and what is left unexplained."""
