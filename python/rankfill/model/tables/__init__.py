"""What `complete` knows of a table beyond its low-rank fit. docs/tables.md describes it."""
