"""Positions from distances."""
