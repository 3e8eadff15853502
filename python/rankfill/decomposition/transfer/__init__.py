"""Decompositions that start from what a related problem has taught."""
