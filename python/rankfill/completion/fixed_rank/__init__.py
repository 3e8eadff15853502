"""Least squares at a given rank, with no penalty."""
