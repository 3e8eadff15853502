"""Linear dynamic systems."""
