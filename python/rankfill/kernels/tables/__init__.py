"""The passes that refine a table."""
