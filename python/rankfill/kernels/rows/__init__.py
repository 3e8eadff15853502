"""Kernels that solve one small problem for each row."""
