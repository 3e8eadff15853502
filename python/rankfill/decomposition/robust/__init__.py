"""Low rank plus sparse, gross errors."""
