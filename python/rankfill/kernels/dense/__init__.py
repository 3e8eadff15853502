"""Passes over dense matrices."""
