"""Columns that lie in a union of subspaces."""
