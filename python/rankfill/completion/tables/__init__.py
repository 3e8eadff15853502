"""Describing the columns of a table, and refining its low-rank fit."""
