"""Factorisations under a ridge penalty."""
