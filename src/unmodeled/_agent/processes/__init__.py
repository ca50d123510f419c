"""Laws of readings that grow under conditions, found from whole episodes of an arm's work."""
