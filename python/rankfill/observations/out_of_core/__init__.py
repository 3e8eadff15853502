"""Entries that are sorted and kept on disk."""
