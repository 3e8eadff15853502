"""Benchmarks of rankfill beside its peers. Run ``python -m bench --help``."""
