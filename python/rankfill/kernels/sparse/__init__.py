"""Passes over observed entries."""
