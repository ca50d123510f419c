"""Small black boxes, for what no formula fits."""
