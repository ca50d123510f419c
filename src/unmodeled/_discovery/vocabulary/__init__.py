"""The effects, directions and signals that a scene and its logs offer to the search."""
