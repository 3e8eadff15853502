"""Factorisations under a logarithmic penalty on singular values."""
